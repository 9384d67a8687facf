#include "common/formats/safetensors/header.h"

#include <algorithm>
#include <format>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/containers/json/walk.h"
#include "common/formats/names.h"

namespace pdconv::safetensors {
namespace {

using Type = JsonEvent::Type;

[[noreturn]] void RefuseEntry(std::string_view name, std::string_view fault) {
  Refuse("tensor {}: {}; the file is damaged, so save or fetch it again", Quote(name), fault);
}

class HeaderBuilder {
 public:
  void Add(const JsonEvent& event) {
    const auto& path = event.path;
    if (path.empty()) return;
    if (path[0] == "__metadata__") {
      if (path.size() == 2 && event.type == Type::kText) header_.metadata[path[1]] = event.text;
    } else if (path.size() == 1) {
      Start(path[0]);
    } else if (!AddField(event)) {
      RefuseEntry(path[0], std::format("its {} is not valid", path[1]));
    }
  }

  Header Finish() && {
    CheckLast();
    return std::move(header_);
  }

 private:
  void Start(const std::string& name) {
    CheckLast();
    CheckNameLength(name);
    CheckTensorCount(header_.entries.size() + 1);
    header_.entries.push_back({.name = name});
    has_shape_ = false;
  }

  // Returns false if the field is not valid. Unknown fields are ignored.
  bool AddField(const JsonEvent& event) {
    HeaderEntry& entry = header_.entries.back();
    const std::string& field = event.path[1];
    if (field == "dtype") {
      entry.dtype = event.text;
      return event.type == Type::kText;
    }
    const bool is_shape = field == "shape";
    if (!is_shape && field != "data_offsets") return true;
    if (event.path.size() == 2) {
      return event.type == Type::kArray && !(is_shape && std::exchange(has_shape_, true));
    }
    if (event.type != Type::kCount) return false;
    if (!is_shape) return std::exchange(entry.begin < 0 ? entry.begin : entry.end, event.count) < 0;
    if (entry.shape.size() == kMaxRank) {
      Refuse("tensor {}: its rank is past the limit of {}", Quote(entry.name), kMaxRank);
    }
    entry.shape.push_back(event.count);
    return true;
  }

  void CheckLast() const {
    if (header_.entries.empty()) return;
    const HeaderEntry& entry = header_.entries.back();
    if (entry.dtype.empty() || !has_shape_ || entry.end < 0) {
      RefuseEntry(entry.name, "it lacks a dtype, a shape or data_offsets");
    }
    if (entry.end < entry.begin) RefuseEntry(entry.name, "its data ends before it begins");
  }

  Header header_;
  bool has_shape_ = false;
};

void CheckCoverage(const std::deque<HeaderEntry>& entries, uint64_t data_bytes) {
  std::vector<const HeaderEntry*> order;
  order.reserve(entries.size());
  for (const HeaderEntry& entry : entries) order.push_back(&entry);
  std::ranges::sort(order, {}, [](auto* entry) { return std::pair(entry->begin, entry->end); });
  int64_t covered = 0;
  for (const HeaderEntry* entry : order) {
    if (entry->begin < covered) RefuseEntry(entry->name, "its data overlaps another tensor's");
    if (entry->begin > covered) RefuseEntry(entry->name, "a gap comes before its data");
    covered = entry->end;
    if (std::cmp_greater(covered, data_bytes)) {
      Refuse("it is cut short within tensor {}; save or fetch it again", Quote(entry->name));
    }
  }
  if (std::cmp_less(covered, data_bytes)) {
    Refuse("it has {} after its last tensor; it is damaged, so save or fetch it again",
           Count(data_bytes - covered, "byte"));
  }
}

}  // namespace

Header ParseHeader(const SourcePtr& json, uint64_t data_bytes, const Inputs& inputs) {
  HeaderBuilder builder;
  WalkJson(json, inputs, [&](const JsonEvent& event) { builder.Add(event); });
  Header header = std::move(builder).Finish();
  CheckCoverage(header.entries, data_bytes);
  return header;
}

}  // namespace pdconv::safetensors
