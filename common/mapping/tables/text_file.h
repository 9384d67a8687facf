// Reads text files in the various forms in which editors and spreadsheets save them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/sizes.h"
#include "common/mapping/options.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// The size limit of a name map, a layer list, or a recipe that ends in a name map.
inline constexpr uint64_t kMaxTableBytes = 64 * kMiB;

// Returns the file's text without a byte order mark, and with "\n" between its lines. Refuses a
// file that is not UTF-8, or is larger than `max_bytes`.
std::string ReadText(const TextFile& file, uint64_t max_bytes, Inputs& inputs);

// Returns a text such as "'map.txt', line 7".
std::string FileLine(std::string_view path, size_t line);

struct TextRow {
  size_t line;
  // The cells are trimmed and unquoted, and the empty ones are left out.
  std::vector<std::string> cells;
};

// Reads a table one row at a time, and skips empty rows and those that start with '#'. A row that
// has tabs is cut at them. Any other is cut at the commas, semicolons and spaces that are outside
// quotes and brackets.
class RowReader {
 public:
  explicit RowReader(std::string_view text, size_t first_line = 1)
      : rest_(text), line_(first_line) {}

  bool Next(TextRow& row);

 private:
  std::string_view rest_;
  size_t line_;
};

}  // namespace pdconv
