#include "common/formats/paddle/v2_tar.h"

#include <algorithm>
#include <format>
#include <unordered_map>

#include "common/base/checked.h"
#include "common/base/text.h"
#include "common/formats/containers/tar/tar_reader.h"
#include "common/formats/containers/tar/tar_writer.h"
#include "common/formats/paddle/path_names.h"
#include "common/formats/paddle/v1.h"
#include "paddle/messages.pb.h"

namespace pdconv::paddle {
namespace {

constexpr std::string_view kConfigSuffix = ".protobuf";

std::string SerializedConfig(const Entry& entry) {
  ParameterConfig config;
  config.set_name(entry.name);
  config.set_size(entry.tensor.element_count());
  config.mutable_dims()->Add(entry.tensor.shape().begin(), entry.tensor.shape().end());
  return config.SerializeAsString();
}

Entry ReadV2Parameter(const Source& config_bytes, const SourcePtr& data) {
  ParameterConfig config;
  if (config_bytes.size() > kSmallTarMember ||
      !config.ParsePartialFromString(ReadBytes(config_bytes, 0, config_bytes.size())) ||
      !config.IsInitialized()) {
    Refuse("its description is damaged; save or fetch it again");
  }
  Shape shape;
  for (const uint64_t size : config.dims()) shape.push_back(CheckedCast<int64_t>(size));
  if (shape.empty()) shape = {1, CheckedCast<int64_t>(config.size())};
  // As Paddle does, take the size from the ParameterConfig and ignore the v1 header.
  CheckRange(0, kV1HeaderBytes, data->size());
  SourcePtr values = Subrange(data, kV1HeaderBytes, data->size() - kV1HeaderBytes);
  return {config.name(), Tensor::Contiguous(std::move(values), DType::kFloat32, std::move(shape))};
}

}  // namespace

std::optional<Checkpoint> ReadV2Tar(const Input& input) {
  std::vector<TarMember> members;
  if (IsTar(input.head)) {
    members = ReadTar(input.file);
  } else if (input.head.starts_with("\x1f\x8b\x08")) {
    members = ReadGzippedTar(input.file, Quote(input.path), input.inputs);
  }
  std::unordered_map<std::string_view, SourcePtr> unread;
  for (const TarMember& member : members) {
    if (!member.name.ends_with(kConfigSuffix)) unread[member.name] = member.bytes;
  }
  Checkpoint checkpoint{.format = "v2-tar", .table = {.layout = Layout::kPaddle}};
  for (const TarMember& member : members) {
    if (!member.name.ends_with(kConfigSuffix)) continue;
    const std::string name = member.name.substr(0, member.name.size() - kConfigSuffix.size());
    const auto data = unread.extract(name);
    if (!data) Refuse("it describes {} but lacks its values; save or fetch it again", Quote(name));
    checkpoint.table.entries.push_back(
        WithContext([&] { return "tensor " + Quote(name); },
                    [&] { return ReadV2Parameter(*member.bytes, data.mapped()); }));
  }
  if (checkpoint.table.entries.empty()) return std::nullopt;
  const auto stray = std::ranges::find_if(
      members, [&](const TarMember& member) { return unread.contains(member.name); });
  if (stray != members.end()) {
    checkpoint.table.notes.push_back(std::format("left out {} with no {} beside it, such as {}",
                                                 Count(unread.size(), "member"), kConfigSuffix,
                                                 Quote(stray->name)));
  }
  return checkpoint;
}

OutputFile LayOutV2Tar(std::span<const Entry> entries) {
  CheckNamesArePaths(entries);
  OutputFile file;
  for (const Entry& entry : entries) {
    if (entry.name.ends_with(kConfigSuffix)) {
      Refuse("tensor {}: a v2 tar reserves names that end in {}; rename or drop it",
             Quote(entry.name), kConfigSuffix);
    }
    tar::AppendMember(file, entry.name, {V1Header(entry.tensor), entry.tensor, entry.name});
    tar::AppendMember(file, entry.name + std::string(kConfigSuffix), {SerializedConfig(entry)});
  }
  tar::AppendEnd(file);
  return file;
}

}  // namespace pdconv::paddle
