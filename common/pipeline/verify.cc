#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "common/base/text.h"
#include "common/formats/readers.h"
#include "common/pipeline/job_scope.h"
#include "common/pipeline/plan.h"
#include "common/pipeline/verify_compare.h"

namespace pdconv {
namespace verify {
namespace {

constexpr int kMaxListedDifferences = 1000;
constexpr size_t kMaxListedBytes = 768 * kKiB;

// The output format that gives what a reader found.
std::string OutputFormatOf(const Checkpoint& output) {
  for (const char* format : {"pdparams", "fluid", "v1", "v2-tar"}) {
    if (output.format.starts_with(format)) return format;
  }
  // PaddleNLP's folders are safetensors too. It widens the fewest dtypes, so it suits any other.
  return "safetensors";
}

// Not beside the output, whose folder may be read-only.
std::shared_ptr<Spool> MakeTemporarySpool() {
  const std::string folder = std::filesystem::temp_directory_path();
  std::string path = JoinPath(folder, "pdconv-XXXXXX");
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) FailSystem(errno, "make a scratch file in TMPDIR,", folder);
  unlink(path.c_str());
  return std::make_shared<Spool>(std::move(file), folder);
}

class Verification {
 public:
  Verification(const v1::Conversion& request, const JobContext& context, Inputs& inputs)
      : request_(request), context_(context), inputs_(inputs), progress_(context.on_progress) {}

  v1::Report Run() {
    const auto start = std::chrono::steady_clock::now();
    CheckVerifyRequest(request_, context_.files);
    progress_.Begin(v1::Progress::PLANNING);
    // One grant for both tables: a job that waited for a second could wait for itself.
    memory_ = context_.runtime.RunMetered(context_.cancellation, request_.input(), [&] {
      ReadBoth();
      PairTensors();
    });
    Compare();
    inputs_.CheckUnchanged();
    report_.set_seconds(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return std::move(report_);
  }

 private:
  void ReadBoth() {
    Checkpoint output = ReadCheckpoint(request_.output(), {.everything = true}, inputs_);
    report_.set_file_count(inputs_.opened().size());
    report_.set_output_bytes(inputs_.total_bytes());
    has_shapes_ = output.format != "v1";

    v1::Conversion conversion = request_;
    conversion.clear_emit_map();
    if (conversion.format().empty()) conversion.set_format(OutputFormatOf(output));
    Plan plan = MakeUnmeteredPlan(conversion, inputs_);
    expected_ = std::move(plan.table.entries);
    found_ = std::move(output.table.entries);

    report_.set_input(request_.input());
    report_.set_input_format(plan.input_format);
    report_.set_output(request_.output());
    report_.set_output_format(plan.output_format);
    report_.set_tensor_count(expected_.size());
    report_.set_transposed_count(
        std::ranges::count(expected_, Decision::kTransposed, &Entry::decision));
    report_.mutable_notes()->Add(plan.table.notes.begin(), plan.table.notes.end());
  }

  void PairTensors() {
    boost::unordered_flat_map<std::string_view, const Entry*, std::hash<std::string_view>> unpaired;
    unpaired.reserve(found_.size());
    for (const Entry& entry : found_) unpaired.emplace(entry.name, &entry);
    comparisons_.reserve(expected_.size());
    for (const Entry& entry : expected_) {
      const auto partner = unpaired.find(entry.name);
      if (partner == unpaired.end()) {
        AddDifference(entry.name, "the output lacks it");
        continue;
      }
      Pair(entry, *partner->second);
      unpaired.erase(partner);
    }
    for (const Entry& entry : found_) {
      if (unpaired.contains(entry.name)) AddDifference(entry.name, "only the output has it");
    }
  }

  void Pair(const Entry& expected, const Entry& found) {
    const Tensor& want = expected.tensor;
    const Tensor& have = found.tensor;
    if (!found.problem.empty()) return AddDifference(expected.name, found.problem);
    // A v2 tar stores a scalar as it does a row of one.
    const bool by_count = !has_shapes_ || (want.rank() == 0 && report_.output_format() == "v2-tar");
    if (by_count ? have.element_count() != want.element_count() : have.shape() != want.shape()) {
      return AddDifference(expected.name,
                           fmt::format("its shape is {}, not {}", FormatShape(have.shape()),
                                       FormatShape(want.shape())));
    }
    if (have.dtype() != want.dtype()) {
      return AddDifference(expected.name, fmt::format("its dtype is {}, not {}", Name(have.dtype()),
                                                      Name(want.dtype())));
    }
    comparisons_.push_back({&want, &have});
    names_.emplace_back(expected.name);
    payloads_.Add(want);
    payloads_.Add(have);
  }

  void Compare() {
    const std::shared_ptr<Engine> engine = context_.runtime.AcquireEngine();
    TaskGroup decoding(*engine, context_.cancellation, [&] { progress_.Report(); });
    payloads_.Decode(decoding, inputs_, MakeTemporarySpool, progress_);
    CompareElements(comparisons_, payloads_, *engine, context_.cancellation, progress_);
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
  ProgressCounter progress_;
  // Before what it accounts for, so that it is released last.
  Runtime::PlanMemory memory_;
  std::vector<Entry> expected_;
  std::vector<Entry> found_;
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
