#include "common/mapping/tables/text_file.h"

#include <algorithm>
#include <cctype>
#include <format>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

// Further cells of a row are ignored. No real row has nearly this many, but a hostile one could
// have millions.
constexpr size_t kMaxCells = 64;

void NormalizeLineEnds(std::string& text) {
  size_t length = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[length++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(length);
}

void SplitCells(std::string_view line, std::vector<std::string>& cells) {
  const bool has_tabs = Trimmed(line).contains('\t');
  std::string cell;
  const auto end_cell = [&] {
    if (!Trimmed(cell).empty() && cells.size() < kMaxCells) cells.emplace_back(Trimmed(cell));
    cell.clear();
  };
  bool quoted = false;
  int brackets = 0;
  char previous = 0;
  for (const char c : line) {
    const bool separates =
        has_tabs ? c == '\t' : brackets <= 0 && (c == ',' || c == ';' || c == ' ');
    if (c == '"') {
      if (!quoted && previous == '"') cell += c;
      quoted = !quoted;
    } else if (separates && !quoted) {
      end_cell();
    } else {
      if (!quoted && (c == '(' || c == '[')) ++brackets;
      if (!quoted && (c == ')' || c == ']')) --brackets;
      cell += c;
    }
    previous = c;
  }
  end_cell();
}

}  // namespace

std::string ReadText(const TextFile& file, uint64_t max_bytes, Inputs& inputs) {
  if (file.content && file.content->size() > max_bytes) {
    Refuse("{} is over the limit of {}", Quote(file.path), FormatSize(max_bytes));
  }
  std::string text = file.content ? *file.content : inputs.ReadWhole(file.path, max_bytes);
  CheckIsText(text, file.path);
  text.erase(0, text.size() - WithoutByteOrderMark(text).size());
  NormalizeLineEnds(text);
  return text;
}

std::string FileLine(std::string_view path, size_t line) {
  return std::format("{}, line {}", Quote(path), line);
}

bool RowReader::Next(TextRow& row) {
  row.cells.clear();
  while (row.cells.empty() && !rest_.empty()) {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    row.line = line_++;
    if (!Trimmed(line).starts_with('#')) SplitCells(line, row.cells);
  }
  return !row.cells.empty();
}

}  // namespace pdconv
