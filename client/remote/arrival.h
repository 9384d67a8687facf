#pragma once

#include <array>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "common/base/sizes.h"
#include "common/storage/publishing/staging.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv::client {

// One file or folder of a download, staged as its chunks arrive in order. Destroying it removes
// whatever was not published.
class Arrival {
 public:
  Arrival(std::string remote_path, std::string local_path, bool overwrite)
      : remote_path_(std::move(remote_path)),
        local_path_(std::move(local_path)),
        overwrite_(overwrite) {}

  bool Owns(const std::string& path) const {
    return path == remote_path_ || path.starts_with(remote_path_ + "/");
  }

  void Store(const v1::DownloadResponse& piece);

  // `last_check` may throw, to leave the destination untouched.
  void Publish(const std::function<void()>& last_check);

 private:
  // Whole aligned blocks go straight to the disk.
  struct Buffer {
    alignas(kBlockBytes) std::array<std::byte, 4 * kMiB> bytes;
  };

  void StartFile(const v1::DownloadResponse& piece);
  void StartWrite(std::launch policy);

  std::string remote_path_;
  std::string local_path_;
  bool overwrite_;
  std::optional<Staging> staging_;
  std::unique_ptr<StagedFile> file_;
  // One fills from the network while the other is written.
  std::unique_ptr<Buffer> filling_ = std::make_unique_for_overwrite<Buffer>();
  std::unique_ptr<Buffer> writing_ = std::make_unique_for_overwrite<Buffer>();
  uint64_t offset_ = 0;
  size_t filled_ = 0;
  // Last, so that it is waited for while all that it uses still lives.
  std::future<void> write_;
};

}  // namespace pdconv::client
