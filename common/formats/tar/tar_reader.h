#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/io/source.h"

namespace pdconv {

struct TarMember {
  std::string name;
  SourcePtr bytes;
};

// Whether a file that starts with `head` is an uncompressed tar.
bool IsTar(std::string_view head);

// The regular files of a ustar, GNU or pax archive, in order. Refuses one that is cut short.
std::vector<TarMember> ReadTar(const SourcePtr& archive);

}  // namespace pdconv
