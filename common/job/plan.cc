#include "common/job/plan.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/text.h"
#include "common/formats/readers.h"
#include "common/job/plan_target.h"
#include "common/job/request.h"
#include "common/mapping/mapping.h"

namespace pdconv {

Plan MakePlanWithinMeter(const v1::Conversion& conversion, Inputs& inputs) {
  auto [mapping, writing] = PlanOptionsOf(conversion, inputs);
  // The target is read before the input, so that the two whole tables are never held at once.
  std::optional<Target> target;
  if (conversion.mapping().has_like()) {
    target = ReadTarget(TextFileOf(conversion.mapping().like()), inputs);
  }
  Checkpoint checkpoint = ReadCheckpoint(conversion.input(), {.select = mapping.select}, inputs);
  mapping.model_folder = writing.model_folder = checkpoint.model_folder;

  const auto name_input = [&] { return Quote(conversion.input()); };
  MappedTable mapped = WithContext(name_input, [&] {
    return Map(std::move(checkpoint.table), mapping, target ? &*target : nullptr, inputs);
  });
  // Both can be large, and laying out needs neither.
  target.reset();
  mapping = {};
  Output output = WithContext(name_input, [&] { return LayOut(mapped.table, writing, inputs); });
  return {.input_format = checkpoint.format,
          .output_format = writing.format,
          .table = std::move(mapped.table),
          .output = std::move(output),
          .emitted_map = std::move(mapped.emitted_map),
          .used_recipes = std::move(mapped.used_recipes)};
}

Plan MakePlan(const v1::Conversion& conversion, const JobContext& context, Inputs& inputs) {
  CheckRequestPaths(conversion, context.files);
  Plan plan;
  plan.memory = context.runtime.RunMetered(context.cancellation, conversion.input(),
                                           [&] { plan = MakePlanWithinMeter(conversion, inputs); });
  return plan;
}

v1::Report ReportOfPlan(const Plan& plan, const v1::Conversion& conversion) {
  const Table& table = plan.table;
  v1::Report report;
  report.set_input(conversion.input());
  report.set_input_format(plan.input_format);
  report.set_output(conversion.output());
  report.set_output_format(plan.output_format);
  report.set_tensor_count(table.entries.size());
  report.set_transposed_count(
      std::ranges::count(table.entries, Decision::kTransposed, &Entry::decision));
  report.mutable_notes()->Add(table.notes.begin(), table.notes.end());
  return report;
}

}  // namespace pdconv
