#include <algorithm>
#include <chrono>
#include <format>

#include "common/base/text.h"
#include "common/job/fingerprint.h"
#include "common/job/job_scope.h"
#include "common/job/listing.h"
#include "common/job/map_file.h"
#include "common/job/parts.h"
#include "common/job/plan.h"
#include "common/storage/publishing/staging.h"
#include "common/stream/progress.h"
#include "common/stream/stream.h"

namespace pdconv {
namespace {

// To retain its finished files, a resumable job has to wait for all its writes and then sync
// several times. So it retains them in batches, which double in size.
constexpr uint64_t kFirstRetainedBatchBytes = 16 * kMiB;
constexpr uint64_t kLargestRetainedBatchBytes = kGiB;

using Files = std::vector<const OutputFile*>;

uint64_t TotalBytes(const Files& files) {
  uint64_t bytes = 0;
  for (const OutputFile* file : files) bytes += file->size();
  return bytes;
}

void AddTensors(const Files& files, Payloads& payloads) {
  for (const OutputFile* file : files) {
    for (const Segment& segment : file->segments) payloads.Add(segment.tensor, segment.name);
  }
}

bool MaySkip(const v1::Conversion& request) { return request.skip_done() || request.has_part(); }

// One conversion, from its plan to its published output.
class Conversion {
 public:
  Conversion(const v1::Conversion& request, const JobContext& context, Inputs& inputs)
      : request_(request), context_(context), inputs_(inputs), progress_(context.on_progress) {
    progress_.Begin(v1::Progress::PLANNING);
    plan_ = MakePlan(request, context, inputs);
    if (request.has_part() && !plan_.output.is_folder) {
      Fail(ErrorKind::kUsage, "--part splits a folder of shards; add --max-shard-size");
    }
    destination_.emplace(inputs.files(), request.output());
    destination_->CheckApartFrom(inputs);
    if (!request.emit_map().empty()) map_file_.emplace(request, plan_.emitted_map, inputs);
    fingerprint_ = Fingerprint(request, plan_, inputs);
    AnnounceInputs(context, {&inputs});
  }

  void DryRun(const ListingSink& sink) {
    if (IsDone()) {
      plan_.table.notes.emplace_back("the output is up to date, and would be left as it is");
    } else {
      destination_->CheckReplaceable(plan_.output.is_folder, request_.overwrite());
    }
    inputs_.CheckUnchanged();
    if (map_file_) map_file_->Write();
    SendListing(plan_.table, plan_.output_format, context_, sink);
  }

  v1::Report Run() {
    report_ = ReportOfPlan(plan_, request_);
    // The table is no longer needed, and its memory makes room for the list of payloads.
    plan_.table = {};
    try {
      if (!IsDone()) {
        StageAndPublish();
        return TimedReport();
      }
    } catch (const Error& error) {
      // An identical job may have published the same output meanwhile, which is no failure.
      if (error.kind() == ErrorKind::kCancelled || !IsDone()) throw;
    }
    if (map_file_) map_file_->Write();
    SweepStaging(*destination_, /*parts=*/true);
    report_.set_skipped(true);
    report_.set_output_id(destination_->Id());
    return TimedReport();
  }

 private:
  bool IsDone() const {
    return MaySkip(request_) && destination_->IsCurrent(fingerprint_, plan_.output.files.size());
  }

  std::string RetainKey() const {
    if (request_.has_part()) return kPartsKey;
    return plan_.output.files.size() > 1 ? context_.resume_key : "";
  }

  void StageAndPublish() {
    Staging staging(*destination_, {.is_folder = plan_.output.is_folder,
                                    .overwrite = request_.overwrite(),
                                    .fingerprint = fingerprint_,
                                    .will_be_checked_later = request_.skip_done(),
                                    .retain_key = RetainKey()});
    try {
      WriteFiles(staging);
      if (map_file_) map_file_->Write();
      if (request_.has_part() && !AllPartsAreIn(staging)) return;
      Publish(staging);
    } catch (...) {
      staging.set_leaves_retained_files(request_.has_part() || context_.cancellation.suspended());
      throw;
    }
  }

