#include "common/job/plan.h"

#include <algorithm>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/readers.h"
#include "common/job/plan_target.h"
#include "common/job/request.h"
#include "common/mapping/like/emit_map.h"
#include "common/mapping/recipe/default_recipe.h"

namespace pdconv {
namespace {

void CheckExpansion(const Table& table, const Inputs& inputs) {
  const uint64_t limit = MaxOutputBytes(inputs.total_bytes());
  uint64_t total = 0;
  for (const Entry& entry : table.entries) {
    total += entry.tensor.byte_count();
    if (total <= limit) continue;
    Refuse(
        "tensor {} ({}) takes the output past its limit of {}, the larger of 16 GiB and 64 times "
        "the input; if it is expanded or repeated by mistake, drop it",
        Quote(entry.name), FormatShape(entry.tensor.shape()), FormatSize(limit));
  }
}

// The recipe or table, the flags, then the target.
void MapTable(Plan& plan, const v1::Conversion& conversion, MappingOptions mapping,
              const std::optional<like::Target>& target, Inputs& inputs) {
  Table& table = plan.table;
  if (target) like::SuitOptionsToTarget(table, *target, mapping, inputs);
  std::optional<like::MapEmitter> emitter;
  if (!conversion.emit_map().empty()) {
    emitter.emplace(table, mapping, conversion.mapping().select(), inputs);
  }
  const AppliedMapping applied = ApplyMapping(table, mapping, inputs);
  std::vector<like::Origin> origins;
  if (target) {
    origins = like::FitToTarget(table, *target, LikeOptionsOf(conversion),
                                BuiltinRecipeFor(table, mapping, inputs));
  }
  CheckExpansion(table, inputs);
  FinishMapping(table, applied);
  plan.used_recipes = applied.used_files;
  if (emitter) plan.emitted_map = emitter->Text(table, origins);
}

}  // namespace

Plan MakeUnmeteredPlan(const v1::Conversion& conversion, Inputs& inputs) {
  MappingOptions mapping = MappingOptionsOf(conversion, inputs.files());
  // First, so that all but its description is freed before the input is read.
  std::optional<like::Target> target;
  if (conversion.mapping().has_like()) {
    target = ReadTarget(TextFileOf(conversion.mapping().like()), inputs);
  }
  Checkpoint checkpoint =
      ReadCheckpoint(conversion.input(), {.select = conversion.mapping().select()}, inputs);
  mapping.model_folder = checkpoint.model_folder;
  Plan plan{.input_format = checkpoint.format,
            .output_format = mapping.output_format,
            .table = std::move(checkpoint.table)};
  WithContext([&] { return Quote(conversion.input()); },
              [&] {
                MapTable(plan, conversion, mapping, target, inputs);
                target.reset();
                plan.output = LayOut(plan.table, WriteOptionsOf(conversion, mapping), inputs);
                // Laying out may have widened some dtypes.
                CheckExpansion(plan.table, inputs);
              });
  return plan;
}

Plan MakePlan(const v1::Conversion& conversion, const JobContext& context, Inputs& inputs) {
  CheckRequest(conversion, context.files);
  Plan plan;
  plan.memory = context.runtime.RunMetered(context.cancellation, conversion.input(),
                                           [&] { plan = MakeUnmeteredPlan(conversion, inputs); });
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
