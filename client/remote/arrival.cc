#include "client/remote/arrival.h"

#include <algorithm>
#include <cstring>

#include "common/base/text.h"

namespace pdconv::client {

void Arrival::Store(const v1::DownloadResponse& piece) {
  if (!file_) StartFile(piece);
  for (std::string_view data = piece.chunk().data(); !data.empty();) {
    if (filled_ == filling_->bytes.size()) StartWrite(std::launch::async);
    const size_t length = std::min(data.size(), filling_->bytes.size() - filled_);
    std::memcpy(filling_->bytes.data() + filled_, data.data(), length);
    filled_ += length;
    data.remove_prefix(length);
  }
  if (offset_ + filled_ < file_->size()) return;
  StartWrite(std::launch::deferred);
  write_.get();
  staging_->Finish(*std::exchange(file_, nullptr));
}

void Arrival::Publish(const std::function<void()>& last_check) {
  if (!staging_) Refuse("the job has no {} to download", Quote(remote_path_));
  staging_->Publish([&](const std::string& /*id*/) { last_check(); });
}

void Arrival::StartFile(const v1::DownloadResponse& piece) {
  const v1::Chunk& chunk = piece.chunk();
  const std::string& path = chunk.path();
  const bool is_folder = path != remote_path_;
  if ((path + "/").find("/../") != std::string::npos || path.find("//") != std::string::npos) {
    Refuse("the daemon sent {}, which is outside the output", Quote(path));
  }
  if (!staging_) {
    staging_.emplace(
        Destination(FileSystem(), local_path_),
        StagingOptions{.is_folder = is_folder, .overwrite = overwrite_, .fingerprint = "download"});
    staging_->Expect(piece.file_count(), is_folder ? piece.size() : chunk.file_size());
  }
  file_ =
      staging_->Create(is_folder ? path.substr(remote_path_.size() + 1) : "", chunk.file_size());
  offset_ = 0;
}

void Arrival::StartWrite(std::launch policy) {
  if (write_.valid()) write_.get();
  std::swap(filling_, writing_);
  const auto blocks = std::span(writing_->bytes).first(RoundUp(filled_, kBlockBytes));
  write_ = std::async(policy, [this, blocks, offset = offset_] { file_->Write(offset, blocks); });
  offset_ += std::exchange(filled_, 0);
}

}  // namespace pdconv::client
