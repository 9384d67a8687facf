#include "client/backend/backend.h"
#include "client/commands/commands.h"
#include "client/remote/remote_backend.h"
#include "client/terminal/json.h"
#include "client/terminal/listing.h"
#include "client/terminal/output.h"
#include "client/terminal/report.h"
#include "common/base/text.h"

namespace pdconv::client {

int RunConvert(Session& session) {
  const Options& options = session.options;
  // If --detach is given without a daemon, OpenBackend() below refuses it.
  if (options.detach && !options.server.address.empty()) {
    const v1::Job job = RemoteBackend(session, session.signals.any).Detach(options.conversion);
    Print((options.json ? ToJson(job) : Escape(job.id())) + "\n");
    return 0;
  }
  const auto backend = OpenBackend(session, session.signals.any);
  if (options.dry_run) {
    PrintListing([&](const ListingSink& sink) { backend->DryRun(options.conversion, sink); },
                 ListingKind::kPlan, options.json);
  } else {
    PrintConversion(backend->Convert(options.conversion), options.json);
  }
  return 0;
}

}  // namespace pdconv::client
