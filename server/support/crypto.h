#pragma once

#include <string>
#include <string_view>

namespace pdconv::server {

// Returns the 32 bytes of the digest.
std::string Sha256(std::string_view bytes);

// Compares the two in a time that does not reveal where they differ.
bool SameSecret(std::string_view left, std::string_view right);

}  // namespace pdconv::server
