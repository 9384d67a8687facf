#include "client/remote/upload.h"

#include <algorithm>
#include <chrono>
#include <generator>
#include <memory>
#include <utility>
#include <vector>

#include "common/base/random_id.h"
#include "common/job/files.h"
#include "proto/rpc/conventions.h"

namespace pdconv::client {
namespace {

struct UploadedFile {
  std::string upload_path;
  std::unique_ptr<InputFile> bytes;
};
using UploadedFiles = std::vector<UploadedFile>;

// Cuts the files into chunks from their start, with one cut at `cut`. The messages share one
// buffer.
std::generator<v1::WriteUploadRequest&> ChunksOf(const UploadedFiles& files, v1::Position cut) {
  v1::WriteUploadRequest request;
  v1::Chunk& chunk = *request.mutable_chunk();
  for (uint32_t index = 0; index < files.size(); ++index) {
    const InputFile& file = *files[index].bytes;
    chunk.set_path(files[index].upload_path);
    chunk.set_file_size(file.size());
    chunk.mutable_position()->set_file_index(index);
    uint64_t offset = 0;
    do {
      uint64_t end = std::min<uint64_t>(file.size(), offset + rpc::kMaxChunkBytes);
      if (index == cut.file_index() && offset < cut.offset()) end = std::min(end, cut.offset());
      chunk.mutable_position()->set_offset(offset);
      chunk.mutable_data()->resize(end - offset);
      const auto data = std::as_writable_bytes(std::span(*chunk.mutable_data()));
      file.Read(std::exchange(offset, end), data);
      chunk.set_crc32(Crc32(chunk.crc32(), data));
      co_yield request;
    } while (offset < file.size());
  }
}

bool IsBefore(const v1::Position& left, const v1::Position& right) {
  return std::pair(left.file_index(), left.offset()) <
         std::pair(right.file_index(), right.offset());
}

enum class Outcome { kComplete, kIncomplete, kOtherBytes };

// Reads past what the daemon has of the upload, and sends the rest if that part is the same here.
Outcome Resume(const UploadedFiles& files, const v1::StartUploadRequest& start, Daemon& daemon,
               ProgressBar& progress) {
  const v1::Upload stored = daemon.StartUpload(start);
  auto chunks = ChunksOf(files, stored.next());
  auto next = chunks.begin();
  uint64_t done = 0;
  uint32_t crc32 = 0;
  const auto count = [&](std::string_view activity, uint64_t total) {
    daemon.CheckNotStopped();
    crc32 = (*next).chunk().crc32();
    progress.Update(activity, done += (*next).chunk().data().size(), total);
  };
  for (; next != chunks.end() && IsBefore((*next).chunk().position(), stored.next()); ++next) {
    count("resuming", stored.committed_bytes());
  }
  if (done != stored.committed_bytes() || crc32 != stored.crc32()) return Outcome::kOtherBytes;
  if (stored.complete()) return Outcome::kComplete;

  const v1::Upload sent = daemon.WriteUpload([&](const Daemon::WriteChunk& write) {
    for (; next != chunks.end(); ++next) {
      count("uploading", start.size());
      (*next).set_upload_id(start.upload_id());
      if (!write(*next)) return;
    }
  });
  return sent.complete() ? Outcome::kComplete : Outcome::kIncomplete;
}

}  // namespace

std::string Upload(std::span<const v1::OfferedInput> inputs, std::string_view purpose,
                   Daemon& daemon, ProgressBar& progress) {
  const auto started = std::chrono::steady_clock::now();
  UploadedFiles files;
  v1::StartUploadRequest start;
  Digest id;
  id.Add(purpose);
  for (const v1::OfferedInput& input : inputs) {
    files.push_back({input.upload_path(), std::make_unique<InputFile>(FileSystem(), input.path())});
    start.set_size(start.size() + files.back().bytes->size());
    id.Add(input.upload_path()).Add(files.back().bytes->size());
  }
  start.set_file_count(files.size());
  start.set_upload_id(id.Text());
  for (Outcome outcome = Outcome::kIncomplete; outcome != Outcome::kComplete;) {
    daemon.RetryWhileAway([&] { outcome = Resume(files, start, daemon, progress); });
    for (const UploadedFile& file : files) file.bytes->CheckUnchanged();
    if (outcome == Outcome::kOtherBytes) {
      daemon.DeleteUpload(start.upload_id());
      start.set_upload_id(RandomId());
    }
  }
  progress.Finish("uploaded", start.size(), started);
  return start.upload_id();
}

}  // namespace pdconv::client
