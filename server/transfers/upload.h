// An upload is a Transfer with a file "record" that holds its v1::Upload. The record is replaced
// only after the data that it counts is synced, so after any crash it tells where to go on.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pdconv/v1/converter.pb.h"
#include "server/transfers/incoming_file.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

v1::Upload StartUpload(TransferSpace& space, const v1::StartUploadRequest& request);

void DeleteUpload(TransferSpace& space, const std::string& id);

// Fails unless the upload is there and complete.
std::shared_ptr<Transfer> HoldCompleteUpload(TransferSpace& space, const std::string& id);

// The one writer of an upload.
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
  std::unique_ptr<Transfer, void (*)(Transfer*)> claim_;
  v1::Upload saved_;
  v1::Upload state_;
  std::optional<IncomingFile> file_;
};

}  // namespace pdconv::server
