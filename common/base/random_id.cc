#include "common/base/random_id.h"

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <format>

#include "common/base/error.h"

namespace pdconv {

std::string RandomId() {
  uint64_t number = 0;
  if (getentropy(&number, sizeof number) != 0) FailSystem(errno, "read", "random bytes");
  return std::format("{:016x}", number);
}

}  // namespace pdconv
