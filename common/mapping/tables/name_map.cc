#include "common/mapping/tables/name_map.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"

#include "common/mapping/tables/text_file.h"

namespace pdconv {
namespace {

// People put a title, a date or column headings above the first row. Up to this many are skipped.
constexpr size_t kMaxHeaderRows = 8;

struct MapRow {
  TableEditor::Id source = 0;
  uint32_t line = 0;
  // This is empty if the row drops its source.
  std::string target;
  Shape shape;
  Decision decision = Decision::kUndecided;
  std::optional<DType> dtype;
  std::optional<SliceRange> slice;
};

// Parses a shape as Python prints it: "(4, 6)", "[4]", "(4L, 6L)", "(4,)", "()", "4" or
// "torch.Size([4])".
std::optional<Shape> ParseRowShape(std::string_view text) {
  if (text.size() > kKiB) return std::nullopt;
  if (text.starts_with("torch.Size")) text.remove_prefix(std::string_view("torch.Size").size());
  while (text.size() >= 2 && ((text.front() == '(' && text.back() == ')') ||
                              (text.front() == '[' && text.back() == ']'))) {
    text = Trimmed(text.substr(1, text.size() - 2));
  }
  Shape shape;
  if (text.empty()) return shape;
  if (text.ends_with(',')) text.remove_suffix(1);
  for (std::string_view size : SplitAt(text, ',')) {
    size = Trimmed(size);
    if (size.ends_with('L') || size.ends_with('l')) size.remove_suffix(1);
    const std::optional<int64_t> number = ParseInteger(size);
    if (!number) return std::nullopt;
    shape.push_back(*number);
  }
  return shape;
}

void ParseRowAction(std::string_view text, MapRow& row) {
  const std::string word = LowerCase(text);
  const std::vector<std::string_view> bounds = SplitAt(word, ':');
  const bool is_open = row.decision == Decision::kUndecided;
  if (is_open && (word == "t" || word == "transpose")) {
    row.decision = Decision::kTransposed;
  } else if (is_open && word == "keep") {
    row.decision = Decision::kKept;
  } else if (!row.dtype && DTypeNamed(word)) {
    row.dtype = DTypeNamed(word);
  } else if (!row.slice && bounds.size() == 2 && ParseInteger(bounds[0]) &&
             ParseInteger(bounds[1])) {
    row.slice = {.start = *ParseInteger(bounds[0]), .stop = ParseInteger(bounds[1])};
  } else {
    Refuse("{} is out of place after the shape; write T or keep, a dtype, or rows as START:STOP",
           Quote(text));
  }
}

MapRow ParseMapRow(TextRow& text, const TableEditor& tensors) {
  std::vector<std::string>& cells = text.cells;
  if (std::ranges::any_of(cells, [](const auto& cell) { return cell.size() > kMaxNameBytes; })) {
    Refuse("a cell is over the limit of {}", FormatSize(kMaxNameBytes));
  }
  const bool drops = cells.size() == 2 && LowerCase(cells[1]) == "drop";
  if (cells.size() < 3 && !drops) {
    Refuse("a row needs a source, a target and a shape, with tabs between them");
  }
  MapRow row{.source = tensors.Require(cells[0]), .line = static_cast<uint32_t>(text.line)};
  if (drops) return row;
  if (LowerCase(cells[1]) == "drop" && cells[1] != cells[0]) {
    Refuse("a row that drops its tensor has no shape; remove all that follows {}", Quote(cells[1]));
  }
  std::optional<Shape> shape = ParseRowShape(cells[2]);
  if (!shape) Refuse("{} is not a shape; write one such as (4, 6)", Quote(cells[2]));
  row.shape = std::move(*shape);
  row.target = std::move(cells[1]);
  for (size_t i = 3; i < cells.size(); ++i) {
    for (const std::string_view word : SplitAt(cells[i], ' ')) {
      if (!word.empty()) ParseRowAction(word, row);
    }
  }
  return row;
}

// If a real row is mistaken for a heading, nothing is silently lost: its tensor is then reported as
// having no row.
bool IsHeading(const TextRow& text, const TableEditor& tensors) {
  const bool has_shape = text.cells.size() >= 3 && text.cells[2].find_first_of("([") == 0 &&
                         ParseRowShape(text.cells[2]);
  return !has_shape && !tensors.Find(text.cells[0]);
}

std::vector<MapRow> ParseMapRows(const NameMap& map, TableEditor& tensors) {
  std::vector<MapRow> rows;
  RowReader reader(map.text, map.first_line);
  size_t headings = 0;
  for (TextRow text; reader.Next(text);) {
    if (rows.empty() && IsHeading(text, tensors) && ++headings <= kMaxHeaderRows) continue;
    WithContext([&] { return FileLine(map.path, text.line); },
                [&] {
                  if (rows.size() == kMaxTensors) Refuse("over the limit of {} rows", kMaxTensors);
                  tensors.CountWork(1);
                  rows.push_back(ParseMapRow(text, tensors));
                });
  }
  if (rows.empty()) {
    Refuse("{} has no row of a source, a target and a shape, with tabs between them",
           Quote(map.path));
  }
  return rows;
}

Shape Squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Whether `target` has the axes of `source` in another order. Reshaping to it would scramble the
// values.
bool LooksTransposed(const Shape& source, const Shape& target) {
  const Shape from = Squeezed(source);
  const Shape to = Squeezed(target);
  if (from == to || from.size() < 2 || ElementCount(from) == 0) return false;
  return std::ranges::is_permutation(from, to) ||
         (to.size() == 2 && to[1] == from[0] && to[0] != from[0] && from.size() > 2);
}

// A tensor of more than two axes, such as a convolution's kernel, is first flattened to a matrix of
// its first axis by all the others.
void TransposeAsMatrix(Entry& entry, const Shape& target) {
  const Shape from = entry.tensor.shape();
  const Shape sizes = Squeezed(from);
  if (from.size() < 2 || (sizes.size() > 2 && Squeezed(target).size() != 2)) {
    Refuse("T needs a matrix, and the shape is {}; use 'permute' in a recipe", FormatShape(from));
  }
  if (from.size() > 2) ReshapeEntry(entry, {sizes.size() == 2 ? sizes[0] : from[0], -1});
  TransposeEntry(entry);
  if (sizes.size() > 2 ? Squeezed(target) != entry.tensor.shape()
                       : LooksTransposed(entry.tensor.shape(), target)) {
    Refuse("T makes the shape {}, not {}; remove the T or correct the shape",
           FormatShape(entry.tensor.shape()), FormatShape(target));
  }
}

// Decides a tensor whose row says neither T nor keep. Its new shape shows that it is not
// transposed, unless it is a square matrix, which stays undecided.
void DecideByShape(Entry& entry, const Shape& target) {
  const Shape& from = entry.tensor.shape();
  if (LooksTransposed(from, target)) {
    Refuse(
        "reshaping {} to {} would scramble it, where a transpose seems meant; add a fourth "
        "column T to transpose, or keep to reshape all the same",
        FormatShape(from), FormatShape(target));
  }
  const bool stays_square =
      target.size() == 2 && target[0] == target[1] && Squeezed(from) == target;
  if (!stays_square && entry.decision == Decision::kUndecided) KeepEntry(entry);
}

void ApplyMapRow(const MapRow& row, bool keeps_layout, Entry& entry) {
  if (row.slice) SliceEntry(entry, *row.slice);
  const Shape target = FitShape(entry.tensor, row.shape);
  if (row.decision == Decision::kTransposed) {
    TransposeAsMatrix(entry, target);
  } else if (row.decision == Decision::kUndecided) {
    if (!keeps_layout || target != entry.tensor.shape()) DecideByShape(entry, target);
  } else if (entry.decision == Decision::kUndecided) {
    KeepEntry(entry);
  }
  ReshapeEntry(entry, target);
  if (row.dtype) CastEntry(entry, *row.dtype);
}

}  // namespace

NameMap ReadNameMap(const TextFile& file, Inputs& inputs) {
  return {file.path, ReadText(file, kMaxTableBytes, inputs)};
}

void ApplyNameMap(const NameMap& map, bool keeps_layout, TableEditor& tensors) {
  std::vector<MapRow> rows = ParseMapRows(map, tensors);
  const std::vector<TableEditor::Id> all = tensors.InOrder();
  std::vector<uint32_t> rows_left(all.empty() ? 0 : std::ranges::max(all) + 1);
  for (const MapRow& row : rows) ++rows_left[row.source];
  for (const TableEditor::Id id : all) {
    Entry& entry = tensors.at(id);
    if (rows_left[id] != 0 || !entry.problem.empty()) continue;
    entry.problem = "the name map has no row for this";
  }

  const std::string name = BaseName(map.path);
  const uint32_t plain_step = AddStep(tensors.table(), name + " rename");
  const uint32_t transposing_step = AddStep(tensors.table(), name + " rename, transpose");
  std::vector<TableEditor::Id> order;
  for (MapRow& row : rows) {
    const Entry& source = tensors.at(row.source);
    const bool is_last_use = --rows_left[row.source] == 0;
    if (row.target.empty()) {
      if (is_last_use) tensors.Remove(row.source);
      continue;
    }
    WithContext([&] { return FileLine(map.path, row.line) + ": tensor " + Quote(source.name); },
                [&] {
                  order.push_back(is_last_use ? row.source : tensors.Add(row.source, source));
                  Entry& entry = tensors.at(order.back());
                  tensors.CountWork(16 * entry.tensor.pieces().size());
                  ApplyMapRow(row, keeps_layout, entry);
                  RecordStep(entry,
                             row.decision == Decision::kTransposed ? transposing_step : plain_step);
                  tensors.Rename(order.back(), std::move(row.target));
                });
  }
  WithContext([&] { return Quote(map.path); }, [&] { tensors.Commit(); });
  tensors.PutFirst(order);
}

}  // namespace pdconv
