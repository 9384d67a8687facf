// Text as editors and spreadsheets save it.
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

// The file as UTF-8, without a byte order mark and with "\n" between lines.
std::string ReadText(const TextFile& file, uint64_t max_bytes, Inputs& inputs);

// "'map.txt', line 7".
std::string FileLine(std::string_view path, size_t line);

struct TextRow {
  size_t line;
  // Trimmed and unquoted. Empty cells are left out.
  std::vector<std::string> cells;
};

// Reads a table a row at a time, passing over empty rows and those that start with '#'. A row is
// cut at tabs if it has any, or else at commas, semicolons and spaces outside quotes and brackets.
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
