#include "common/formats/readers.h"
#include "common/job/job_scope.h"
#include "common/job/listing.h"

namespace pdconv {
namespace {

void ListCheckpoint(const v1::Inspection& inspection, bool everything, const JobContext& context,
                    const ListingSink& sink) {
  RunJob(context, inspection.working_directory(), [&](Inputs& inputs) {
    Runtime::PlanMemory memory;
    Checkpoint checkpoint;
    memory = context.runtime.RunMetered(context.cancellation, inspection.input(), [&] {
      checkpoint = ReadCheckpoint(
          inspection.input(), {.select = inspection.select(), .everything = everything}, inputs);
    });
    inputs.CheckUnchanged();
    SendListing(checkpoint.table, checkpoint.format, context, sink);
  });
}

}  // namespace

void Inspect(const v1::Inspection& inspection, const JobContext& context, const ListingSink& sink) {
  ListCheckpoint(inspection, /*everything=*/inspection.select().empty(), context, sink);
}

void InspectTarget(const std::string& path, const JobContext& context, const ListingSink& sink) {
  v1::Inspection inspection;
  inspection.set_input(path);
  WithContext([] { return "--like"; },
              [&] { ListCheckpoint(inspection, /*everything=*/false, context, sink); });
}

}  // namespace pdconv
