// Turns the text of a flag into part of a request. Each fails with kUsage.
#pragma once

#include <string>

#include "pdconv/v1/conversion.pb.h"

namespace pdconv::client {

// --recipe NAME|FILE
void SetRecipe(v1::Mapping& mapping, const std::string& text);
// --set NAME=VALUE
void SetVariable(v1::Mapping& mapping, const std::string& text);
// --part I/N
v1::Part ParsePart(const std::string& text);

}  // namespace pdconv::client
