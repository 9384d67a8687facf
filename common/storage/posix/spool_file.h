#pragma once

#include <string>
#include <utility>

#include "common/storage/bytes/spool.h"
#include "common/storage/posix/os.h"

namespace pdconv {

// A spool in a file that has no name, so that the file goes away even if the process is killed.
class SpoolFile final : public Spool {
 public:
  // `file` is open for reading and writing. `path` names its folder in errors.
  SpoolFile(Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  void Write(uint64_t offset, std::span<const std::byte> bytes) const override {
    file_.Write(offset, bytes, path_);
  }
  void Read(uint64_t offset, std::span<std::byte> out) const override {
    file_.Read(offset, out, path_);
  }

 private:
  Descriptor file_;
  std::string path_;
};

}  // namespace pdconv
