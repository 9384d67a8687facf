#include "client/backend/backend.h"
#include "client/commands/commands.h"
#include "client/terminal/listing.h"

namespace pdconv::client {

int RunInspect(Session& session) {
  const Options& options = session.options;
  v1::Inspection inspection;
  inspection.set_input(options.conversion.input());
  inspection.set_select(options.conversion.mapping().select());
  const auto backend = OpenBackend(session, session.signals.any);
  PrintListing([&](const ListingSink& sink) { backend->Inspect(inspection, sink); },
               ListingKind::kCheckpoint, options.json);
  return 0;
}

}  // namespace pdconv::client
