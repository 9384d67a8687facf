#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "client/session/session.h"
#include "common/job/jobs.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv::client {

// Does the work, in this process or on a daemon. Either way the results, errors and progress are
// the same, so no command needs to know which.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual void Inspect(const v1::Inspection& inspection, const ListingSink& sink) = 0;
  virtual void DryRun(const v1::Conversion& conversion, const ListingSink& sink) = 0;
  virtual v1::Report Convert(const v1::Conversion& conversion) = 0;
  virtual v1::Report Verify(const v1::Conversion& conversion) = 0;

  // Lists the names and purposes of the built-in recipes.
  virtual v1::ListRecipesResponse ListRecipes() = 0;
  // Fails with kUsage on an unknown name.
  virtual v1::Recipe GetRecipe(const std::string& name) = 0;
};

// Returns the daemon's backend if a daemon is named, and otherwise the local one. Once `stop` is
// stopped, work is cancelled. `session` must outlive the result.
std::unique_ptr<Backend> OpenBackend(Session& session, const std::stop_token& stop);

}  // namespace pdconv::client
