#include "common/formats/readers.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <span>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/nested/tree.h"
#include "common/formats/reader.h"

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
const std::vector<ReaderRow> kReaders = {};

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

void CheckEntryNames(const Table& table) {
  if (table.entries.size() > kMaxTensors) {
    Refuse("it holds more than the limit of {} tensors", kMaxTensors);
  }
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> seen;
  seen.reserve(table.entries.size());
  for (const Entry& entry : table.entries) {
    const std::string_view name = entry.name;
    if (name.size() > kMaxNameBytes) {
      Refuse("the name that starts with {} is longer than the limit of {}",
             Quote(name.substr(0, 60)), FormatSize(kMaxNameBytes));
    }
    if (!IsUtf8(name)) {
      Refuse("the tensor name {} is not UTF-8; rename it and save again", Quote(name));
    }
    if (!seen.insert(name).second) {
      Refuse("two tensors are named {}; rename one and save again", Quote(name));
    }
  }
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
