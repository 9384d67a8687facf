#include "server/transfers/incoming_file.h"

#include <fcntl.h>

#include <cstring>
#include <span>

#include "common/job/files.h"
#include "server/support/files.h"

namespace pdconv::server {
namespace {

Descriptor OpenIncoming(const std::string& path, bool resume) {
  if (!resume) MakePrivateFolder(ParentPath(path));
  return FileSystem().Open(path, O_WRONLY | (resume ? 0 : O_CREAT | O_TRUNC), Access::kWrite);
}

}  // namespace

IncomingFile::IncomingFile(const std::string& path, uint64_t size, bool resume)
    : file_(OpenIncoming(path, resume), size, path) {}

void IncomingFile::Write(uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  if (file_.is_small()) return file_.Write(offset, std::as_bytes(std::span(bytes)));
  Flush();
  auto aligned = blocks_.Covering(bytes.size());
  std::memcpy(aligned.data(), bytes.data(), bytes.size());
  // Only the file's end may be padded to a whole block.
  if (offset + bytes.size() < size()) aligned = aligned.first(bytes.size());
  writing_ =
      std::async(std::launch::async, [this, offset, aligned] { file_.Write(offset, aligned); });
}

void IncomingFile::Flush() {
  if (writing_.valid()) writing_.get();
}

void IncomingFile::Close() {
  Flush();
  file_.Release().Close(path());
}

}  // namespace pdconv::server
