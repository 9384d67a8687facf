#pragma once

#include <string>
#include <string_view>

namespace pdconv::server {

// The 32 bytes of the digest.
std::string Sha256(std::string_view bytes);

// Takes a time that tells nothing of where the two differ.
bool SameSecret(std::string_view left, std::string_view right);

}  // namespace pdconv::server
