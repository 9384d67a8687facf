#include "server/transfers/offer_log.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "common/base/error.h"
#include "common/base/random_id.h"
#include "common/base/sizes.h"
#include "server/support/files.h"
#include "server/transfers/upload.h"

namespace pdconv::server {
namespace {

// An open call has this much memory of its own, within MemoryShares::kCallBytes.
constexpr size_t kMaxUnwrittenBytes = 32 * kKiB;

// A record is this header, and then the question, the answer and the data.
struct RecordHeader {
  uint32_t question_bytes;
  uint32_t answer_bytes;
  uint32_t data_bytes;
  // Covers all that follows the header.
  uint32_t crc32;
};

// The file that seals a log. It holds a v1::Offer with only the upload ids.
std::string SealPath(const Transfer& transfer) { return JoinPath(transfer.folder(), "offer"); }

bool IsSealed(const Transfer& transfer) { return std::filesystem::exists(SealPath(transfer)); }

}  // namespace

std::unique_ptr<OfferLog> OfferLog::Continue(TransferSpace& space, const std::string& id) {
  std::shared_ptr<Transfer> transfer = id.empty() ? nullptr : space.Find(UploadName(id));
  WriterClaim claim = transfer ? transfer->TryClaim() : nullptr;
  if (!claim || IsSealed(*transfer) || HasUploadRecord(*transfer)) {
    return std::unique_ptr<OfferLog>(new OfferLog(space, RandomId()));
  }
  std::unique_ptr<OfferLog> log(new OfferLog(space, id));
  transfer->unwanted = true;
  log->claim_ = std::move(claim);
  log->OpenFile(std::move(transfer));
  uint64_t sound_bytes = 0;
  while (const std::optional<Record> record = log->RecordAt(sound_bytes)) sound_bytes = record->end;
  std::filesystem::resize_file(log->path(), log->file_bytes_ = sound_bytes);
  return log;
}

std::unique_ptr<OfferLog> OfferLog::FindSealed(TransferSpace& space, const std::string& id) {
  std::shared_ptr<Transfer> transfer = space.Find(UploadName(id));
  v1::Offer seal;
  if (!transfer || !IsSealed(*transfer) ||
      !seal.ParseFromFileDescriptor(FileSystem().Open(SealPath(*transfer), O_RDONLY).get())) {
    return nullptr;
  }
  std::unique_ptr<OfferLog> log(new OfferLog(space, id));
  log->upload_ids_.assign(seal.upload_ids().begin(), seal.upload_ids().end());
  log->OpenFile(std::move(transfer));
  return log;
}

void OfferLog::OpenFile(std::shared_ptr<Transfer> transfer) {
  transfer_ = std::move(transfer);
  file_ = OpenPrivateFile(path());
  file_bytes_ = StatusOf(file_, path()).size;
}

void OfferLog::Append(const v1::FileQuestion& question, v1::FileAnswer answer) {
  const std::string data = std::exchange(*answer.mutable_data(), {});
  const std::string messages = question.SerializeAsString() + answer.SerializeAsString();
  const RecordHeader header{
      .question_bytes = static_cast<uint32_t>(question.ByteSizeLong()),
      .answer_bytes = static_cast<uint32_t>(answer.ByteSizeLong()),
      .data_bytes = static_cast<uint32_t>(data.size()),
      .crc32 = Crc32(Crc32(0, std::as_bytes(std::span(messages))), std::as_bytes(std::span(data)))};
  unwritten_.append(reinterpret_cast<const char*>(&header), sizeof header);
  unwritten_.append(messages).append(data);
  if (unwritten_.size() > kMaxUnwrittenBytes) Flush();
}

std::optional<OfferLog::Record> OfferLog::RecordAt(uint64_t offset) const {
  // A record lies wholly in the file or wholly in memory.
  const uint64_t limit = offset < file_bytes_ ? file_bytes_ : file_bytes_ + unwritten_.size();
  RecordHeader header{};
  if (offset + sizeof header > limit) return std::nullopt;
  Read(offset, std::as_writable_bytes(std::span(&header, 1)));
  Record record;
  record.data_offset = offset + sizeof header + header.question_bytes + header.answer_bytes;
  record.end = record.data_offset + header.data_bytes;
  if (header.question_bytes == 0 || record.end > limit) return std::nullopt;
  std::vector<std::byte> body(record.end - offset - sizeof header);
  Read(offset + sizeof header, body);
  const bool is_sound =
      Crc32(0, body) == header.crc32 &&
      record.question.ParseFromArray(body.data(), static_cast<int>(header.question_bytes)) &&
      record.answer.ParseFromArray(body.data() + header.question_bytes,
                                   static_cast<int>(header.answer_bytes));
  return is_sound ? std::optional(std::move(record)) : std::nullopt;
}

void OfferLog::Read(uint64_t offset, std::span<std::byte> out) const {
  if (offset < file_bytes_) return file_.Read(offset, out, path());
  const auto unwritten = std::as_bytes(std::span(unwritten_));
  std::ranges::copy(unwritten.subspan(offset - file_bytes_, out.size()), out.begin());
}

void OfferLog::Flush() {
  if (!transfer_) OpenFile(space_.FindOrCreate(UploadName(id_)));
  space_.Reserve(*transfer_, file_bytes_ + unwritten_.size(), 1);
  file_.Write(file_bytes_, std::as_bytes(std::span(unwritten_)), path());
  file_bytes_ += std::exchange(unwritten_, {}).size();
}

void OfferLog::Save() {
  Flush();
  transfer_->unwanted = false;
  // The caller may start the next round before this call has ended.
  claim_.reset();
}

void OfferLog::Seal(const std::vector<std::string>& upload_ids) {
  Flush();
  file_.Sync(path());
  SyncFolder(transfer_->files());
  v1::Offer seal;
  seal.mutable_upload_ids()->Add(upload_ids.begin(), upload_ids.end());
  ReplacePrivateFile(SealPath(*transfer_), seal.SerializeAsString());
  transfer_->unwanted = false;
}

}  // namespace pdconv::server
