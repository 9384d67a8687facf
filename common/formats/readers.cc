#include "common/formats/readers.h"

#include <algorithm>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/formats/containers/nested/tree.h"
#include "common/formats/huggingface/folder.h"
#include "common/formats/huggingface/index.h"
#include "common/formats/names.h"
#include "common/formats/paddle/static_model.h"
#include "common/formats/paddle/tensor_folder.h"
#include "common/formats/paddle/v1.h"
#include "common/formats/paddle/v2_tar.h"
#include "common/formats/plain_pickle.h"
#include "common/formats/reader.h"
#include "common/formats/safetensors/reader.h"
#include "common/formats/torch/dcp/reader.h"
#include "common/formats/torch/readers.h"
#include "common/formats/torch7/torch7.h"
#include "common/formats/unknown.h"

namespace pdconv {
namespace {

enum class Takes { kFile, kFolder };
// Whether the format has nested tables, and so its reader applies ReadOptions itself. If not,
// `select` is applied afterwards, as a prefix of the names.
enum class Nests { kNo, kYes };

struct ReaderRow {
  Takes takes;
  Nests nests;
  Reader read;
};

// The first reader that recognizes an input reads it, so the formats that have a signature come
// before those that have none.
constexpr ReaderRow kReaders[] = {
    {Takes::kFile, Nests::kNo, dcp::RefusePart},
    {Takes::kFile, Nests::kNo, safetensors::Read},
    {Takes::kFile, Nests::kYes, torch::ReadZip},
    {Takes::kFile, Nests::kYes, torch::ReadStream},
    {Takes::kFile, Nests::kYes, torch::ReadTarFile},
    {Takes::kFile, Nests::kNo, huggingface::ReadIndex},
    {Takes::kFile, Nests::kYes, ReadPlainPickle},
    {Takes::kFile, Nests::kNo, paddle::ReadV2Tar},
    {Takes::kFile, Nests::kNo, paddle::ReadV1File},
    {Takes::kFile, Nests::kNo, paddle::ReadFluidFile},
    {Takes::kFile, Nests::kYes, torch7::ReadTorch7},
    {Takes::kFolder, Nests::kYes, dcp::ReadFolder},
    {Takes::kFolder, Nests::kYes, huggingface::ReadFolder},
    {Takes::kFolder, Nests::kNo, paddle::ReadCombinedFolder},
    {Takes::kFolder, Nests::kNo, paddle::ReadTensorFolder},
    {Takes::kFolder, Nests::kYes, huggingface::ReadAnyWeightsIn},
};

constexpr uint64_t kHeadBytes = 4 * kKiB;

void OpenAsFile(Input& input) {
  input.file = input.inputs.Open(input.path);
  input.head = ReadBytes(*input.file, 0, std::min(input.file->size(), kHeadBytes));
}

Checkpoint ReadAnyFormat(const Input& input) {
  for (const ReaderRow& row : kReaders) {
    if (row.takes != (input.file ? Takes::kFile : Takes::kFolder)) continue;
    if (std::optional<Checkpoint> checkpoint = row.read(input)) {
      if (row.nests == Nests::kNo) SelectByPrefix(checkpoint->table, input.options);
      return *std::move(checkpoint);
    }
  }
  RefuseUnknownInput(input);
}

// Paddle only warns about missing weights, so one shard of a model must not pass for the whole.
void CheckNotLoneShard(const Input& input) {
  const int shards = huggingface::ShardCountInName(BaseName(input.path));
  if (input.file && shards > 1 && input.options.select.empty()) {
    Refuse("it is one of {} shards; pass their folder or index, or take this part with --select .",
           shards);
  }
}

Checkpoint ReadChecked(const Input& input) {
  Checkpoint checkpoint = ReadAnyFormat(input);
  CheckEntryNames(checkpoint.table);
  if (input.options.everything) return checkpoint;
  CheckNotLoneShard(input);
  if (checkpoint.table.entries.empty()) {
    Refuse("it holds no tensors; pass the file that has the model's weights");
  }
  return checkpoint;
}

// Puts the input's path before any error. Since reading a folder or an index comes through here
// again for each of its files, the error ends up naming both it and the file at fault.
Checkpoint ReadNamingErrors(const Input& input) {
  return WithContext([&] { return Quote(input.path); }, [&] { return ReadChecked(input); });
}

}  // namespace

Checkpoint ReadCheckpoint(std::string_view path, const ReadOptions& options, Inputs& inputs) {
  Input input{.path = std::string(path), .options = options, .inputs = inputs};
  const std::optional<FileStatus> status = inputs.files().Status(path);
  if (status && status->kind == FileKind::kFolder) {
    input.names = inputs.files().List(path);
    return ReadNamingErrors(input);
  }
  OpenAsFile(input);
  Checkpoint checkpoint = ReadNamingErrors(input);
  checkpoint.model_folder = huggingface::ModelFolderOf(input);
  return checkpoint;
}

Checkpoint ReadShard(std::string_view path, Inputs& inputs) {
  const ReadOptions options{.everything = true};
  Input input{.path = std::string(path), .options = options, .inputs = inputs, .is_shard = true};
  OpenAsFile(input);
  return ReadNamingErrors(input);
}

}  // namespace pdconv
