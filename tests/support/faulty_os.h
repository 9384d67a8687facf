#pragma once

#include <cerrno>
#include <functional>
#include <mutex>
#include <string_view>

#include "common/storage/posix/os.h"

namespace pdconv::testing {

// Replaces the real system calls for as long as it exists, and asks `decide` whether to fail each.
class FaultyOs : public Os {
 public:
  struct Call {
    // "open", "read", "write", "reserve", "truncate", "mark", "sync", "close" or "rename".
    std::string_view name;
    int file = -1;
    unsigned flags = 0;
  };
  // Call::flags has this value for a sync of the whole file system.
  static constexpr unsigned kWholeFileSystem = 1;
  // Returns the errno value to fail with, or 0 to let the call through. It is never called by two
  // threads at once.
  using Decide = std::function<int(const Call&)>;

  explicit FaultyOs(Decide decide) : decide_(std::move(decide)) { Replace(this); }
  ~FaultyOs() override { Replace(nullptr); }

  int Open(int folder, const char* path, int flags, bool beneath) override {
    return Fails({"open"}) ? -1 : Os::Open(folder, path, flags, beneath);
  }
  ssize_t Read(int file, std::span<std::byte> out, uint64_t offset) override {
    return Fails({"read", file}) ? -1 : Os::Read(file, out, offset);
  }
  ssize_t Write(int file, std::span<const std::byte> bytes, uint64_t offset) override {
    return Fails({"write", file}) ? -1 : Os::Write(file, bytes, offset);
  }
  int Reserve(int file, uint64_t size) override {
    return Fails({"reserve", file}) ? -1 : Os::Reserve(file, size);
  }
  int Truncate(int file, uint64_t size) override {
    return Fails({"truncate", file}) ? -1 : Os::Truncate(file, size);
  }
  int SetAttribute(int file, const char* name, std::string_view value) override {
    return Fails({"mark", file}) ? -1 : Os::SetAttribute(file, name, value);
  }
  int Sync(int file) override { return Fails({"sync", file}) ? -1 : Os::Sync(file); }
  int SyncFileSystem(int file) override {
    return Fails({"sync", file, kWholeFileSystem}) ? -1 : Os::SyncFileSystem(file);
  }
  int Close(int file) override {
    const int result = Os::Close(file);
    return Fails({"close"}) ? -1 : result;
  }
  int Rename(int from_folder, const char* from, int to_folder, const char* to,
             unsigned flags) override {
    return Fails({"rename", to_folder, flags})
               ? -1
               : Os::Rename(from_folder, from, to_folder, to, flags);
  }

 private:
  bool Fails(const Call& call) {
    const std::lock_guard lock(mutex_);
    const int code = decide_(call);
    if (code != 0) errno = code;
    return code != 0;
  }

  std::mutex mutex_;
  Decide decide_;
};

// A Decide function that imitates a plain network volume, which has no extended attributes, cannot
// reserve space, and has no renames with flags.
inline int LikeNetworkVolume(const FaultyOs::Call& call) {
  if (call.name == "mark" || call.name == "reserve") return EOPNOTSUPP;
  return call.name == "rename" && call.flags != 0 ? EINVAL : 0;
}

}  // namespace pdconv::testing
