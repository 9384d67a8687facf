#include "common/base/text.h"
#include "common/formats/containers/nested/tree.h"

namespace pdconv {

void SelectByPrefix(Table& table, const ReadOptions& options) {
  if (options.select.empty() || options.select == ".") return;
  const std::string prefix = options.select + ".";
  std::erase_if(table.entries, [&](const Entry& entry) {
    return !entry.name.starts_with(prefix) && entry.name != options.select;
  });
  if (table.entries.empty()) {
    Refuse("it has no nested tables, and no name starts with {}; leave out --select",
           Quote(prefix));
  }
  for (Entry& entry : table.entries) {
    if (entry.name != options.select) entry.name.erase(0, prefix.size());
  }
}

}  // namespace pdconv
