#pragma once

#include <memory>
#include <string>

#include "common/storage/bytes/source.h"
#include "common/storage/posix/file_system.h"

namespace pdconv {

// A regular file as a source. Files stay open while descriptors are plentiful; the rest are opened
// again when read, and fail with kRetry if they are then another file.
class InputFile final : public Source {
 public:
  InputFile(FileSystem files, std::string path);
  ~InputFile() override;

  const std::string& path() const { return path_; }
  // As it was when opened.
  const FileStatus& status() const { return status_; }
  void CheckUnchanged() const;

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

}  // namespace pdconv
