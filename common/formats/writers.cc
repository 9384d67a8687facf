#include "common/formats/writers.h"

#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <ranges>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/formats/huggingface/shards.h"
#include "common/formats/paddle/fluid.h"
#include "common/formats/paddle/paddlenlp.h"
#include "common/formats/paddle/pdparams.h"
#include "common/formats/paddle/v1.h"
#include "common/formats/paddle/v2_tar.h"
#include "common/formats/safetensors/writer.h"

namespace pdconv {
namespace {

// Paddle reads uint16 as bfloat16, misreads float8, and refuses complex32 and the wider unsigned
// types. Each of them is stored in a type that Paddle loads.
std::optional<DType> StoredForPaddle(DType dtype, Layout /*layout*/) {
  if (dtype == DType::kUInt16) return DType::kInt32;
  if (dtype == DType::kUInt32 || dtype == DType::kUInt64) return DType::kInt64;
  if (dtype == DType::kComplex32) return DType::kComplex64;
  if (IsFloat8(dtype)) return DType::kFloat32;
  return dtype;
}

std::optional<DType> StoredInSafetensors(DType dtype, Layout layout) {
  if (dtype == DType::kComplex128) return std::nullopt;
  if (dtype == DType::kComplex32) return DType::kComplex64;
  const bool paddle_loads = dtype == DType::kFloat8E4M3Fn || dtype == DType::kFloat8E5M2 ||
                            dtype == DType::kUInt32 || dtype == DType::kUInt64;
  return layout == Layout::kTorch || paddle_loads ? dtype : StoredForPaddle(dtype, layout);
}

std::optional<DType> StoredForPaddleNlp(DType dtype, Layout layout) {
  return IsComplex(dtype) ? std::nullopt : StoredForPaddle(dtype, layout);
}

std::optional<DType> StoredAsFloat32(DType dtype, Layout /*layout*/) {
  return IsFloating(dtype) ? std::optional(DType::kFloat32) : std::nullopt;
}

struct LayOutRequest {
  Table& table;
  const WriteOptions& options;
  Inputs& inputs;
};

Output OneFile(OutputFile file) {
  Output output;
  output.files.push_back(std::move(file));
  return output;
}

// Returns one file or, if shards are wanted, a folder of shards that are named after `usual_name`.
Output FileOrShards(const LayOutRequest& request, std::string_view usual_name,
                    const ShardLayout& lay_out) {
  const uint64_t max_bytes = request.options.max_shard_bytes;
  if (max_bytes == 0) return OneFile(lay_out(request.table.entries));
  return LayOutShards(request.table.entries, max_bytes, usual_name, lay_out);
}

Output WritePdparams(const LayOutRequest& request) {
  return FileOrShards(request, "model_state.pdparams", [&](std::span<const Entry> entries) {
    return paddle::LayOutPdparams(entries, request.table.layout);
  });
}

Output WriteSafetensors(const LayOutRequest& request) {
  using safetensors::Consumer;
  const auto consumer =
      request.table.layout == Layout::kTorch ? Consumer::kTorch : Consumer::kPaddle;
  return FileOrShards(request, "model.safetensors", [&](std::span<const Entry> entries) {
    return safetensors::LayOutFile(entries, consumer);
  });
}

Output WritePaddleNlp(const LayOutRequest& request) {
  Output output = LayOutShards(request.table.entries, request.options.max_shard_bytes,
                               "model.safetensors", [](std::span<const Entry> entries) {
                                 return LayOutFile(entries, safetensors::Consumer::kPaddleNlp);
                               });
  paddle::CarryModelFiles(request.table, request.options.model_folder, request.inputs, output);
  return output;
}

Output WriteFluid(const LayOutRequest& request) {
  return paddle::LayOutFluid(request.table.entries);
}

Output WriteV1(const LayOutRequest& request) { return paddle::LayOutV1(request.table.entries); }

Output WriteV2Tar(const LayOutRequest& request) {
  return OneFile(paddle::LayOutV2Tar(request.table.entries));
}

struct Format {
  std::string_view name;
  FormatTraits traits;

  // The other fields are set only for a format that can be written.

