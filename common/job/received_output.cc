#include "common/job/received_output.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/job/map_file.h"

namespace pdconv {
namespace {

Inputs OpenThoseThatAreHere(std::span<const std::string> paths) {
  Inputs inputs;
  for (const std::string& path : paths) {
    std::error_code unreachable;
    if (!std::filesystem::is_regular_file(path, unreachable)) continue;
    try {
      inputs.Open(path);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;
    }
  }
  return inputs;
}

}  // namespace

void CheckCanReceive(const v1::Conversion& local) {
  CheckMapIsApartFromOutput(local, FileSystem());
  for (const std::string& path : {local.output(), local.emit_map()}) {
    if (path.empty()) continue;
    const Destination destination(FileSystem(), path);
    // Only the daemon knows whether the output will be a folder. Until it arrives, it is assumed to
    // be of the same kind as what is there.
    if (const std::optional<FileStatus> status = FileSystem().Status(path)) {
      destination.CheckReplaceable(status->kind == FileKind::kFolder, local.overwrite());
    }
  }
}

void CheckApartFromInputs(const v1::Conversion& local, std::span<const std::string> input_paths) {
  for (const std::string& path : {local.output(), local.emit_map()}) {
    std::error_code unreachable;
    if (!std::filesystem::exists(path, unreachable)) continue;
    Destination(FileSystem(), path).CheckApartFrom(OpenThoseThatAreHere(input_paths));
  }
}

ReceivedOutput::ReceivedOutput(std::string remote_path, std::string local_path, bool overwrite)
    : remote_path_(std::move(remote_path)),
      local_path_(std::move(local_path)),
      overwrite_(overwrite),
      writer_(/*buffer_bytes=*/4 * kMiB, /*buffer_count=*/2) {}

void ReceivedOutput::Store(const v1::DownloadResponse& piece) {
  const v1::Chunk& chunk = piece.chunk();
  if (!file_) StartFile(piece);
  writer_.Append(chunk.data());
  if (chunk.position().offset() + chunk.data().size() < file_->size()) return;
  writer_.Flush();
  staging_->Finish(*std::exchange(file_, nullptr));
}

void ReceivedOutput::Publish(const std::function<void()>& last_check) {
  if (!staging_) Refuse("the job has no {} to download", Quote(remote_path_));
  staging_->Publish([&](const std::string& /*id*/) { last_check(); });
}

void ReceivedOutput::StartFile(const v1::DownloadResponse& piece) {
  const v1::Chunk& chunk = piece.chunk();
  const std::string& path = chunk.path();
  const bool is_folder = path != remote_path_;
  if ((path + "/").contains("/../") || path.contains("//")) {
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
  writer_.Begin(*file_, 0);
}

}  // namespace pdconv
