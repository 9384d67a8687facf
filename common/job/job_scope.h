#pragma once

#include <functional>
#include <initializer_list>

#include "common/job/jobs.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// A set of inputs whose readers stop when the job is cancelled, and wait when memory is short.
Inputs MakeInputs(const JobContext& context, std::string_view working_directory);

// Runs a job's `work` with its inputs, and turns whatever it throws into an Error, as jobs.h
// promises. An input that looks damaged because it changed meanwhile is reported as changed.
void RunJob(const JobContext& context, std::string_view working_directory,
            const std::function<void(Inputs&)>& work);

// Tells the program which files the job has opened.
void AnnounceInputs(const JobContext& context, std::initializer_list<const Inputs*> all_inputs);

// Asks the program whether the planned job may go on, and throws if it may not.
void Admit(const JobContext& context, const JobCost& cost);

}  // namespace pdconv
