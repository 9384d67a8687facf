#include "common/mapping/edit/finish.h"

#include <algorithm>
#include <format>
#include <optional>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/edit/undecided.h"

namespace pdconv {
namespace {

// Refuses the table if an entry has a problem, and lists all the entries that have the same one.
void RefuseProblems(const Table& table) {
  const auto first = std::ranges::find_if(
      table.entries, [](const Entry& entry) { return !entry.problem.empty(); });
  if (first == table.entries.end()) return;
  const auto is_affected = [&](size_t i) { return table.entries[i].problem == first->problem; };
  const Names names = NamesOf(table.entries);
  Names affected;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_affected(i)) affected.push_back(names[i]);
  }
  const bool is_one = affected.size() == 1;
  std::string message = is_one ? std::format("tensor {}: {}", Quote(first->name), first->problem)
                               : std::format("{}: {}{}", Count(affected.size(), "tensor"),
                                             first->problem, ListNames(affected));
  if (affected.size() < names.size()) {
    message += std::format("\nif the model does not need {}, add:\n  {}", is_one ? "it" : "them",
                           SuggestFlags("--drop", names, is_affected));
  }
  Refuse("{}", message);
}

void DecideByLayer(Table& table) {
  std::optional<uint32_t> transpose_step;
  std::optional<uint32_t> keep_step;
  for (Entry& entry : table.entries) {
    if (!IsUndecidedMatrix(entry) || entry.layer == LayerKind::kUnknown) continue;
    if (entry.layer == LayerKind::kLinear) {
      if (!transpose_step) transpose_step = AddStep(table, "transpose, as a Linear's weight");
      TransposeEntry(entry);
      RecordStep(entry, *transpose_step);
    } else {
      if (!keep_step) keep_step = AddStep(table, "keep, by the kind of layer");
      KeepEntry(entry);
      RecordStep(entry, *keep_step);
    }
  }
}

}  // namespace

void FinishTable(Table& table, bool keeps_layout, std::string_view undecided_hint) {
  if (table.entries.empty()) {
    Refuse("no tensor is left to write; check what the recipe and --drop leave out");
  }
  RefuseProblems(table);
  if (table.layout == Layout::kPaddle) return;
  if (keeps_layout) {
    // The output is labelled as Paddle's only if every matrix was decided and some were transposed.
    // A later job trusts that label, and would not ask about the matrices that are still PyTorch's.
    if (!std::ranges::contains(table.entries, Decision::kTransposed, &Entry::decision) ||
        std::ranges::any_of(table.entries, IsUndecidedMatrix)) {
      return;
    }
  } else {
    DecideByLayer(table);
    if (std::ranges::any_of(table.entries, IsUndecidedMatrix)) {
      Refuse("{}{}{}", DescribeUndecided(table), undecided_hint.empty() ? "" : "\n",
             undecided_hint);
    }
  }
  table.layout = Layout::kPaddle;
}

}  // namespace pdconv
