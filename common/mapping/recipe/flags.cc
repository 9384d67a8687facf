#include "common/mapping/recipe/flags.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/recipe/actions.h"

namespace pdconv {
namespace {

Step FlagStep(const std::string& flag, const std::vector<std::string>& patterns, Action action) {
  Step step{.origin = flag, .label = flag, .actions = {std::move(action)}};
  try {
    for (const std::string& pattern : patterns) step.match.emplace_back(pattern);
  } catch (const Error& error) {
    Fail(ErrorKind::kUsage, "{}: {}", flag, error.what());
  }
  return step;
}

}  // namespace

std::vector<Step> FlagSteps(const MappingOptions& options, std::optional<DType> dtype) {
  std::vector<Step> steps;
  steps.push_back(FlagStep("--drop", options.drop, DropAction()));
  steps.push_back(FlagStep("--keep", options.keep, KeepAction()));
  steps.push_back(FlagStep("--transpose", options.transpose, TransposeAction()));
  // What --keep matches is an exception to --transpose.
  steps[2].except = steps[1].match;
  if (dtype) {
    steps.push_back(FlagStep("--dtype", {"*"}, PrecisionAction(*dtype)));
    steps.back().optional = true;
  }
  return steps;
}

void NoteUncastBatchNorm(Table& table, DType dtype) {
  const size_t count = std::ranges::count_if(table.entries, [&](const Entry& entry) {
    return IsFloating(entry.tensor.dtype()) && entry.tensor.dtype() != dtype &&
           entry.layer == LayerKind::kBatchNorm;
  });
  if (count != 0) {
    table.notes.push_back("--dtype left " + Count(count, "BatchNorm tensor") + " alone");
  }
}

}  // namespace pdconv
