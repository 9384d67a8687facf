#pragma once

#include <cstdint>
#include <string>

#include "common/base/sizes.h"
#include "common/mapping/edit/table_editor.h"

namespace pdconv {

// In a recipe, the line after which the rest is a name map.
inline constexpr std::string_view kNameMapMarker = "\n--- !name-map |\n";

inline constexpr uint64_t kMaxNameMapBytes = 64 * kMiB;

// Rows of "SOURCE TARGET SHAPE [ACTION...]" or "SOURCE drop", as docs/recipes.md describes them.
struct NameMap {
  std::string path;
  std::string text;
  size_t first_line = 1;
};

// Runs all the rows as one step, and puts the table in their order. A source may fill several
// targets. A tensor without a row gets a problem, so that --drop can still leave it out.
// With `keeps_layout`, a row that changes no shape decides nothing.
void ApplyNameMap(const NameMap& map, bool keeps_layout, Workspace& tensors);

}  // namespace pdconv
