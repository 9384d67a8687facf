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
  // This reserves the memory that the other members use. It is declared first, so that it is
  // released after them.
  Runtime::PlanMemory memory;
  std::string input_format;
  std::string output_format;
  // The output's tensors, each with its sources and the steps that changed it.
  Table table;
  Output output;
  // What --emit-map is to write, if it was asked for.
  std::string emitted_map;
  // The files that the recipe uses: the name that it gives each, and the path that was read.
  std::map<std::string, std::string> used_recipes;
};

// Reads the headers of the input, maps its table and lays the output out, all within the memory
// budget. It does not look at the destination.
Plan MakePlan(const v1::Conversion& conversion, const JobContext& context, Inputs& inputs);

// Does the same for a caller that has checked the request's paths and is already in RunMetered().
Plan MakePlanWithinMeter(const v1::Conversion& conversion, Inputs& inputs);

// Returns a report with the fields that are known before any tensor is written.
v1::Report ReportOfPlan(const Plan& plan, const v1::Conversion& conversion);

}  // namespace pdconv
