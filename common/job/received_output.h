// Puts an output that a daemon wrote on this machine, under the same rules as a local conversion.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "common/storage/publishing/sequential_io.h"
#include "common/storage/publishing/staging.h"
#include "pdconv/v1/conversion.pb.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv {

// Fails now, before any work, if `local`'s output or map could not be put in place later.
void CheckCanReceive(const v1::Conversion& local);

// Fails with kInvalid if `local`'s output or map is, or holds, one of the files at `input_paths`.
// A daemon cannot check this, because it sees only copies, and not where a download goes. Paths
// that are not those of readable regular files on this machine are passed over.
void CheckApartFromInputs(const v1::Conversion& local, std::span<const std::string> input_paths);

// One file or folder of a download, which is staged as its chunks arrive in order. Destroying it
// removes whatever was not published.
class ReceivedOutput {
 public:
  // `remote_path` is its name in the download.
  ReceivedOutput(std::string remote_path, std::string local_path, bool overwrite);

  // Whether the file that the download calls `path` is this output or lies in it.
  bool Contains(const std::string& path) const {
    return path == remote_path_ || path.starts_with(remote_path_ + "/");
  }

  void Store(const v1::DownloadResponse& piece);

  // `last_check` may throw, to leave the destination untouched.
  void Publish(const std::function<void()>& last_check);

 private:
  void StartFile(const v1::DownloadResponse& piece);

  std::string remote_path_;
  std::string local_path_;
  bool overwrite_;
  std::optional<Staging> staging_;
  std::unique_ptr<StagedFile> file_;
  // It comes after the file so that it is destroyed first, which waits for a write in progress.
  SequentialWriter writer_;
};

}  // namespace pdconv
