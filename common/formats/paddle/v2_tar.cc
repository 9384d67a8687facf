#include "common/formats/paddle/v2_tar.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/paddle/v1.h"
#include "common/formats/path_names.h"
#include "common/formats/tar/tar.h"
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

}  // namespace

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
