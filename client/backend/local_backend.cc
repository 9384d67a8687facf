#include "client/backend/local_backend.h"

namespace pdconv::client {

template <typename Work>
auto LocalBackend::Run(const Work& work) {
  Cancellation cancellation;
  const std::stop_callback cancel(stop_, [&] { cancellation.Cancel(); });
  return work(JobContext{.runtime = runtime_, .cancellation = cancellation});
}

template <typename Job>
v1::Report LocalBackend::RunWithProgress(Job job, const v1::Conversion& conversion,
                                         std::string_view outcome) {
  v1::Report report = Run([&](JobContext context) {
    context.on_progress = [&](const v1::Progress& now) { session_.progress.Update(now); };
    return job(conversion, context);
  });
  session_.progress.Finish(outcome, report);
  return report;
}

void LocalBackend::Inspect(const v1::Inspection& inspection, const ListingSink& sink) {
  Run([&](const JobContext& context) { pdconv::Inspect(inspection, context, sink); });
}

void LocalBackend::DryRun(const v1::Conversion& conversion, const ListingSink& sink) {
  Run([&](const JobContext& context) { pdconv::DryRun(conversion, context, sink); });
}

v1::Report LocalBackend::Convert(const v1::Conversion& conversion) {
  return RunWithProgress(pdconv::Convert, conversion, "converted");
}

v1::Report LocalBackend::Verify(const v1::Conversion& conversion) {
  return RunWithProgress(pdconv::Verify, conversion, "compared");
}

}  // namespace pdconv::client
