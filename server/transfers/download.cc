#include "server/transfers/download.h"

#include <fcntl.h>

#include <algorithm>
#include <format>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "common/job/files.h"
#include "proto/rpc/conventions.h"
#include "proto/rpc/errors.h"
#include "server/support/files.h"

namespace pdconv::server {

// This is outside the unnamed namespace because the frame of DownloadChunks() holds it.
struct DownloadedFile {
  // Relative to the download's files.
  std::string path;
  uint64_t size;
};

namespace {

std::shared_ptr<Transfer> RequireDownload(TransferSpace& space, const v1::Job& job) {
  if (job.state() != v1::Job::SUCCEEDED) {
    Refuse("job {} has not succeeded, so it has nothing to download", job.id());
  }
  if (auto transfer = space.Find(DownloadName(job.id()))) return transfer;
  throw rpc::StatusError(
      grpc::NOT_FOUND,
      std::format("job {} has no download: it made none, or that was deleted or has expired",
                  job.id()));
}

// The files are sorted, so that a position means the same in every call.
std::vector<DownloadedFile> FilesOf(const Transfer& download) {
  const std::string folder = download.files();
  std::vector<DownloadedFile> files;
  for (const WalkedFile& file : WalkFiles(folder)) {
    files.push_back({file.path.substr(folder.size() + 1), file.status.size});
  }
  std::ranges::sort(files, {}, &DownloadedFile::path);
  return files;
}

void CheckPosition(const v1::Position& start, const std::vector<DownloadedFile>& files) {
  const uint32_t index = start.file_index();
  const uint64_t size = index < files.size() ? files[index].size : 0;
  if (index > files.size() || (start.offset() != 0 && start.offset() >= size)) {
    Fail(ErrorKind::kUsage, "the download has no byte {} in file {}; start from its beginning",
         start.offset(), index);
  }
}

std::string JobInputsPath(const Transfer& download) { return download.folder() + "/inputs"; }

}  // namespace

std::string DownloadName(const std::string& job_id) { return "download-" + job_id; }

std::generator<const v1::DownloadResponse&> DownloadChunks(TransferSpace& space, const v1::Job& job,
                                                           const v1::Position& start,
                                                           const Cancellation& cancellation) {
  const std::shared_ptr<Transfer> transfer = RequireDownload(space, job);
  const std::vector<DownloadedFile> files = FilesOf(*transfer);
  CheckPosition(start, files);
  v1::DownloadResponse response;
  for (const DownloadedFile& file : files) response.set_size(response.size() + file.size);
  response.set_file_count(static_cast<uint32_t>(files.size()));
  v1::Chunk& chunk = *response.mutable_chunk();
  SequentialReader reader(rpc::kMaxChunkBytes);
  for (uint32_t index = 0; index < files.size(); ++index) {
    const DownloadedFile& file = files[index];
    reader.Begin(JoinPath(transfer->files(), file.path), file.size);
    chunk.set_path(file.path);
    chunk.set_file_size(file.size);
    chunk.mutable_position()->set_file_index(index);
    const uint64_t first = index == start.file_index() ? start.offset() : 0;
    do {
      // The bytes before `start` are read too, because the checksums of later chunks cover them.
      cancellation.Check();
      const uint64_t offset = reader.offset();
      reader.ReadChunk(*chunk.mutable_data());
      chunk.set_crc32(Crc32(chunk.crc32(), std::as_bytes(std::span(chunk.data()))));
      if (index < start.file_index() || (first != 0 && reader.offset() <= first)) continue;
      chunk.mutable_position()->set_offset(std::max(offset, first));
      chunk.mutable_data()->erase(0, chunk.position().offset() - offset);
      co_yield response;
    } while (reader.offset() < file.size);
  }
}

void SaveJobInputs(const Transfer& download, const v1::JobInputs& inputs) {
  ReplacePrivateFile(JobInputsPath(download), inputs.SerializeAsString());
}

v1::JobInputs LoadJobInputs(TransferSpace& space, const v1::Job& job) {
  const std::shared_ptr<Transfer> transfer = RequireDownload(space, job);
  const std::string path = JobInputsPath(*transfer);
  v1::JobInputs inputs;
  if (!FileSystem().Status(path) ||
      !inputs.ParseFromFileDescriptor(FileSystem().Open(path, O_RDONLY).get())) {
    inputs.add_paths(job.report().input());
  }
  return inputs;
}

}  // namespace pdconv::server
