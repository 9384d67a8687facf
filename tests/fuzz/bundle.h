// A bundle is several files in one string, so that a fuzzer can change the content and the size of
// any of them.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace pdconv::testing {

using Bundle = std::map<std::string, std::string>;

// Each file follows a line "@@@ NAME". Names that are not plain relative paths are left out.
Bundle ParseBundle(std::string_view bytes);

// Returns a well-formed zip of the files, so that a fuzzer's changes get past the zip's own checks
// and reach the parsers behind them.
std::string ZipOf(const Bundle& files);

}  // namespace pdconv::testing
