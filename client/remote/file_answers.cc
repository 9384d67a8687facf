#include "client/remote/file_answers.h"

#include <fcntl.h>

#include <optional>
#include <span>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/job/files.h"
#include "proto/rpc/conventions.h"

namespace pdconv::client {
namespace {

constexpr int kEntriesPerAnswer = 1000;

v1::FileInfo InfoOf(const FileStatus& status) {
  v1::FileInfo info;
  info.set_kind(v1::FileInfo::OTHER);
  if (status.kind == FileKind::kFile) info.set_kind(v1::FileInfo::FILE);
  if (status.kind == FileKind::kFolder) info.set_kind(v1::FileInfo::FOLDER);
  info.set_size(status.size);
  info.set_device(status.device);
  info.set_inode(status.inode);
  info.set_modified_ns(status.modified_ns);
  return info;
}

v1::FileInfo InfoAt(const std::string& path) {
  try {
    const std::optional<FileStatus> status = FileSystem().Status(path);
    return status ? InfoOf(*status) : v1::FileInfo();
  } catch (const Error&) {
    // This is no failure yet, because the daemon may have no use for the file.
    v1::FileInfo info;
    info.set_kind(v1::FileInfo::UNREACHABLE);
    return info;
  }
}

v1::FileAnswer AnswerStatus(const std::string& path, OfferScope::Grant grant, OfferScope& scope) {
  v1::FileAnswer answer;
  if (grant == OfferScope::Grant::kExistence) {
    answer.mutable_file()->set_kind(InfoAt(path).kind());
    return answer;
  }
  *answer.mutable_file() = InfoAt(path);
  if (answer.file().kind() == v1::FileInfo::FOLDER) {
    answer.set_real_path(FileSystem().Resolve(path));
    scope.AddRealFolder(answer.real_path());
  }
  return answer;
}

v1::FileAnswer AnswerRead(const v1::FileQuestion& question) {
  const std::string& path = question.path();
  if (question.length() > rpc::kMaxChunkBytes) {
    Fail(ErrorKind::kInternal, "the daemon asks for too much of {} at once", Quote(path));
  }
  const Descriptor file = FileSystem().Open(path, O_RDONLY);
  CheckIsRegularFile(StatusOf(file, path), path);
  v1::FileAnswer answer;
  answer.mutable_data()->resize(question.length());
  const auto data = std::as_writable_bytes(std::span(*answer.mutable_data()));
  file.Read(question.offset(), data, path);
  answer.set_crc32(Crc32(0, data));
  *answer.mutable_file() = InfoOf(StatusOf(file, path));
  return answer;
}

}  // namespace

OfferScope::Grant RequireGrant(OfferScope& scope, v1::FileQuestion::Kind kind,
                               const std::string& path) {
  const OfferScope::Grant grant = scope.GrantFor(kind, path);
  if (grant == OfferScope::Grant::kNothing) {
    Refuse(
        "the daemon asks for {}, which this command does not offer; a checkpoint's files must lie "
        "below its folder, and outside hidden ones, so move or link them there",
        Quote(path));
  }
  return grant;
}

std::generator<v1::FileAnswer> AnswersTo(const v1::FileQuestion& question, OfferScope& scope) {
  const std::string& path = question.path();
  const OfferScope::Grant grant = RequireGrant(scope, question.kind(), path);
  if (question.kind() != v1::FileQuestion::LIST) {
    const bool reads = question.kind() == v1::FileQuestion::READ;
    v1::FileAnswer answer = reads ? AnswerRead(question) : AnswerStatus(path, grant, scope);
    co_yield std::move(answer);
    co_return;
  }
  v1::FileAnswer page;
  for (const std::string& name : FileSystem().List(path)) {
    if (page.entries_size() == kEntriesPerAnswer) {
      page.set_more(true);
      co_yield std::exchange(page, {});
    }
    v1::FileInfo& entry = *page.add_entries() = InfoAt(JoinPath(path, name));
    entry.set_name(name);
  }
  co_yield std::move(page);
}

}  // namespace pdconv::client