  // Writes the files that fall to this job, which are all of them unless it is a part.
  void WriteFiles(Staging& staging) {
    Files files = FilesOfPart(plan_.output, request_.has_part() ? request_.part() : WholeJob());
    const uint64_t total = TotalBytes(files);
    report_.set_file_count(files.size());
    report_.set_output_bytes(total);
    std::erase_if(files, [&](const OutputFile* file) { return staging.IsRetained(file->path); });
    // Finding the scratch space takes a pass over all tensors, which a job run alone can skip.
    if (context_.admit) Admit(context_, {total, ScratchBytes(files)});
    uint64_t left = TotalBytes(files);
    staging.Expect(files.size(), left);

    const bool retains = !RetainKey().empty();
    const bool in_batches = retains && !request_.has_part();
    const std::shared_ptr<Executor> executor = context_.runtime.AcquireExecutor();
    Payloads payloads;
    TaskGroup tasks(*executor, context_.cancellation, [&] { progress_.Report(); });
    for (auto next = files.begin(); next != files.end();) {
      const uint64_t batch_bytes = in_batches ? std::clamp(total - left, kFirstRetainedBatchBytes,
                                                           kLargestRetainedBatchBytes)
                                              : UINT64_MAX;
      Files batch;
      uint64_t bytes = 0;
      for (; next != files.end() && bytes < batch_bytes; ++next) {
        bytes += batch.emplace_back(*next)->size();
      }
      AddTensors(batch, payloads);
      payloads.Decode(tasks, inputs_, [&] { return staging.MakeSpool(); }, progress_);
      progress_.Begin(v1::Progress::WRITING, total - left, total);
      StreamFiles(batch, staging, payloads, tasks, progress_.done());
      left -= bytes;
      if (retains) Retain(batch, staging);
    }
    progress_.Begin(v1::Progress::PUBLISHING, total, total);
  }

  uint64_t ScratchBytes(const Files& files) const {
    Payloads payloads;
    AddTensors(files, payloads);
    return payloads.DecodedBytes(inputs_);
  }

  void Retain(const Files& files, Staging& staging) const {
    inputs_.CheckUnchanged();
    std::vector<std::string> paths;
    for (const OutputFile* file : files) paths.push_back(file->path);
    staging.Retain(paths);
  }

  bool AllPartsAreIn(Staging& staging) {
    staging.TakeTurn();
    if (IsDone()) {
      staging.set_leaves_retained_files(false);
      report_.set_output_id(destination_->Id());
      return false;
    }
    const auto missing = std::ranges::count_if(
        plan_.output.files, [&](const OutputFile& file) { return !staging.IsRetained(file.path); });
    if (missing == 0) return true;
    report_.add_notes(
        std::format("part {}/{} is done; the output appears when the other parts have "
                    "written the remaining {}",
                    request_.part().index(), request_.part().count(), Count(missing, "file")));
    return false;
  }

  void Publish(Staging& staging) {
    staging.Publish([&](const std::string& id) {
      inputs_.CheckUnchanged();
      destination_->CheckApartFrom(inputs_);
      report_.set_output_id(id);
      if (context_.before_publish) context_.before_publish(TimedReport());
      context_.cancellation.Commit();
    });
  }

  const v1::Report& TimedReport() {
    report_.set_seconds(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
    return report_;
  }

  static v1::Part WholeJob() {
    v1::Part whole;
    whole.set_count(1);
    return whole;
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const v1::Conversion& request_;
  const JobContext& context_;
  Inputs& inputs_;
  ProgressCounter progress_;
  Plan plan_;
  std::optional<Destination> destination_;
  std::optional<MapFile> map_file_;
  std::string fingerprint_;
  v1::Report report_;
};

Destination DestinationOf(const v1::Conversion& conversion, const FileSystem& files) {
  return {files.At(conversion.working_directory()), conversion.output()};
}

// Where a reader that has to unpack its input just to list it may store the result. Null if the
// result is not to be stored.
std::shared_ptr<Spool> MakePlanningSpool(const v1::Conversion& conversion,
                                         const JobContext& context) {
  if (context.needs_admission_for_disk) return nullptr;
  const Destination destination = DestinationOf(conversion, context.files);
  // A job that may find its output up to date will probably read no data at all.
  if (MaySkip(conversion) && !destination.Id().empty()) return nullptr;
  return destination.TryMakeSpool();
}

}  // namespace

void DryRun(const v1::Conversion& conversion, const JobContext& context, const ListingSink& sink) {
  RunJob(context, conversion.working_directory(),
         [&](Inputs& inputs) { Conversion(conversion, context, inputs).DryRun(sink); });
}

v1::Report Convert(const v1::Conversion& conversion, const JobContext& context) {
  v1::Report report;
  RunJob(context, conversion.working_directory(), [&](Inputs& inputs) {
    inputs.set_spool_maker([&] { return MakePlanningSpool(conversion, context); });
    report = Conversion(conversion, context, inputs).Run();
  });
  return report;
}

bool WasPublished(const v1::Conversion& conversion, const v1::Report& report,
                  const FileSystem& files) {
  const Destination destination = DestinationOf(conversion, files);
  if (report.output_id().empty() || destination.Id() != report.output_id()) return false;
  // The crash may have come after the rename, but before the sync that makes it durable.
  destination.MakeParent().Sync();
  return true;
}

void RemoveAbandonedStaging(const v1::Conversion& conversion, const FileSystem& files) {
  SweepStaging(DestinationOf(conversion, files), /*parts=*/false);
}

}  // namespace pdconv
