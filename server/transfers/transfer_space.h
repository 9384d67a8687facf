#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pdconv::server {

// The name of every upload and offer starts with this.
inline constexpr const char* kUploadNames = "upload-";

// Fails with kUsage unless `path` is relative and stays below where it starts.
void CheckTransferPath(std::string_view path);

class Transfer;

struct EndWriting {
  void operator()(Transfer* transfer) const;
};
// The right to write to a transfer, which only one call has at a time.
using WriterClaim = std::unique_ptr<Transfer, EndWriting>;

// One upload, offer or download on disk. It is never removed while a shared_ptr to it exists
// outside the TransferSpace.
class Transfer {
 public:
  explicit Transfer(std::string folder) : folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }
  // Where the caller's files are.
  std::string files() const { return folder_ + "/files"; }

  // Null if another call is writing.
  WriterClaim TryClaim() { return WriterClaim(has_writer_.exchange(true) ? nullptr : this); }

  // An unwanted transfer is removed as soon as nothing uses it. Any other waits until it expires.
  std::atomic<bool> unwanted = false;

 private:
  friend class TransferSpace;
  friend struct EndWriting;

  const std::string folder_;
  std::atomic<bool> has_writer_ = false;
  uint64_t reserved_ = 0;
  std::filesystem::file_time_type last_used_;
};

using TransferList = std::vector<std::shared_ptr<Transfer>>;

// The folder of all transfers, with their quota and their expiry. Any thread may call.
class TransferSpace {
 public:
  struct Limits {
    uint64_t quota;
    size_t count;
    std::chrono::seconds idle_time;
    // When room is short, an upload that has been idle for this long is removed, since its caller
    // can send it again.
    std::chrono::seconds grace_time;
  };

  // Takes over what an earlier daemon left in `folder`.
  TransferSpace(std::string folder, const Limits& limits);

  // Null if there is none.
  std::shared_ptr<Transfer> Find(const std::string& name);
  // A transfer that this creates is empty and unwanted.
  std::shared_ptr<Transfer> FindOrCreate(const std::string& name);
  // Sets how much of the quota `transfer` takes. Fails, and changes nothing, if that does not fit.
  void Reserve(Transfer& transfer, uint64_t bytes, uint64_t file_count);
  void Delete(const std::string& name);
  // Removes the transfers that nothing uses and that are unwanted or have expired. Call it often.
  void Sweep();

  uint64_t bytes_in_use() const { return in_use_; }

 private:
  bool TryReserve(Transfer& transfer, uint64_t bytes);
  // Removes an unwanted transfer or the longest idle upload, and returns whether there was one.
  bool MakeRoom();
  size_t count();
  void Remove(const std::string& name);
  bool IsDue(const std::shared_ptr<Transfer>& transfer) const;

  const std::string folder_;
  const Limits limits_;
  // This is held while a folder is made or renamed away. It is taken before `mutex_`.
  std::mutex folders_mutex_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Transfer>> transfers_;
  std::atomic<uint64_t> in_use_ = 0;
};

}  // namespace pdconv::server
