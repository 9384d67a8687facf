#include "common/formats/names.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv {

void CheckTensorCount(uint64_t count) {
  if (count > kMaxTensors) {
    Refuse("it names more than the limit of {} tensors; save or --select a part of it",
           kMaxTensors);
  }
}

void CheckNameLength(std::string_view name) {
  if (name.size() > kMaxNameBytes) {
    Refuse("the name that starts with {} is longer than the limit of {}; shorten it and save again",
           Quote(name.substr(0, 60)), FormatSize(kMaxNameBytes));
  }
}

void CheckEntryNames(const Table& table) {
  CheckTensorCount(table.entries.size());
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> seen;
  seen.reserve(table.entries.size());
  for (const Entry& entry : table.entries) {
    CheckNameLength(entry.name);
    if (!IsUtf8(entry.name)) {
      Refuse("the tensor name {} is not UTF-8; rename it and save again", Quote(entry.name));
    }
    if (!seen.insert(entry.name).second) {
      Refuse("two tensors are named {}; rename one and save again", Quote(entry.name));
    }
  }
}

}  // namespace pdconv
