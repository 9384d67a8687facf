#include "common/storage/inputs/inputs.h"

#include <new>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/storage/posix/input_file.h"

namespace pdconv {

SourcePtr Inputs::Open(std::string_view path) {
  CheckCancelled();
  if (const auto known = index_by_path_.find(path); known != index_by_path_.end()) {
    return in_order_[known->second];
  }
  Store* store = files_.StoreOf(path);
  const auto& file = in_order_.emplace_back(
      store != nullptr ? store->Open(path)
                       : std::make_shared<InputFile>(files_, std::string(path)));
  try {
    index_by_path_.emplace(file->path(), in_order_.size() - 1);
  } catch (const std::bad_alloc&) {
    // A plan that ran out of memory starts again with these inputs, and must list each one once.
    in_order_.pop_back();
    throw;
  }
  total_bytes_ += file->size();
  return file;
}

std::string Inputs::ReadWhole(std::string_view path, uint64_t max_bytes) {
  const SourcePtr file = Open(path);
  if (file->size() > max_bytes) {
    Refuse("{} holds {}, past the limit of {} for such a file; check that it is the right one",
           Quote(path), FormatSize(file->size()), FormatSize(max_bytes));
  }
  return ReadBytes(*file, 0, file->size());
}

void Inputs::CheckUnchanged() const {
  for (const auto& file : in_order_) file->CheckUnchanged();
}

std::vector<Inputs::Opened> Inputs::opened() const {
  std::vector<Opened> opened;
  opened.reserve(in_order_.size());
  for (const auto& file : in_order_) opened.push_back({file->path(), file->status(), file.get()});
  return opened;
}

}  // namespace pdconv
