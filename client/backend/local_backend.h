#pragma once

#include <utility>

#include "client/backend/backend.h"

namespace pdconv::client {

// Runs the engine in this process.
class LocalBackend final : public Backend {
 public:
  LocalBackend(Session& session, std::stop_token stop)
      : session_(session), stop_(std::move(stop)), runtime_(session.options.runtime) {}

  void Inspect(const v1::Inspection& inspection, const ListingSink& sink) override;
  void DryRun(const v1::Conversion& conversion, const ListingSink& sink) override;
  v1::Report Convert(const v1::Conversion& conversion) override;
  v1::Report Verify(const v1::Conversion& conversion) override;
  v1::ListRecipesResponse ListRecipes() override { return pdconv::ListRecipes(); }
  v1::Recipe GetRecipe(const std::string& name) override { return pdconv::GetRecipe(name); }

 private:
  template <typename Work>
  auto Run(const Work& work);
  template <typename Job>
  v1::Report RunWithProgress(Job job, const v1::Conversion& conversion, std::string_view outcome);

  Session& session_;
  std::stop_token stop_;
  Runtime runtime_;
};

}  // namespace pdconv::client
