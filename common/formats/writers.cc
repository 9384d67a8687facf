#include "common/formats/writers.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <optional>

#include "common/base/error.h"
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

// Paddle takes uint16 for bfloat16, misreads float8 and refuses the rest.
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

// One file or, if shards are wanted, a folder of them that are named after `usual_name`.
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

struct OutputFormat {
  std::string_view name;
  // An output path that ends so needs no --format. Empty if there is none.
  std::string_view extension;
  bool has_shards;
  // The type in which the format keeps a type's values, if any.
  std::optional<DType> (*stored)(DType, Layout);
  Output (*lay_out)(const LayOutRequest&);
};

constexpr std::array<OutputFormat, 6> kOutputFormats = {{
    {"pdparams", ".pdparams", true, StoredForPaddle, WritePdparams},
    {"safetensors", ".safetensors", true, StoredInSafetensors, WriteSafetensors},
    {"paddlenlp", "", true, StoredForPaddleNlp, WritePaddleNlp},
    {"fluid", "", false, StoredForPaddle, WriteFluid},
    {"v1", "", false, StoredAsFloat32, WriteV1},
    {"v2-tar", "", false, StoredAsFloat32, WriteV2Tar},
}};

std::string OutputFormatNames() {
  std::string names;
  for (const OutputFormat& format : kOutputFormats) {
    names.append(names.empty() ? "" : ", ").append(format.name);
  }
  return names;
}

const OutputFormat& OutputFormatNamed(std::string_view name) {
  const auto* format = std::ranges::find(kOutputFormats, name, &OutputFormat::name);
  if (format == kOutputFormats.end()) {
    Fail(ErrorKind::kUsage, "there is no output format {}; choose one of {}", Quote(name),
         OutputFormatNames());
  }
  return *format;
}

// Casts each tensor to the type that `format` stores, with one note for each kind of change.
void FitTypes(Table& table, const OutputFormat& format) {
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

}  // namespace

bool IsOutputFormat(std::string_view name) {
  return std::ranges::count(kOutputFormats, name, &OutputFormat::name) != 0;
}

std::string ChooseOutputFormat(std::string_view requested, std::string_view path,
                               std::string_view fallback) {
  if (!requested.empty()) return std::string(OutputFormatNamed(requested).name);
  for (const OutputFormat& format : kOutputFormats) {
    if (!format.extension.empty() && BaseName(path).ends_with(format.extension)) {
      return std::string(format.name);
    }
  }
  if (!fallback.empty()) return std::string(fallback);
  Fail(ErrorKind::kUsage,
       "the name {} does not tell the output format; end it in .pdparams or .safetensors, or give "
       "--format with one of {}",
       Quote(path), OutputFormatNames());
}

void CheckWriteOptions(const WriteOptions& options) {
  if (options.max_shard_bytes != 0 && !OutputFormatNamed(options.format).has_shards) {
    Fail(ErrorKind::kUsage, "the format {} has no shards; leave out --max-shard-size",
         options.format);
  }
}

Output LayOut(Table& table, const WriteOptions& options, Inputs& inputs) {
  CheckWriteOptions(options);
  const OutputFormat& format = OutputFormatNamed(options.format);
  FitTypes(table, format);
  return format.lay_out({table, options, inputs});
}

}  // namespace pdconv
