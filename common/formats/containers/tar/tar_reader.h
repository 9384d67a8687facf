#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/bytes/source.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

struct TarMember {
  std::string name;
  SourcePtr bytes;
};

// Whether a file that starts with `head` is an uncompressed tar.
bool IsTar(std::string_view head);

// Returns the regular files of a ustar, GNU or pax archive, in order. Refuses one that is cut
// short.
std::vector<TarMember> ReadTar(const SourcePtr& archive);

inline constexpr uint64_t kSmallTarMember = 2048;

// Does the same for a gzipped archive, which it has to inflate once to find the members. Returns no
// members if the content is not a tar. Members of up to kSmallTarMember bytes are held in memory.
// The others are read from the spool of `inputs` or, if there is none, from one EncodedSource,
// which `label` names in errors.
std::vector<TarMember> ReadGzippedTar(const SourcePtr& archive, const std::string& label,
                                      const Inputs& inputs);

}  // namespace pdconv
