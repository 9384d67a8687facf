#include "server/transfers/transfer_space.h"

#include <algorithm>
#include <climits>
#include <format>
#include <ranges>
#include <vector>

#include "common/base/random_id.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/job/files.h"
#include "proto/rpc/errors.h"
#include "server/support/files.h"
#include "server/support/log.h"

namespace pdconv::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTrashPrefix = "trash-";
// The disk space that a file is taken to need beyond its bytes.
constexpr uint64_t kFileOverhead = 4 * kKiB;
constexpr size_t kMaxTransferPathBytes = 2 * kKiB;

}  // namespace

void CheckTransferPath(std::string_view path) {
  const auto is_name = [](auto part) {
    const std::string_view name(part.begin(), part.end());
    return !name.empty() && name != "." && name != ".." && name.size() <= NAME_MAX &&
           !name.contains('\0');
  };
  if (path.empty() || path.size() > kMaxTransferPathBytes ||
      !std::ranges::all_of(path | std::views::split('/'), is_name)) {
    Fail(ErrorKind::kUsage,
         "{} cannot name a file of an upload or download; give a relative path of up to {}, with "
         "no part that is empty, '.' or '..'",
         Quote(path), FormatSize(kMaxTransferPathBytes));
  }
}

void EndWriting::operator()(Transfer* transfer) const { transfer->has_writer_ = false; }

TransferSpace::TransferSpace(std::string folder, const Limits& limits)
    : folder_(std::move(folder)), limits_(limits) {
  MakePrivateFolder(folder_);
  for (const auto& entry : fs::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    auto transfer = std::make_shared<Transfer>(entry.path());
    transfer->last_used_ = entry.last_write_time();
    transfer->unwanted = name.starts_with(kTrashPrefix);
    MakePrivateFolder(transfer->files());
    for (const WalkedFile& file : WalkFiles(transfer->files())) {
      transfer->reserved_ += file.status.size + kFileOverhead;
    }
    in_use_ += transfer->reserved_;
    transfers_.emplace(name, std::move(transfer));
  }
}

std::shared_ptr<Transfer> TransferSpace::Find(const std::string& name) {
  const auto now = fs::file_time_type::clock::now();
  std::shared_ptr<Transfer> transfer;
  {
    const std::lock_guard lock(mutex_);
    const auto found = transfers_.find(name);
    if (found == transfers_.end()) return nullptr;
    transfer = found->second;
    transfer->last_used_ = now;
  }
  // The folder's time tells the next daemon how long the transfer has been idle.
  fs::last_write_time(transfer->folder(), now);
  return transfer;
}

std::shared_ptr<Transfer> TransferSpace::FindOrCreate(const std::string& name) {
  if (auto transfer = Find(name)) return transfer;
  if (count() >= limits_.count) MakeRoom();
  const std::lock_guard folders_lock(folders_mutex_);
  if (auto transfer = Find(name)) return transfer;
  if (count() >= limits_.count) {
    throw rpc::StatusError(
        grpc::RESOURCE_EXHAUSTED,
        std::format("the daemon holds its limit of {} uploads and downloads; try again later",
                    limits_.count));
  }
  auto transfer = std::make_shared<Transfer>(folder_ + "/" + name);
  transfer->unwanted = true;
  transfer->last_used_ = fs::file_time_type::clock::now();
  MakePrivateFolder(transfer->files());
  SyncFolder(transfer->folder());
  SyncFolder(folder_);
  const std::lock_guard lock(mutex_);
  return transfers_[name] = std::move(transfer);
}

void TransferSpace::Reserve(Transfer& transfer, uint64_t bytes, uint64_t file_count) {
  const uint64_t wanted = std::min(bytes, UINT64_MAX / 2) + file_count * kFileOverhead;
  if (TryReserve(transfer, wanted)) return;
  if (wanted > limits_.quota) {
    Refuse("a transfer of {} exceeds the daemon's quota of {}; raise its --transfer-quota",
           FormatSize(wanted), FormatSize(limits_.quota));
  }
  while (MakeRoom()) {
    if (TryReserve(transfer, wanted)) return;
  }
  throw rpc::StatusError(
      grpc::RESOURCE_EXHAUSTED,
      std::format("the daemon has no room for {} more: {} of its --transfer-quota of {} is taken; "
                  "try again later, or raise that if this job alone needs more",
                  FormatSize(wanted), FormatSize(in_use_), FormatSize(limits_.quota)));
}

bool TransferSpace::TryReserve(Transfer& transfer, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const uint64_t others = in_use_ - transfer.reserved_;
  if (bytes > transfer.reserved_ && others + bytes > limits_.quota) return false;
  transfer.reserved_ = bytes;
  in_use_ = others + bytes;
  return true;
}

bool TransferSpace::MakeRoom() {
  std::string chosen;
  {
    const std::lock_guard lock(mutex_);
    auto oldest = fs::file_time_type::clock::now() - limits_.grace_time;
    for (const auto& [name, transfer] : transfers_) {
      if (IsDue(transfer)) {
        chosen = name;
        break;
      }
      if (transfer.use_count() == 1 && name.starts_with(kUploadNames) &&
          transfer->last_used_ < oldest) {
        oldest = transfer->last_used_;
        chosen = name;
      }
    }
    if (chosen.empty()) return false;
    transfers_.at(chosen)->unwanted = true;
  }
  Remove(chosen);
  return true;
}

size_t TransferSpace::count() {
  const std::lock_guard lock(mutex_);
  return transfers_.size();
}

void TransferSpace::Delete(const std::string& name) {
  if (const auto transfer = Find(name)) transfer->unwanted = true;
  Remove(name);
}

void TransferSpace::Sweep() {
  std::vector<std::string> due;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, transfer] : transfers_) {
      if (transfer.use_count() > 1) transfer->last_used_ = fs::file_time_type::clock::now();
      if (IsDue(transfer)) due.push_back(name);
    }
  }
  for (const std::string& name : due) Remove(name);
}

// The first outside pointer to a transfer is only ever made under `mutex_`. So a transfer that has
// none stays unused for as long as the caller holds that mutex.
bool TransferSpace::IsDue(const std::shared_ptr<Transfer>& transfer) const {
  const auto idle = fs::file_time_type::clock::now() - transfer->last_used_;
  return transfer.use_count() == 1 && (transfer->unwanted || idle > limits_.idle_time);
}

void TransferSpace::Remove(const std::string& name) {
  // The folder is renamed before it is emptied, so that a kill never leaves half a transfer under
  // its own name.
  const std::string trash = std::format("{}/{}{}", folder_, kTrashPrefix, RandomId());
  {
    const std::scoped_lock lock(folders_mutex_, mutex_);
    const auto found = transfers_.find(name);
    if (found == transfers_.end() || !IsDue(found->second)) return;
    if (fs::exists(found->second->folder())) fs::rename(found->second->folder(), trash);
    in_use_ -= found->second->reserved_;
    transfers_.erase(found);
  }
  fs::remove_all(trash);
  Log(Level::kDebug, "transfer removed", {{"transfer", name}});
}

}  // namespace pdconv::server
