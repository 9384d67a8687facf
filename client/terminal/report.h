#pragma once

#include <string>

#include "pdconv/v1/conversion.pb.h"

namespace pdconv::client {

// Prints what a conversion did. The text form leaves out the time taken, so that the same job
// always prints the same text.
void PrintConversion(const v1::Report& report, bool json);

// Prints what a verification found, and returns the exit code, which is 1 if anything differs.
int PrintVerification(const v1::Report& report, bool json);

void SayNotes(const google::protobuf::RepeatedPtrField<std::string>& notes);

}  // namespace pdconv::client
