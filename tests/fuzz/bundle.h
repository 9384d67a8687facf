// Several files as one string, so that a fuzzer can change any of them, and their sizes.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace pdconv::testing {

using Bundle = std::map<std::string, std::string>;

// Each file follows a line "@@@ NAME". Names that are not plain relative paths are left out.
Bundle ParseBundle(std::string_view bytes);

// A well-formed zip of the files, so that changes reach the parsers behind the zip's own checks.
std::string ZipOf(const Bundle& files);

}  // namespace pdconv::testing
