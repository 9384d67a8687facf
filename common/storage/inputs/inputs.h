#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/cancellation.h"
#include "common/storage/bytes/encoded_source.h"
#include "common/storage/bytes/source.h"
#include "common/storage/posix/file_system.h"

namespace pdconv {

class OpenedFile;

// Opens a job's input files and remembers them, so that the job can tell whether one changed and
// never overwrites one. For one thread; the sources it returns are for any, and may outlive it.
class Inputs {
 public:
  // `cancellation`, if any, must outlive this. CheckCancelled() calls `wait_for_memory`, if any.
  explicit Inputs(FileSystem files = {}, const Cancellation* cancellation = nullptr,
                  void (*wait_for_memory)() = nullptr)
      : files_(std::move(files)), cancellation_(cancellation), wait_for_memory_(wait_for_memory) {}

  // For looking at files and folders without opening them.
  const FileSystem& files() const { return files_; }

  // Refuses all but regular files. Any number may be open, whatever the limit on descriptors.
  SourcePtr Open(std::string_view path);
  // A whole small file. Fails with kInvalid past `max_bytes`.
  std::string ReadWhole(std::string_view path, uint64_t max_bytes);

  // Some readers must decode a whole file just to list it. This gives them a place to store the
  // result, so that the job need not decode it again. It returns null if the job will read no data,
  // or may take no disk yet.
  std::shared_ptr<Spool> MakeSpool() const { return make_spool_ ? make_spool_() : nullptr; }
  void set_spool_maker(SpoolMaker maker) { make_spool_ = std::move(maker); }

  // Long loops call this now and then. It is also where a plan waits while other jobs hold the
  // memory, so the caller must hold no lock.
  void CheckCancelled() const {
    if (wait_for_memory_ != nullptr) wait_for_memory_();
    if (cancellation_ != nullptr) cancellation_->Check();
  }

  // Fails with kRetry if a file was written to since it was opened. A rename over one is harmless.
  void CheckUnchanged() const;

  struct Opened {
    std::string_view path;
    FileStatus status;
    const Source* source;
  };
  // The files, in the order in which they were first opened.
  std::vector<Opened> opened() const;
  uint64_t total_bytes() const { return total_bytes_; }

 private:
  FileSystem files_;
  const Cancellation* cancellation_;
  void (*wait_for_memory_)();
  SpoolMaker make_spool_;
  std::vector<std::shared_ptr<const OpenedFile>> in_order_;
  std::unordered_map<std::string_view, size_t> index_by_path_;
  uint64_t total_bytes_ = 0;
};

}  // namespace pdconv
