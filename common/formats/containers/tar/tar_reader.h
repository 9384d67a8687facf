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

// The regular files of a ustar, GNU or pax archive, in order. Refuses one that is cut short.
std::vector<TarMember> ReadTar(const SourcePtr& archive);

inline constexpr uint64_t kSmallTarMember = 2048;

// The same for a gzipped archive, which this inflates once to find them; none if it is no tar.
// Members of up to kSmallTarMember bytes are kept in memory. The rest lie in the inputs' spool or,
// with none, in one EncodedSource, which `label` names in errors.
std::vector<TarMember> ReadGzippedTar(const SourcePtr& archive, const std::string& label,
                                      const Inputs& inputs);

}  // namespace pdconv
