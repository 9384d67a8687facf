#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/job/files.h"
#include "pdconv/v1/converter.pb.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

// The questions that the daemon has asked a caller about its files, and the answers, in order. The
// log lets the next round of an offer go on where this one stopped, and lets the job see the
// caller's files as the offer saw them, even after a restart.
//
// It is stored as a transfer, under the name of an upload, so that it counts against the quota,
// expires, and is freed by DeleteUpload. A short log stays in memory unless it is saved. Each
// record has a checksum, so a log that a crash cut short simply ends early.
//
// One thread at a time may call, except that any number may Read() a sealed log.
class OfferLog {
 public:
  struct Record {
    v1::FileQuestion question;
    // Its `data` is left in the log, at `data_offset`.
    v1::FileAnswer answer;
    uint64_t data_offset = 0;
    // Where the next record starts.
    uint64_t end = 0;
  };

  // Opens the log of `id` in order to add to it. If that is missing, sealed or being written by
  // another call, the result is an empty log with a new id.
  static std::unique_ptr<OfferLog> Continue(TransferSpace& space, const std::string& id);
  // Opens a log that was sealed. Null if `id` does not name one.
  static std::unique_ptr<OfferLog> FindSealed(TransferSpace& space, const std::string& id);

  const std::string& id() const { return id_; }
  // Null while the log is only in memory.
  const std::shared_ptr<Transfer>& transfer() const { return transfer_; }
  // The uploads that Seal() was given.
  const std::vector<std::string>& upload_ids() const { return upload_ids_; }

  void Append(const v1::FileQuestion& question, v1::FileAnswer answer);
  // Empty if no whole and sound record starts at `offset`.
  std::optional<Record> RecordAt(uint64_t offset) const;
  void Read(uint64_t offset, std::span<std::byte> out) const;

  // Stores the log for the next round. Without this or Seal(), it is removed when the call ends.
  void Save();
  // Makes the log durable and final, together with the uploads that hold the caller's whole files.
  void Seal(const std::vector<std::string>& upload_ids);

 private:
  OfferLog(TransferSpace& space, std::string id) : space_(space), id_(std::move(id)) {}

  std::string path() const { return JoinPath(transfer_->files(), "answers"); }
  void OpenFile(std::shared_ptr<Transfer> transfer);
  void Flush();

  TransferSpace& space_;
  const std::string id_;
  std::shared_ptr<Transfer> transfer_;
  WriterClaim claim_;
  std::vector<std::string> upload_ids_;
  Descriptor file_;
  uint64_t file_bytes_ = 0;
  // The records that follow those in the file.
  std::string unwritten_;
};

}  // namespace pdconv::server
