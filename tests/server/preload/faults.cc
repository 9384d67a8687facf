// Preloaded into the real pdconvd. A file named "fault" says what goes wrong in and below its
// folder, for as long as it is there:
//
//   slow              each write takes a tenth of a second
//   throw             a write throws, on whichever thread makes it
//   crash             a write kills the process
//   full              a write finds the disk full
//   stuck             a rename into the folder waits
//   hang              the same, and "fired" appears beside "fault"
//   die-after-rename  the process is killed just after one
//   copy-synced       a sync also copies its file to NAME.synced: what a power cut would leave
//   CALL FIRST LAST   of the calls to open, read, write, sync, close or rename from now on, those
//                     numbered FIRST to LAST fail, and "fired" appears beside "fault"
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>

namespace {

namespace fs = std::filesystem;

fs::path PathOf(int descriptor) {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

std::string FaultIn(const fs::path& folder) {
  std::string fault;
  std::getline(std::ifstream(folder / "fault"), fault);
  return fault;
}

struct Fault {
  fs::path folder;
  std::string text;
};

Fault FaultAbove(int descriptor) {
  for (fs::path path = PathOf(descriptor); path.is_absolute() && path.has_relative_path();
       path = path.parent_path()) {
    if (std::string text = FaultIn(path); !text.empty()) return {path, text};
  }
  return {};
}

// If the call is to fail, this also sets errno.
bool IsToFail(std::string_view call, int descriptor) {
  const Fault fault = FaultAbove(descriptor);
  std::string name;
  int first = 0;
  int last = 0;
  std::istringstream(fault.text) >> name >> first >> last;
  if (name != call) return false;
  static std::mutex mutex;
  static std::string counted_fault;
  static int count = 0;
  const std::lock_guard lock(mutex);
  count = counted_fault == fault.text ? count + 1 : 1;
  counted_fault = fault.text;
  if (count < first || count > last) return false;
  std::ofstream(fault.folder / "fired").flush();
  errno = EIO;
  return true;
}

bool IsWriteToFail(int file) {
  const std::string fault = FaultAbove(file).text;
  if (fault == "slow") usleep(100'000);
  if (fault == "throw") throw std::logic_error("an injected fault");
  if (fault == "crash") raise(SIGKILL);
  errno = ENOSPC;
  return fault == "full" || IsToFail("write", file);
}

template <typename Function>
Function* Real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int SyncWith(const char* call, int file) {
  if (IsToFail("sync", file)) return -1;
  const fs::path path = PathOf(file);
  if (FaultAbove(file).text == "copy-synced" && fs::is_regular_file(path)) {
    // The file is not opened again for the copy, since closing it would drop SQLite's locks on it.
    std::string bytes(fs::file_size(path), '\0');
    Real<decltype(pread)>("pread")(file, bytes.data(), bytes.size(), 0);
    std::ofstream(path.string() + ".copy") << bytes;
    fs::rename(path.string() + ".copy", path.string() + ".synced");
  }
  return Real<int(int)>(call)(file);
}

}  // namespace

extern "C" {

int openat(int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return IsToFail("open", folder) ? -1
                                  : Real<decltype(openat)>("openat")(folder, path, flags, mode);
}

// The C library has no openat2(), so the daemon makes that call through this function.
long syscall(long number, ...) noexcept {
  std::array<long, 6> args{};
  va_list rest;
  va_start(rest, number);
  for (long& arg : args) arg = va_arg(rest, long);
  va_end(rest);
  if (number == SYS_openat2 && IsToFail("open", static_cast<int>(args[0]))) return -1;
  return Real<decltype(syscall)>("syscall")(number, args[0], args[1], args[2], args[3], args[4],
                                            args[5]);
}

ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
  return IsToFail("read", file) ? -1 : Real<decltype(pread)>("pread")(file, bytes, size, offset);
}

ssize_t pread64(int file, void* bytes, size_t size, off_t offset) {
  return pread(file, bytes, size, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return IsWriteToFail(file) ? -1 : Real<decltype(pwrite)>("pwrite")(file, bytes, size, offset);
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off_t offset) {
  return pwrite(file, bytes, size, offset);
}

int fsync(int file) { return SyncWith("fsync", file); }
int fdatasync(int file) { return SyncWith("fdatasync", file); }

int close(int file) {
  const int code = errno;
  const bool fails = IsToFail("close", file);
  if (!fails) errno = code;
  const int result = Real<decltype(close)>("close")(file);
  return fails ? -1 : result;
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) noexcept {
  if (IsToFail("rename", to_folder)) return -1;
  const fs::path folder = PathOf(to_folder);
  if (FaultIn(folder) == "hang") std::ofstream(folder / "fired").flush();
  while (FaultIn(folder) == "stuck" || FaultIn(folder) == "hang") usleep(2000);
  const int result =
      Real<decltype(renameat2)>("renameat2")(from_folder, from, to_folder, to, flags);
  if (result == 0 && FaultIn(folder) == "die-after-rename") raise(SIGKILL);
  return result;
}
}
