#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/storage/posix/file_system.h"
#include "common/storage/posix/store.h"

namespace pdconv {

// A regular file as a source. It stays open if the process has descriptors to spare. Otherwise it
// is opened again whenever it is read, and the read fails with kRetry if the path then leads to a
// different or changed file.
class InputFile final : public OpenedFile {
 public:
  InputFile(FileSystem files, std::string path);
  ~InputFile() override;

  const std::string& path() const override { return path_; }
  const FileStatus& status() const override { return status_; }
  void CheckUnchanged() const override;

  uint64_t size() const override { return status_.size; }
  void Read(uint64_t offset, std::span<std::byte> out) const override;
  bool VisitMapped(uint64_t offset, uint64_t length, const Visitor& visit) const override;
  void Prefetch(uint64_t offset, uint64_t length) const override;

 private:
  std::shared_ptr<const Descriptor> Reopen() const;

  FileSystem files_;
  std::string path_;
  FileStatus status_;
  Descriptor held_;
  bool mappable_ = false;
};

// Fails with kInvalid unless `status`, which is that of `path`, is a regular file's.
void CheckIsRegularFile(const FileStatus& status, std::string_view path);

}  // namespace pdconv
