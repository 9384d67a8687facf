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

namespace pdconv::server {

// How the names of uploads start.
inline constexpr const char* kUploadNames = "upload-";

// Fails with kUsage unless `path` is relative and stays below where it starts.
void CheckTransferPath(std::string_view path);

// One upload or download on disk. It stays for as long as anyone holds it.
class Transfer {
 public:
  explicit Transfer(std::string folder) : folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }
  // Where the caller's files are.
  std::string files() const { return folder_ + "/files"; }

  // Whether it goes as soon as no one holds it, and not only once it has been idle for long.
  std::atomic<bool> unwanted = false;
  std::atomic<bool> has_writer = false;

 private:
  friend class TransferSpace;

  const std::string folder_;
  uint64_t reserved_ = 0;
  std::filesystem::file_time_type last_used_;
};

// The folder of all transfers, with their quota and their expiry. Any thread may call.
class TransferSpace {
 public:
  struct Limits {
    uint64_t quota;
    size_t count;
    std::chrono::seconds idle_time;
    // When room is short, an upload that has been idle this long gives way: it can be sent again.
    std::chrono::seconds grace_time;
  };

  // Takes over what an earlier daemon left in `folder`.
  TransferSpace(std::string folder, const Limits& limits);

  // Null if there is none.
  std::shared_ptr<Transfer> Find(const std::string& name);
  // A new one is empty and unwanted.
  std::shared_ptr<Transfer> FindOrCreate(const std::string& name);
  // Sets how much of the quota `transfer` takes. Fails, and changes nothing, if that does not fit.
  void Reserve(Transfer& transfer, uint64_t bytes, uint64_t file_count);
  void Delete(const std::string& name);
  // Removes those that no one holds and that are unwanted or idle. Call it often.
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
  // Held while a folder is made or renamed away. Taken before `mutex_`.
  std::mutex folders_mutex_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Transfer>> transfers_;
  std::atomic<uint64_t> in_use_ = 0;
};

}  // namespace pdconv::server
