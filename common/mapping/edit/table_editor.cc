#include "common/mapping/edit/table_editor.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"

namespace pdconv {
namespace {

// A recipe may do this much work for each tensor, in addition to kMaxVisits in all. Real recipes
// need a few hundred units for each tensor.
constexpr uint64_t kMaxEffortPerTensor = 2'000;

}  // namespace

struct TableEditor::Index
    : boost::unordered_flat_map<std::string_view, Id, std::hash<std::string_view>> {};

void CheckNewName(std::string_view name) {
  if (name.empty()) Refuse("the new name is empty");
  if (name.size() > kMaxNameBytes) {
    Refuse("the new name is over the limit of {}", FormatSize(kMaxNameBytes));
  }
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; }) && !IsUtf8(name)) {
    Refuse("the new name {} is not UTF-8", Quote(name));
  }
}

TableEditor::TableEditor(Table& table, const Inputs& inputs)
    : table_(table),
      inputs_(inputs),
      names_(table.entries.size()),
      trigrams_(table.entries.size()),
      first_(table.entries.empty() ? kNone : 0),
      next_(table.entries.size(), kNone),
      index_(std::make_unique<Index>()),
      effort_left_(kMaxVisits + kMaxEffortPerTensor * table.entries.size()) {
  index_->reserve(names_.size());
  for (Id id = 0; id < names_.size(); ++id) {
    AddToIndex(id);
    if (id != 0) next_[id - 1] = id;
  }
}

TableEditor::~TableEditor() = default;

std::optional<TableEditor::Id> TableEditor::Find(std::string_view name) const {
  const auto found = index_->find(name);
  return found == index_->end() ? std::nullopt : std::optional(found->second);
}

TableEditor::Id TableEditor::Require(std::string_view name) const {
  const std::optional<Id> id = Find(name);
  if (!id) Refuse("there is no tensor {}{}", Quote(name), NearestNamesHint(name, names()));
  return *id;
}

std::vector<TableEditor::Id> TableEditor::Matching(const Pattern& pattern) {
  std::vector<Id> ids;
  if (const std::string* name = pattern.only_name()) {
    if (const std::optional<Id> id = Find(*name)) ids.push_back(*id);
    return ids;
  }
  Captures captures;
  for (Id id = 0; id < names_.size(); ++id) {
    if (!trigrams_[id].Covers(pattern.trigrams()) || !IsLive(id)) continue;
    if (pattern.Matches(names_[id], captures)) ids.push_back(id);
    if (captures.effort > 4096) CountWork(std::exchange(captures.effort, 0));
  }
  CountWork(captures.effort + names_.size() / 4);
  return ids;
}

Names TableEditor::names() const {
  Names live;
  for (Id id = 0; id < names_.size(); ++id) {
    if (IsLive(id)) live.push_back(names_[id]);
  }
  return live;
}

std::vector<TableEditor::Id> TableEditor::InOrder() const {
  std::vector<Id> ids;
  for (Id id = first_; id != kNone; id = next_[id]) {
    if (IsLive(id)) ids.push_back(id);
  }
  return ids;
}

TableEditor::Id TableEditor::Add(Id after, Entry entry) {
  if (names_.size() >= kMaxTensors) {
    Refuse("the recipe makes more than the limit of {} tensors", kMaxTensors);
  }
  const auto id = static_cast<Id>(names_.size());
  added_.push_back(std::move(entry));
  names_.emplace_back();
  trigrams_.emplace_back();
  next_.push_back(std::exchange(next_[after], id));
  return id;
}

void TableEditor::Rename(Id id, std::string name) {
  CheckNewName(name);
  CountWork(name.size() / 16);
  renames_.emplace_back(id, std::move(name));
}

void TableEditor::Remove(Id id) { removals_.push_back(id); }

void TableEditor::Commit() {
  for (const Id id : removals_) {
    RemoveFromIndex(id);
    at(id) = {};
  }
  for (const auto& [id, name] : renames_) RemoveFromIndex(id);
  for (auto& [id, name] : renames_) {
    at(id).name = std::move(name);
    AddToIndex(id);
  }
  removals_.clear();
  renames_.clear();
}

void TableEditor::PutFirst(const std::vector<Id>& ids) {
  const std::vector<Id> before = InOrder();
  std::vector<bool> placed(names_.size());
  Id* link = &first_;
  for (const std::vector<Id>* list : {&ids, &before}) {
    for (const Id id : *list) {
      if (placed[id]) continue;
      placed[id] = true;
      *link = id;
      link = &next_[id];
    }
  }
  *link = kNone;
}

void TableEditor::CountWork(uint64_t effort) {
  inputs_.CheckCancelled();
  if (effort > effort_left_) {
    Refuse(
        "the recipe is over the limit on work, which allows {} comparisons for each tensor; "
        "use fewer and simpler steps",
        kMaxEffortPerTensor);
  }
  effort_left_ -= effort;
}

void TableEditor::Close() {
  std::vector<Entry>& entries = table_.entries;
  const std::vector<Id> order = InOrder();
  index_.reset();
  if (added_.empty() && std::ranges::is_sorted(order)) {
    for (Id to = 0; to < order.size(); ++to) {
      if (order[to] != to) entries[to] = std::move(entries[order[to]]);
    }
    entries.resize(order.size());
    return;
  }
  std::vector<Entry> ordered;
  ordered.reserve(order.size());
  for (const Id id : order) ordered.push_back(std::move(at(id)));
  entries = std::move(ordered);
}

void TableEditor::AddToIndex(Id id) {
  names_[id] = at(id).name;
  trigrams_[id] = {};
  trigrams_[id].Add(names_[id]);
  const auto [found, is_new] = index_->try_emplace(names_[id], id);
  if (!is_new) RefuseSharedName(at(found->second), at(id));
}

void TableEditor::RemoveFromIndex(Id id) {
  if (IsLive(id)) index_->erase(std::exchange(names_[id], {}));
}

}  // namespace pdconv
