#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <format>

#include "common/base/text.h"
#include "common/formats/readers.h"
#include "common/formats/writers.h"
#include "common/job/job_scope.h"
#include "common/job/plan.h"
#include "common/job/verify/compare.h"
#include "common/storage/inputs/settings_file.h"
#include "common/storage/posix/spool_file.h"

namespace pdconv {
namespace verify {
namespace {

constexpr int kMaxListedDifferences = 1000;
constexpr size_t kMaxListedBytes = 768 * kKiB;

// Only this much of each entry is held, so that both tables fit in the memory of one plan.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

std::vector<NamedTensor> TakeTensors(std::vector<Entry> entries) {
  std::vector<NamedTensor> tensors;
  tensors.reserve(entries.size());
  for (Entry& entry : entries) tensors.push_back({std::move(entry.name), std::move(entry.tensor)});
  return tensors;
}

// The output format that writes what is at `path`.
std::string FormatByContent(const std::string& path, Inputs& inputs) {
  const std::string found = ReadCheckpoint(path, {.everything = true}, inputs).format;
  return std::string(OutputFormatReadAs(found, HasSettings(path, kModelConfig, inputs)));
}

// The scratch file is not put beside the output, whose folder may be read-only.
std::shared_ptr<Spool> MakeTemporarySpool() {
  const std::string folder = std::filesystem::temp_directory_path();
  std::string path = JoinPath(folder, "pdconv-XXXXXX");
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) FailSystem(errno, "make a scratch file in TMPDIR,", folder);
  unlink(path.c_str());
  return std::make_shared<SpoolFile>(std::move(file), folder);
}

class Verification {
 public:
  Verification(const v1::Conversion& request, const JobContext& context, Inputs& inputs)
      : request_(request),
        context_(context),
        inputs_(inputs),
        output_files_(MakeInputs(context, request.working_directory())),
        progress_(context.on_progress) {}

  v1::Report Run() {
    const auto start = std::chrono::steady_clock::now();
    CheckVerifyRequest(request_, context_.files);
    progress_.Begin(v1::Progress::PLANNING);
    // Both tables are made under one grant of memory. If the job held one and waited for a second,
    // it could be waiting for itself.
    memory_ = context_.runtime.RunMetered(context_.cancellation, request_.input(), [&] {
      ForgetEarlierAttempt();
      PlanExpected();
      ReadOutput();
      PairTensors();
    });
    AnnounceInputs(context_, {&inputs_, &output_files_});
    Compare();
    inputs_.CheckUnchanged();
    output_files_.CheckUnchanged();
    report_.set_seconds(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return std::move(report_);
  }

 private:
  void ForgetEarlierAttempt() {
    payloads_ = {};
    names_.clear();
    comparisons_.clear();
    expected_.clear();
    found_.clear();
    listed_bytes_ = 0;
  }

  void PlanExpected() {
    v1::Conversion conversion = request_;
    conversion.clear_emit_map();
    if (conversion.format().empty()) {
      // Reading the output twice takes less memory than holding it while the plan is made.
      conversion.set_format(FormatByContent(request_.output(), output_files_));
    }
    Plan plan = MakePlanWithinMeter(conversion, inputs_);
    plan.output = {};
    report_ = ReportOfPlan(plan, request_);
    expected_ = TakeTensors(std::move(plan.table.entries));
  }

  void ReadOutput() {
    Checkpoint output = ReadCheckpoint(request_.output(), {.everything = true}, output_files_);
    report_.set_file_count(output_files_.opened().size());
    report_.set_output_bytes(output_files_.total_bytes());
    has_shapes_ = TraitsOfFormat(output.format).stores_shapes;
    found_ = TakeTensors(std::move(output.table.entries));
  }

  void PairTensors() {
    boost::unordered_flat_map<std::string_view, const NamedTensor*, std::hash<std::string_view>>
        unpaired;
    unpaired.reserve(found_.size());
    for (const NamedTensor& entry : found_) unpaired.emplace(entry.name, &entry);
    comparisons_.reserve(expected_.size());
    for (const NamedTensor& entry : expected_) {
      const auto partner = unpaired.find(entry.name);
      if (partner == unpaired.end()) {
        AddDifference(entry.name, "the output lacks it");
        continue;
      }
      Pair(entry, *partner->second);
      unpaired.erase(partner);
    }
    for (const NamedTensor& entry : found_) {
      if (unpaired.contains(entry.name)) AddDifference(entry.name, "only the output has it");
    }
  }

  void Pair(const NamedTensor& expected, const NamedTensor& found) {
    const Tensor& want = expected.tensor;
    const Tensor& have = found.tensor;
    if (have.element_count() != 0 && have.pieces().empty()) {
      return AddDifference(expected.name, "its values cannot be read; 'pdconv inspect' says why");
    }
    const bool by_count = !has_shapes_ || (want.rank() == 0 &&
                                           !TraitsOfFormat(report_.output_format()).stores_scalars);
    if (by_count ? have.element_count() != want.element_count() : have.shape() != want.shape()) {
      return AddDifference(expected.name,
                           std::format("its shape is {}, not {}", FormatShape(have.shape()),
                                       FormatShape(want.shape())));
    }
    if (have.dtype() != want.dtype()) {
      return AddDifference(expected.name, std::format("its dtype is {}, not {}", Name(have.dtype()),
                                                      Name(want.dtype())));
    }
    comparisons_.push_back({&want, &have});
    names_.emplace_back(expected.name);
    payloads_.Add(want, expected.name);
    payloads_.Add(have, expected.name);
  }

  void Compare() {
    JobCost cost{.scratch_bytes = payloads_.DecodedBytes(inputs_)};
    for (const Comparison& each : comparisons_) cost.moved_bytes += each.found->byte_count();
    Admit(context_, cost);
    const std::shared_ptr<Executor> executor = context_.runtime.AcquireExecutor();
    TaskGroup decoding(*executor, context_.cancellation, [&] { progress_.Report(); });
    payloads_.Decode(decoding, inputs_, MakeTemporarySpool, progress_);
    CompareElements(comparisons_, payloads_, *executor, context_.cancellation, progress_);
    for (size_t i = 0; i < comparisons_.size(); ++i) {
      if (comparisons_[i].differs()) AddDifference(names_[i], comparisons_[i].Describe());
    }
  }

  void AddDifference(std::string_view tensor, const std::string& description) {
    report_.set_difference_count(report_.difference_count() + 1);
    listed_bytes_ += tensor.size() + description.size();
    if (report_.differences_size() == kMaxListedDifferences || listed_bytes_ > kMaxListedBytes) {
      return;
    }
    v1::Difference& difference = *report_.add_differences();
    difference.set_tensor(std::string(tensor));
    difference.set_description(description);
  }

  const v1::Conversion& request_;
  const JobContext& context_;
  Inputs& inputs_;
  Inputs output_files_;
  ProgressCounter progress_;
  // This comes before the members that it accounts for, so that it is released after them.
  Runtime::PlanMemory memory_;
  std::vector<NamedTensor> expected_;
  std::vector<NamedTensor> found_;
  bool has_shapes_ = true;
  std::vector<Comparison> comparisons_;
  std::vector<std::string_view> names_;
  Payloads payloads_;
  size_t listed_bytes_ = 0;
  v1::Report report_;
};

}  // namespace
}  // namespace verify

v1::Report Verify(const v1::Conversion& conversion, const JobContext& context) {
  v1::Report report;
  RunJob(context, conversion.working_directory(),
         [&](Inputs& inputs) { report = verify::Verification(conversion, context, inputs).Run(); });
  return report;
}

}  // namespace pdconv
