#include <algorithm>
#include <format>
#include <optional>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/edit/undecided.h"
#include "common/mapping/mapping.h"

namespace pdconv {
namespace {

// Reports all the entries that share the first problem.
void RefuseProblems(const Table& table) {
  const auto first = std::ranges::find_if(
      table.entries, [](const Entry& entry) { return !entry.problem.empty(); });
  if (first == table.entries.end()) return;
  Names affected;
  Names others;
  for (const Entry& entry : table.entries) {
    (entry.problem == first->problem ? affected : others).emplace_back(entry.name);
  }
  const bool is_one = affected.size() == 1;
  std::string message = is_one ? std::format("tensor {}: {}", Quote(first->name), first->problem)
                               : std::format("{}: {}{}", Count(affected.size(), "tensor"),
                                             first->problem, ListNames(affected));
  if (!others.empty()) {
    message += std::format("\nif the model does not need {}, add:\n  {}", is_one ? "it" : "them",
                           SuggestFlags("--drop", affected, others));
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
      Touch(entry, *transpose_step);
    } else {
      if (!keep_step) keep_step = AddStep(table, "keep, by the kind of layer");
      KeepEntry(entry);
      Touch(entry, *keep_step);
    }
  }
}

}  // namespace

void FinishMapping(Table& table, const AppliedMapping& applied) {
  if (table.entries.empty()) {
    Refuse("no tensor is left to write; check what the recipe and --drop leave out");
  }
  RefuseProblems(table);
  if (table.layout == Layout::kPaddle) return;
  if (applied.keeps_layout) {
    // A mixture must not pass for Paddle's, or a later job would leave its matrices unquestioned.
    if (std::ranges::count(table.entries, Decision::kTransposed, &Entry::decision) == 0 ||
        std::ranges::any_of(table.entries, IsUndecidedMatrix)) {
      return;
    }
  } else {
    DecideByLayer(table);
    if (std::ranges::any_of(table.entries, IsUndecidedMatrix)) {
      Refuse("{}{}{}", DescribeUndecided(table), applied.undecided_hint.empty() ? "" : "\n",
             applied.undecided_hint);
    }
  }
  table.layout = Layout::kPaddle;
}

}  // namespace pdconv
