// Preloaded into the real pdconvd. A file named "fault" says what goes wrong in and below its
// folder, for as long as it is there:
//
//   slow              each write takes a tenth of a second
//   throw             a write throws, on whichever thread makes it
//   crash             a write kills the process
//   full              a write finds the disk full
//   stuck             a rename into the folder waits
//   die-after-rename  the process is killed just after one
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace {

std::filesystem::path PathOf(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

std::string FaultIn(const std::filesystem::path& folder) {
  std::string fault;
  std::ifstream(folder / "fault") >> fault;
  return fault;
}

// Returns false if the write is to fail.
bool BeforeWrite(int file) {
  std::string fault;
  for (auto path = PathOf(file); fault.empty() && path.has_relative_path();) {
    path = path.parent_path();
    fault = FaultIn(path);
  }
  if (fault == "slow") usleep(100'000);
  if (fault == "throw") throw std::logic_error("an injected fault");
  if (fault == "crash") raise(SIGKILL);
  errno = ENOSPC;
  return fault != "full";
}

template <typename Function>
Function* Real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" {

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return BeforeWrite(file) ? Real<decltype(pwrite)>("pwrite")(file, bytes, size, offset) : -1;
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off_t offset) {
  return pwrite(file, bytes, size, offset);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) noexcept {
  const std::filesystem::path folder = PathOf(to_folder);
  while (FaultIn(folder) == "stuck") usleep(2000);
  const int result =
      Real<decltype(renameat2)>("renameat2")(from_folder, from, to_folder, to, flags);
  if (result == 0 && FaultIn(folder) == "die-after-rename") raise(SIGKILL);
  return result;
}
}
