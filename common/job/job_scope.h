#pragma once

#include <functional>

#include "common/job/jobs.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// Runs a job's `work` with its inputs, and makes whatever it throws an Error as jobs.h promises.
// Input that looks damaged because it changed meanwhile is reported as changed.
void RunJob(const JobContext& context, std::string_view working_directory,
            const std::function<void(Inputs&)>& work);

// Asks the program whether the planned job may go on, and throws if it may not.
void Admit(const JobContext& context, const JobCost& cost);

}  // namespace pdconv
