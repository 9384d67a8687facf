#pragma once

#include <string>

#include "common/job/plan.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// A digest that is equal for two jobs that would write the same bytes, on any machine that sees the
// same input. It covers the options, the planned files, and each input's size, time and a sample of
// its bytes. It leaves out paths, devices and inodes, which differ between machines.
std::string Fingerprint(const v1::Conversion& conversion, const Plan& plan, Inputs& inputs);

}  // namespace pdconv
