#include "common/formats/readers.h"
#include "common/job/job_scope.h"
#include "common/job/listing.h"

namespace pdconv {

void Inspect(const v1::Inspection& inspection, const JobContext& context, const ListingSink& sink) {
  const ReadOptions options{.select = inspection.select(),
                            .everything = inspection.select().empty()};
  RunJob(context, inspection.working_directory(), [&](Inputs& inputs) {
    Runtime::PlanMemory memory;
    Checkpoint checkpoint;
    memory = context.runtime.RunMetered(context.cancellation, inspection.input(), [&] {
      checkpoint = ReadCheckpoint(inspection.input(), options, inputs);
    });
    inputs.CheckUnchanged();
    AnnounceInputs(context, {&inputs});
    SendListing(checkpoint.table, checkpoint.format, context, sink);
  });
}

}  // namespace pdconv
