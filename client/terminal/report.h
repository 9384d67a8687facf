#pragma once

#include <string>

#include "pdconv/v1/conversion.pb.h"

namespace pdconv::client {

// What a conversion did. The text leaves out the time, so the same job always prints the same.
void PrintConversion(const v1::Report& report, bool json);

// What a verification found. Returns the exit code: 1 if anything differs.
int PrintVerification(const v1::Report& report, bool json);

void SayNotes(const google::protobuf::RepeatedPtrField<std::string>& notes);

}  // namespace pdconv::client
