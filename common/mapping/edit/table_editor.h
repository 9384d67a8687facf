#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/mapping/edit/names.h"
#include "common/mapping/edit/pattern.h"
#include "common/storage/inputs/inputs.h"
#include "common/tensor/table.h"

namespace pdconv {

// A table while steps rewrite it. Entries stay where they are, so a step costs only as much as it
// matches. Names change all at once, in Commit(): a step never sees its own renames.
class TableEditor {
 public:
  using Id = uint32_t;

  // Both must outlive this. `table.entries` is whole again only after Close().
  TableEditor(Table& table, const Inputs& inputs);
  ~TableEditor();

  Table& table() { return table_; }
  // The reference is good until Close().
  Entry& at(Id id) {
    return id < table_.entries.size() ? table_.entries[id] : added_[id - table_.entries.size()];
  }

  std::optional<Id> Find(std::string_view name) const;
  // Like Find(), but fails with the nearest names.
  Id Require(std::string_view name) const;
  std::vector<Id> Matching(const Pattern& pattern);
  Names names() const;
  std::vector<Id> InOrder() const;

  // The new entry follows `after` in the table's order, and needs a Rename() before Commit().
  Id Add(Id after, Entry entry);
  void Rename(Id id, std::string name);
  void Remove(Id id);
  // Refuses two tensors on one name.
  void Commit();
  // Moves these entries to the front, in this order.
  void PutFirst(const std::vector<Id>& ids);

  // Counts work, in units of about one name compared. Refuses a recipe that needs too much, and
  // notices cancelling.
  void CountWork(uint64_t effort);

  void Close();

 private:
  struct Index;
  static constexpr Id kNone = UINT32_MAX;

  bool IsLive(Id id) const { return names_[id].data() != nullptr; }
  void AddToIndex(Id id);
  void RemoveFromIndex(Id id);

  Table& table_;
  const Inputs& inputs_;
  std::deque<Entry> added_;
  // By id, and compact, so that a scan stays in the cache. A name is null if its entry is gone.
  Names names_;
  std::vector<Trigrams> trigrams_;
  // The table's order, as a linked list that ends in kNone. It may hold entries that are gone.
  Id first_;
  std::vector<Id> next_;
  std::unique_ptr<Index> index_;
  std::vector<std::pair<Id, std::string>> renames_;
  std::vector<Id> removals_;
  uint64_t effort_left_;
};

// Refuses a name that no format could hold.
void CheckNewName(std::string_view name);

}  // namespace pdconv
