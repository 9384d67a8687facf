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

// Gives steps fast access to a table that they rewrite. Entries do not move until Close(), so the
// cost of a step depends on the entries that it matches. Renames and removals take effect together
// in Commit(), so a step never sees its own renames.
class TableEditor {
 public:
  using Id = uint32_t;

  // Both arguments must outlive this. Until Close(), `table.entries` lacks the added entries and
  // still has places for the removed ones.
  TableEditor(Table& table, const Inputs& inputs);
  ~TableEditor();

  Table& table() { return table_; }
  // The reference stays valid until Close().
  Entry& at(Id id) {
    return id < table_.entries.size() ? table_.entries[id] : added_[id - table_.entries.size()];
  }

  std::optional<Id> Find(std::string_view name) const;
  // Like Find(), but fails if there is no such entry, and suggests the nearest names.
  Id Require(std::string_view name) const;
  std::vector<Id> Matching(const Pattern& pattern);
  Names names() const;
  std::vector<Id> InOrder() const;

  // Adds an entry after `after` in the table's order. The caller must Rename() it before Commit().
  Id Add(Id after, Entry entry);
  void Rename(Id id, std::string name);
  void Remove(Id id);
  // Applies the pending renames and removals. Refuses to give two tensors the same name.
  void Commit();
  // Moves these entries to the front, in this order.
  void PutFirst(const std::vector<Id>& ids);

  // Adds to the work done so far, in units of about one name compared, and refuses a recipe that
  // needs too much. It also calls Inputs::CheckCancelled(), so every long loop should call it.
  void CountWork(uint64_t effort);

  // Writes the entries back to the table in their final order. The editor may not be used
  // afterwards.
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
  // These two are indexed by id. They are kept apart from the entries so that a scan of all names
  // stays in the cache. A removed entry has a null name.
  Names names_;
  std::vector<Trigrams> trigrams_;
  // The table's order is a linked list of ids that ends in kNone. It may still hold removed
  // entries.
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
