// Preloaded into pdconv, so that one machine can time the paths that others take.
// PDCONV_BENCH_CONDITION names no-direct-writes or network-volume.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string_view>

namespace {

bool Holds(std::string_view condition) {
  const char* chosen = std::getenv("PDCONV_BENCH_CONDITION");
  return chosen != nullptr && condition == chosen;
}

}  // namespace

extern "C" int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  const long argument = va_arg(rest, long);
  va_end(rest);
  if (command == F_SETFL && (argument & O_DIRECT) != 0 && Holds("no-direct-writes")) {
    errno = EINVAL;
    return -1;
  }
  return reinterpret_cast<decltype(&fcntl)>(dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
}

extern "C" int fstatfs(int file, struct statfs* status) noexcept {
  const int result =
      reinterpret_cast<decltype(&fstatfs)>(dlsym(RTLD_NEXT, "fstatfs"))(file, status);
  if (Holds("network-volume")) status->f_type = NFS_SUPER_MAGIC;
  return result;
}
