#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/bytes/source.h"
#include "common/storage/posix/file_system.h"

namespace pdconv {

// A regular file that a job has opened, on this machine's disk or in a Store.
class OpenedFile : public Source {
 public:
  virtual const std::string& path() const = 0;
  // The file's status at the time when it was opened.
  virtual const FileStatus& status() const = 0;
  // Fails with kRetry if the file was written to since it was opened.
  virtual void CheckUnchanged() const = 0;
};

// Read-only files that are not on this machine's disk, such as those that a client offers to the
// daemon. FileSystem::Mounting() puts a store in place, and the readers then use it as they use a
// disk. Every path is given whole, with the prefix at which the store is mounted. Only the thread
// that plans a job calls a store, but any thread may read the files that it has opened.
class Store {
 public:
  virtual ~Store() = default;

  // These mean what the methods of FileSystem with the same names mean.
  virtual std::optional<FileStatus> Status(std::string_view path) = 0;
  virtual std::vector<std::string> List(std::string_view path) = 0;
  virtual std::string Resolve(std::string_view path) = 0;
  virtual std::string ReadHead(std::string_view path, uint64_t length) = 0;
  virtual void ExpectHeads(std::string_view folder, std::span<const std::string> names,
                           uint64_t length) = 0;
  virtual void ExpectInputs(std::string_view folder, std::span<const std::string> names) = 0;

  // Opens an input of the job. Fails unless `path` is a regular file.
  virtual std::shared_ptr<const OpenedFile> Open(std::string_view path) = 0;
};

}  // namespace pdconv
