// An upload is a Transfer with a file "record" that holds its v1::Upload. The record is replaced
// only after the data that it counts is synced, so after any crash it tells where to go on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/job/files.h"
#include "pdconv/v1/converter.pb.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

// The name of an upload or offer in the TransferSpace. Fails with kUsage on a malformed id.
std::string UploadName(const std::string& id);

// Whether StartUpload() has made `transfer` an upload.
bool HasUploadRecord(const Transfer& transfer);

v1::Upload StartUpload(TransferSpace& space, const v1::StartUploadRequest& request);

void DeleteUpload(TransferSpace& space, const std::string& id);

struct CompleteUpload {
  std::shared_ptr<Transfer> transfer;
  uint64_t size;
};
// Fails unless the upload is there and complete.
CompleteUpload FindCompleteUpload(TransferSpace& space, const std::string& id);

// Stores the chunks of an upload. Only one writer of an upload can exist at a time.
class UploadWriter {
 public:
  UploadWriter(TransferSpace& space, const std::string& id);

  // A chunk that is refused changes nothing.
  void Append(const v1::Chunk& chunk);
  // Makes all that was appended durable. Call it after a refusal too.
  v1::Upload Commit();

 private:
  void CheckFits(const v1::Chunk& chunk) const;
  void Store(const v1::Chunk& chunk);
  void CheckWhole();

  std::shared_ptr<Transfer> transfer_;
  WriterClaim claim_;
  // The state that is on disk, and the state with all that was appended since.
  v1::Upload saved_;
  v1::Upload state_;
  std::optional<StagedFile> file_;
  // It comes after the file so that it is destroyed first, which waits for a write in progress.
  SequentialWriter writer_;
};

}  // namespace pdconv::server
