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

class InputFile;

// Opens a job's input files and remembers them, so that the job can tell whether one changed and
// never overwrites one. For one thread; the sources it returns are for any, and may outlive it.
class Inputs {
 public:
  // `cancellation`, if any, must outlive this.
  explicit Inputs(FileSystem files = {}, const Cancellation* cancellation = nullptr)
      : files_(std::move(files)), cancellation_(cancellation) {}

  // For Status() and List().
  const FileSystem& files() const { return files_; }

  // Refuses all but regular files. Any number may be open, whatever the limit on descriptors.
  SourcePtr Open(std::string_view path);
  // A whole small file. Fails with kInvalid past `max_bytes`.
  std::string ReadWhole(std::string_view path, uint64_t max_bytes);

  // For a reader that must decode a whole file just to list it: where to keep the result, so that
  // the job need not decode it again. Null if the job will read no data, or has no such place yet.
  std::shared_ptr<Spool> MakeSpool() const { return make_spool_ ? make_spool_() : nullptr; }
  void set_spool_maker(SpoolMaker maker) { make_spool_ = std::move(maker); }

  // Long loops call this now and then.
  void CheckCancelled() const {
    if (cancellation_ != nullptr) cancellation_->Check();
  }

  // Fails with kRetry if a file was written to since it was opened. A rename over one is harmless.
  void CheckUnchanged() const;

  struct Opened {
    std::string_view path;
    FileStatus status;
    const Source* source;
  };
  // In the order of opening.
  std::vector<Opened> opened() const;
  uint64_t total_bytes() const { return total_bytes_; }

 private:
  FileSystem files_;
  const Cancellation* cancellation_;
  SpoolMaker make_spool_;
  std::vector<std::shared_ptr<const InputFile>> in_order_;
  std::unordered_map<std::string_view, size_t> index_by_path_;
  uint64_t total_bytes_ = 0;
};

}  // namespace pdconv
