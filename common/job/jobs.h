// All that the two programs ask of the executor. Each call blocks its thread until it is done,
// keeps to the runtime's memory budget, and throws only Error, with a message under 256 KiB.
#pragma once

#include <functional>
#include <string>

#include "common/base/cancellation.h"
#include "common/runtime/runtime.h"
#include "common/storage/posix/file_system.h"
#include "pdconv/v1/conversion.pb.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv {

// The callbacks run on the calling thread, and may be empty. One that throws fails the job.
struct JobContext {
  Runtime& runtime;
  FileSystem files;
  Cancellation& cancellation;
  // Called at each new phase, and about ten times a second in between.
  std::function<void(const v1::Progress&)> on_progress;
  // Makes a conversion resumable: a later one with the same key (letters, digits and '-') keeps
  // the files that this one finished before it was killed or suspended, if input and plan are
  // unchanged.
  std::string resume_key;
  // Called with the final report just before the output is published. Store it for WasPublished().
  std::function<void(const v1::Report&)> before_publish;
  // Takes no disk beside the output until `on_progress` has heard how much: the total of each
  // DECODING phase, held until the job ends, and that of WRITING. A packed input may be read twice.
  bool announces_disk_use = false;
};

// Receives a listing in order, as one or more messages of about 1 MiB at most.
using ListingSink = std::function<void(const v1::Listing&)>;

void Inspect(const v1::Inspection& inspection, const JobContext& context, const ListingSink& sink);
// Lists what --like takes from the checkpoint at `path`, so that the listing can stand in for it.
void InspectTarget(const std::string& path, const JobContext& context, const ListingSink& sink);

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
