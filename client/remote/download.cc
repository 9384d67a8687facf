#include "client/remote/download.h"

#include <chrono>
#include <filesystem>
#include <optional>
#include <system_error>
#include <vector>

#include "client/files/file_tree.h"
#include "common/base/text.h"
#include "common/job/files.h"
#include "common/job/received_output.h"

namespace pdconv::client {
namespace {

// Checks that each chunk is sound and is the next one, and knows where to resume.
class DownloadCursor {
 public:
  explicit DownloadCursor(const std::string& job_id) { request_.set_job_id(job_id); }

  const v1::DownloadRequest& request() const { return request_; }
  uint64_t received() const { return received_; }
  bool is_complete() const { return is_complete_; }

  void Advance(const v1::DownloadResponse& piece) {
    const v1::Chunk& chunk = piece.chunk();
    v1::Position& next = *request_.mutable_start();
    const uint64_t end = next.offset() + chunk.data().size();
    crc32_ = Crc32(crc32_, std::as_bytes(std::span(chunk.data())));
    if (crc32_ != chunk.crc32() || end > chunk.file_size() ||
        chunk.position().file_index() != next.file_index() ||
        chunk.position().offset() != next.offset()) {
      Fail(ErrorKind::kRetry, "{} arrived damaged", Quote(chunk.path()));
    }
    received_ += chunk.data().size();
    const bool ends_file = end == chunk.file_size();
    next.set_file_index(next.file_index() + (ends_file ? 1 : 0));
    next.set_offset(ends_file ? 0 : end);
    is_complete_ = next.file_index() == piece.file_count();
  }

 private:
  v1::DownloadRequest request_;
  uint64_t received_ = 0;
  uint32_t crc32_ = 0;
  bool is_complete_ = false;
};

// The job may have been submitted by another command, from another folder or machine. So each of
// its inputs is looked for both where the job's request started and where this command does.
void CheckApartFromJobInputs(const v1::Job& job, const v1::Conversion& local, Daemon& daemon) {
  if (IsAbsent(local.output()) && (local.emit_map().empty() || IsAbsent(local.emit_map()))) return;
  v1::JobInputs inputs;
  daemon.RetryWhileAway([&] { inputs = daemon.ListJobInputs(job.id()); });
  std::vector<std::string> paths;
  for (const std::filesystem::path start : {std::string(), inputs.working_directory()}) {
    for (const std::string& input : inputs.paths()) {
      const std::string path = start / input;
      std::error_code unreachable;
      if (!std::filesystem::is_directory(path, unreachable)) {
        paths.push_back(path);
        continue;
      }
      for (const WalkedFile& file : FilesAt(path)) paths.push_back(file.path);
    }
  }
  CheckApartFromInputs(local, paths);
}

// Returns false if the download also has a map that `local` does not ask for.
bool Fetch(const v1::Job& job, const v1::Conversion& local, Daemon& daemon, ProgressBar& progress) {
  const auto started = std::chrono::steady_clock::now();
  ReceivedOutput output(job.report().output(), local.output(), local.overwrite());
  std::optional<ReceivedOutput> map;
  bool wanted_all = true;
  DownloadCursor cursor(job.id());
  const auto store = [&](const v1::DownloadResponse& piece) {
    cursor.Advance(piece);
    progress.Update("downloading", cursor.received(), piece.size());
    if (output.Contains(piece.chunk().path())) return output.Store(piece);
    wanted_all = !local.emit_map().empty();
    if (!wanted_all) return;
    if (!map) map.emplace(piece.chunk().path(), local.emit_map(), local.overwrite());
    map->Store(piece);
  };
  daemon.RetryWhileAway([&] {
    if (!cursor.is_complete()) daemon.Download(cursor.request(), store);
  });
  if (!cursor.is_complete()) Fail(ErrorKind::kRetry, "the download ended early");
  if (!map && !local.emit_map().empty()) Refuse("the job wrote no map; leave out --emit-map");
  output.Publish([&] { daemon.CheckNotStopped(); });
  if (map) map->Publish([] {});
  progress.Finish("downloaded", cursor.received(), started);
  return wanted_all;
}

}  // namespace

void Download(const v1::Job& job, const v1::Conversion& local, Daemon& daemon,
              ProgressBar& progress) {
  bool wanted_all = false;
  try {
    CheckApartFromJobInputs(job, local, daemon);
    wanted_all = Fetch(job, local, daemon, progress);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kRetry && error.kind() != ErrorKind::kCancelled) throw;
    Fail(error.kind(), "{}\nthe daemon keeps the result for now: pdconv jobs wait {} -o {}",
         error.what(), ShellWord(job.id()), ShellWord(local.output()));
  }
  if (wanted_all) daemon.DeleteDownload(job.id());
}

}  // namespace pdconv::client
