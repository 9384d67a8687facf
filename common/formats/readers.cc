#include "common/formats/readers.h"

#include <algorithm>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/formats/names.h"
#include "common/formats/nested/tree.h"
#include "common/formats/paddle/pdparams.h"
#include "common/formats/paddle/static_model.h"
#include "common/formats/paddle/v1.h"
#include "common/formats/paddle/v2_tar.h"
#include "common/formats/reader.h"
#include "common/formats/torch7/torch7.h"

namespace pdconv {
namespace {

enum class Takes { kFile, kFolder };
// Whether the reader applies ReadOptions itself. If not, `select` is taken as a prefix of names.
enum class Nests { kNo, kYes };

struct ReaderRow {
  Takes takes;
  Nests nests;
  Reader read;
};

// The first to know an input reads it, so formats with a signature come before those without.
const std::vector<ReaderRow> kReaders = {
    {Takes::kFile, Nests::kYes, paddle::ReadPdparams},
    {Takes::kFile, Nests::kNo, paddle::ReadV2Tar},
    {Takes::kFile, Nests::kNo, paddle::ReadV1File},
    {Takes::kFile, Nests::kNo, paddle::ReadFluidFile},
    {Takes::kFile, Nests::kYes, torch7::ReadTorch7},
    {Takes::kFolder, Nests::kNo, paddle::ReadTensorFolder},
};

constexpr uint64_t kHeadBytes = 4 * kKiB;

Input OpenInput(std::string_view path, const ReadOptions& options, Inputs& inputs) {
  Input input{.path = std::string(path), .options = options, .inputs = inputs};
  const std::optional<FileStatus> status = inputs.files().Status(path);
  if (status && status->kind == FileKind::kFolder) {
    input.names = inputs.files().List(path);
  } else {
    input.file = inputs.Open(path);
    input.head = ReadBytes(*input.file, 0, std::min(input.file->size(), kHeadBytes));
  }
  return input;
}

Checkpoint ReadAnyFormat(const Input& input) {
  for (const ReaderRow& row : kReaders) {
    if (row.takes != (input.file ? Takes::kFile : Takes::kFolder)) continue;
    if (std::optional<Checkpoint> checkpoint = row.read(input)) {
      if (row.nests == Nests::kNo) SelectByPrefix(checkpoint->table, input.options);
      return *std::move(checkpoint);
    }
  }
  Refuse("this is not a checkpoint in any format that pdconv reads");
}

}  // namespace

Checkpoint ReadCheckpoint(std::string_view path, const ReadOptions& options, Inputs& inputs) {
  const Input input = OpenInput(path, options, inputs);
  const auto read = [&] {
    Checkpoint checkpoint = ReadAnyFormat(input);
    CheckEntryNames(checkpoint.table);
    if (checkpoint.table.entries.empty() && !options.everything) {
      Refuse("it holds no tensors; pass the file that has the model's weights");
    }
    return checkpoint;
  };
  return WithContext([&] { return Quote(path); }, read);
}

}  // namespace pdconv
