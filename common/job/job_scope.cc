#include "common/job/job_scope.h"

#include "common/base/text.h"
#include "common/runtime/allocation_meter.h"

namespace pdconv {
namespace {

constexpr size_t kMaxMessageBytes = 255 * kKiB;

[[noreturn]] void ThrowBounded(const Error& error) {
  std::string_view message = error.what();
  if (message.size() <= kMaxMessageBytes) throw error;
  message = message.substr(0, kMaxMessageBytes);
  for (int cut = 0; cut < 3 && !IsUtf8(message); ++cut) message.remove_suffix(1);
  Fail(error.kind(), "{}...", message);
}

}  // namespace

Inputs MakeInputs(const JobContext& context, std::string_view working_directory) {
  return Inputs(context.files.At(working_directory), &context.cancellation,
                AllocationMeter::WaitForHeadroom);
}

void RunJob(const JobContext& context, std::string_view working_directory,
            const std::function<void(Inputs&)>& work) {
  Inputs inputs = MakeInputs(context, working_directory);
  try {
    work(inputs);
  } catch (...) {
    const Error error = ToError(std::current_exception());
    if (error.kind() == ErrorKind::kInvalid) inputs.CheckUnchanged();
    ThrowBounded(error);
  }
}

void AnnounceInputs(const JobContext& context, std::initializer_list<const Inputs*> all_inputs) {
  if (!context.on_inputs_known) return;
  std::vector<std::string> paths;
  for (const Inputs* inputs : all_inputs) {
    for (const Inputs::Opened& file : inputs->opened()) paths.emplace_back(file.path);
  }
  context.on_inputs_known(paths);
}

void Admit(const JobContext& context, const JobCost& cost) {
  if (context.admit) context.admit(cost);
  context.cancellation.Check();
}

}  // namespace pdconv
