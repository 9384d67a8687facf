#pragma once

#include <map>
#include <string>

#include "common/job/jobs.h"
#include "common/storage/inputs/inputs.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv {

// Everything about a conversion that can be known without moving a tensor.
struct Plan {
  // First, so that it is released last.
  Runtime::PlanMemory memory;
  std::string input_format;
  std::string output_format;
  // The output's tensors, with their histories.
  Table table;
  Output output;
  // What --emit-map is to write, if it was asked for.
  std::string emitted_map;
  // As Recipe::used_files.
  std::map<std::string, std::string> used_recipes;
};

// Opens, maps and lays out, within the memory budget. Does not look at the destination.
Plan MakePlan(const v1::Conversion& conversion, const JobContext& context, Inputs& inputs);

// The same for a caller that has checked the request and is within RunMetered().
Plan MakeUnmeteredPlan(const v1::Conversion& conversion, Inputs& inputs);

// The part of a report that the plan settles.
v1::Report ReportOfPlan(const Plan& plan, const v1::Conversion& conversion);

}  // namespace pdconv
