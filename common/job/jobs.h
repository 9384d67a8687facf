// The jobs that the two programs ask of the engine. Each call blocks its thread until it is done,
// keeps to the runtime's memory budget, and throws only Error, with a message under 256 KiB.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/cancellation.h"
#include "common/runtime/runtime.h"
#include "common/storage/posix/file_system.h"
#include "pdconv/v1/conversion.pb.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv {

// What a planned job is going to take.
struct JobCost {
  // The size of the output that it writes, or of the tensors that it compares.
  uint64_t moved_bytes = 0;
  // The disk space for unpacking compressed input, which is freed when the job ends.
  uint64_t scratch_bytes = 0;
};

// What a program gives a job. The callbacks may be empty. They run on the calling thread, and one
// that throws fails the job.
struct JobContext {
  Runtime& runtime;
  FileSystem files;
  Cancellation& cancellation;
  // Called once the job has read all the headers that it needs, with the path of every file that it
  // has opened. It opens no others later. Every kind of job calls it, before it writes any output.
  std::function<void(const std::vector<std::string>&)> on_inputs_known;
  // The admission step. It is called once, when the plan is complete and before any tensor is
  // read. It can refuse the job by throwing, or put it off by suspending it. A job with nothing to
  // move, such as a dry run, does not call it.
  std::function<void(const JobCost&)> admit;
  // If this is set, the job writes no scratch file beside the output until it is admitted. An input
  // that has to be unpacked just to be listed is then unpacked twice.
  bool needs_admission_for_disk = false;
  // Called at each new phase, and about ten times a second in between.
  std::function<void(const v1::Progress&)> on_progress;
  // Makes a conversion resumable. If it is killed or suspended, a later one with the same key,
  // input and plan takes over the files that it finished. The key has only letters, digits and '-'.
  std::string resume_key;
  // Called with the final report just before the output is published. Store it for WasPublished().
  std::function<void(const v1::Report&)> before_publish;
};

// Receives a listing in order, as one or more messages of about 1 MiB at most.
using ListingSink = std::function<void(const v1::Listing&)>;

void Inspect(const v1::Inspection& inspection, const JobContext& context, const ListingSink& sink);

// Makes every check that needs no tensor data, lists the plan, and writes nothing but `emit_map`.
void DryRun(const v1::Conversion& conversion, const JobContext& context, const ListingSink& sink);

// On any failure, cancelling included, an earlier output is untouched.
v1::Report Convert(const v1::Conversion& conversion, const JobContext& context);

// Compares every element of the output with what converting would give, by code that shares no
// kernel with Convert(). Differences are in the report, which stays under 1 MiB. With no `format`,
// the output's content tells it.
v1::Report Verify(const v1::Conversion& conversion, const JobContext& context);

// The built-in recipes, without their text.
v1::ListRecipesResponse ListRecipes();
// Fails with kUsage on an unknown name.
v1::Recipe GetRecipe(const std::string& name);

// The checks on a request that read no checkpoint: its options, and whether its paths are in reach.
void CheckRequest(const v1::Conversion& conversion, const FileSystem& files);
// The same for Verify(), which only reads the output.
void CheckVerifyRequest(const v1::Conversion& conversion, const FileSystem& files);

// After a crash: whether the output is the one that `report`, from before_publish, describes.
bool WasPublished(const v1::Conversion& conversion, const v1::Report& report,
                  const FileSystem& files);

// Removes what killed or suspended runs left beside the output, if no live process holds it.
void RemoveAbandonedStaging(const v1::Conversion& conversion, const FileSystem& files);

}  // namespace pdconv
