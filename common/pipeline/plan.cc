#include "common/pipeline/plan.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/readers.h"
#include "common/pipeline/request.h"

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

}  // namespace

Plan MakePlan(const v1::Conversion& conversion, const JobContext& context, Inputs& inputs) {
  CheckRequest(conversion, context.files);
  Plan plan;
  plan.memory = context.runtime.RunMetered(context.cancellation, conversion.input(), [&] {
    MappingOptions mapping = MappingOptionsOf(conversion);
    Checkpoint checkpoint =
        ReadCheckpoint(conversion.input(), {.select = conversion.mapping().select()}, inputs);
    mapping.model_folder = checkpoint.model_folder;
    Table& table = checkpoint.table;
    WithContext([&] { return Quote(conversion.input()); },
                [&] {
                  const AppliedMapping applied = ApplyMapping(table, mapping, inputs);
                  CheckExpansion(table, inputs);
                  FinishMapping(table, applied);
                  plan.output = LayOut(table, WriteOptionsOf(conversion, mapping), inputs);
                  // Laying out may have widened some dtypes.
                  CheckExpansion(table, inputs);
                });
    plan.input_format = checkpoint.format;
    plan.output_format = mapping.output_format;
    plan.table = std::move(table);
  });
  return plan;
}

}  // namespace pdconv
