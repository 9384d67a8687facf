// The files on this machine that steer a conversion.
#pragma once

#include <map>
#include <string>

#include "pdconv/v1/conversion.pb.h"

namespace pdconv::client {

// As Recipe::used_files, if the mapping's recipe is a file here. Fails if it cannot be loaded.
std::map<std::string, std::string> FilesUsedByRecipe(const v1::Mapping& mapping);

// Whether a target of --like is a file here that lists tensors, and not weights or their index.
bool IsListingFile(const std::string& path);

}  // namespace pdconv::client
