#pragma once

#include "client/backend/backend.h"
#include "client/remote/daemon.h"

namespace pdconv::client {

// The backend that has a daemon do the work.
class RemoteBackend final : public Backend {
 public:
  RemoteBackend(Session& session, const std::stop_token& stop)
      : session_(session), daemon_(session, stop) {}

  void Inspect(const v1::Inspection& inspection, const ListingSink& sink) override;
  void DryRun(const v1::Conversion& conversion, const ListingSink& sink) override;
  v1::Report Convert(const v1::Conversion& conversion) override;
  v1::Report Verify(const v1::Conversion& conversion) override;
  v1::ListRecipesResponse ListRecipes() override { return daemon_.ListRecipes(); }
  v1::Recipe GetRecipe(const std::string& name) override { return daemon_.GetRecipe(name); }

  // Returns once the daemon has accepted the job.
  v1::Job Detach(const v1::Conversion& conversion);

 private:
  v1::Job Submit(v1::SubmitJobRequest request);
  // Submits a job and waits for its end. A signal cancels the job.
  v1::Job Run(const v1::SubmitJobRequest& request);

  Session& session_;
  Daemon daemon_;
};

}  // namespace pdconv::client