  // An output path with this ending needs no --format.
  std::string_view extension;
  // What a reader calls the written files, if that is not `name`.
  std::string_view read_as;
  // Returns the type in which the format stores the values of a type, if there is one.
  std::optional<DType> (*stored)(DType, Layout) = nullptr;
  Output (*lay_out)(const LayOutRequest&) = nullptr;
};

// A format that is only read needs a row here only if its traits are not the default ones.
constexpr Format kFormats[] = {
    {.name = "pdparams",
     .traits = {.has_shards = true},
     .extension = ".pdparams",
     .stored = StoredForPaddle,
     .lay_out = WritePdparams},
    {.name = "safetensors",
     .traits = {.has_shards = true},
     .extension = ".safetensors",
     .stored = StoredInSafetensors,
     .lay_out = WriteSafetensors},
    {.name = "paddlenlp",
     .traits = {.has_shards = true, .carries_config = true},
     .read_as = "safetensors",
     .stored = StoredForPaddleNlp,
     .lay_out = WritePaddleNlp},
    {.name = "fluid", .stored = StoredForPaddle, .lay_out = WriteFluid},
    {.name = "v1",
     .traits = {.stores_shapes = false},
     .stored = StoredAsFloat32,
     .lay_out = WriteV1},
    {.name = "v2-tar",
     .traits = {.stores_scalars = false},
     .stored = StoredAsFloat32,
     .lay_out = WriteV2Tar},
    {.name = "torch-zip", .traits = {.is_torch_only = true}},
    {.name = "torch-legacy", .traits = {.is_torch_only = true}},
    {.name = "torch-pickle", .traits = {.is_torch_only = true}},
    {.name = "torch-tar", .traits = {.is_torch_only = true}},
    {.name = "torch-dcp", .traits = {.is_torch_only = true}},
    {.name = "torchscript", .traits = {.is_torch_only = true}},
    {.name = "torch7", .traits = {.is_torch_only = true}},
    {.name = "torch7-ascii", .traits = {.is_torch_only = true}},
};

// When `verify` is given an output in a format that cannot be written, it expects the dtypes of
// this format, which holds almost all of them unchanged.
constexpr std::string_view kMostGeneralFormat = "safetensors";

auto OutputFormats() {
  return kFormats |
         std::views::filter([](const Format& format) { return format.lay_out != nullptr; });
}

// Joins the values of one field of the output formats, leaving out the empty ones.
std::string ListOutputFormats(std::string_view Format::* field, std::string_view separator) {
  return Join(OutputFormats() | std::views::transform(field) |
                  std::views::filter([](std::string_view text) { return !text.empty(); }),
              separator);
}

const Format& OutputFormatNamed(std::string_view name) {
  for (const Format& format : OutputFormats()) {
    if (format.name == name) return format;
  }
  Fail(ErrorKind::kUsage, "there is no output format {}; choose one of {}", Quote(name),
       ListOutputFormats(&Format::name, ", "));
}

// Casts each tensor to the type that `format` stores, with one note for each kind of change.
void FitTypes(Table& table, const Format& format) {
  std::map<std::pair<DType, DType>, uint64_t> changes;
  for (Entry& entry : table.entries) {
    if (!entry.problem.empty()) Refuse("tensor {}: {}", Quote(entry.name), entry.problem);
    const DType dtype = entry.tensor.dtype();
    const std::optional<DType> stored = format.stored(dtype, table.layout);
    if (!stored) {
      Refuse(
          "tensor {} is {}, which {} cannot hold; leave it out with --drop {}, or write pdparams",
          Quote(entry.name), Name(dtype), format.name, ShellWord(entry.name));
    }
    if (*stored == dtype) continue;
    entry.tensor = entry.tensor.Cast(*stored);
    ++changes[{dtype, *stored}];
  }
  for (const auto& [change, count] : changes) {
    table.notes.push_back(std::format("{1} cannot hold {2}, so it stores {0} as {3}",
                                      Count(count, "tensor"), format.name, Name(change.first),
                                      Name(change.second)));
  }
}

// A view can repeat a few stored bytes without end, so a small input could otherwise fill the disk.
void CheckExpansion(const Table& table, const Inputs& inputs) {
  const uint64_t limit = MaxOutputBytes(inputs.total_bytes());
  uint64_t total = 0;
  for (const Entry& entry : table.entries) {
    total += entry.tensor.byte_count();
    if (total <= limit) continue;
    Refuse(
        "tensor {} ({}) takes the output past its limit of {}, the larger of 16 GiB and 64 times "
        "the input; if it is expanded or repeated by mistake, drop it",
        Quote(entry.name), FormatShape(entry.tensor.shape()), FormatSize(limit));
  }
}

}  // namespace

FormatTraits TraitsOfFormat(std::string_view format) {
  const Format* found = std::ranges::find(kFormats, format, &Format::name);
  return found == std::end(kFormats) ? FormatTraits() : found->traits;
}

std::string_view NamedOutputFormat(std::string_view requested, std::string_view path) {
  if (!requested.empty()) return OutputFormatNamed(requested).name;
  for (const Format& format : OutputFormats()) {
    if (!format.extension.empty() && BaseName(path).ends_with(format.extension)) return format.name;
  }
  return "";
}

std::string ChooseOutputFormat(std::string_view requested, std::string_view path,
                               std::string_view fallback) {
  const std::string_view named = NamedOutputFormat(requested, path);
  if (named.empty() && fallback.empty()) {
    Fail(ErrorKind::kUsage,
         "the name {} does not tell the output format; end it in {}, or give --format with one of "
         "{}",
         Quote(path), ListOutputFormats(&Format::extension, " or "),
         ListOutputFormats(&Format::name, ", "));
  }
  return std::string(named.empty() ? fallback : named);
}

std::string_view OutputFormatReadAs(std::string_view found, bool has_config) {
  if (!std::ranges::contains(OutputFormats(), found, &Format::name)) found = kMostGeneralFormat;
  for (const Format& format : OutputFormats()) {
    if (format.read_as == found && format.traits.carries_config == has_config) return format.name;
  }
  return OutputFormatNamed(found).name;
}

void CheckWriteOptions(const WriteOptions& options) {
  if (options.max_shard_bytes != 0 && !OutputFormatNamed(options.format).traits.has_shards) {
    Fail(ErrorKind::kUsage, "the format {} has no shards; leave out --max-shard-size",
         options.format);
  }
}

Output LayOut(Table& table, const WriteOptions& options, Inputs& inputs) {
  CheckWriteOptions(options);
  const Format& format = OutputFormatNamed(options.format);
  FitTypes(table, format);
  CheckExpansion(table, inputs);
  return format.lay_out({table, options, inputs});
}

}  // namespace pdconv
