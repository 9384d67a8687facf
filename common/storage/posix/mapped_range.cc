#include "common/storage/posix/mapped_range.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/interprocess/mapped_region.hpp>
#include <csignal>
#include <mutex>

#include "common/base/sizes.h"

namespace pdconv {
namespace {

namespace ipc = boost::interprocess;

// Lets Boost map a file that is already open, rather than open its path again.
struct OpenFileMapping {
  int file;
  ipc::mapping_handle_t get_mapping_handle() const { return {file, false}; }
};

// While one lives, SIGBUS in its range on this thread turns the range into zeros. Carrying on,
// unlike jumping out of the handler, skips no destructor.
class BusErrorGuard {
 public:
  explicit BusErrorGuard(const ipc::mapped_region& region)
      : begin_(static_cast<std::byte*>(region.get_address())), end_(begin_ + region.get_size()) {
    static std::once_flag installed;
    std::call_once(installed, [] {
      struct sigaction action{};
      action.sa_sigaction = Handle;
      action.sa_flags = SA_SIGINFO;
      sigaction(SIGBUS, &action, &earlier_action);
    });
    active = this;
  }
  ~BusErrorGuard() { active = nullptr; }

  bool fired() const { return fired_; }

 private:
  static void Handle(int /*signal*/, siginfo_t* info, void* /*context*/) {
    BusErrorGuard* guard = active;
    if (guard != nullptr && info->si_addr >= guard->begin_ && info->si_addr < guard->end_ &&
        mmap(guard->begin_, guard->end_ - guard->begin_, PROT_READ,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
      guard->fired_ = true;
    } else {
      sigaction(SIGBUS, &earlier_action, nullptr);
    }
  }

  static inline thread_local std::atomic<BusErrorGuard*> active = nullptr;
  static inline struct sigaction earlier_action{};

  std::byte* begin_;
  std::byte* end_;
  std::atomic<bool> fired_ = false;
};

}  // namespace

bool SuitsMapping(const Descriptor& file) {
  static constexpr uint32_t kZfsMagic = 0x2fc12fc1;
  static constexpr std::array<uint32_t, 7> kLocal = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, kZfsMagic};
  struct statfs status{};
  return fstatfs(file.get(), &status) == 0 &&
         std::ranges::find(kLocal, static_cast<uint32_t>(status.f_type)) != kLocal.end();
}

bool VisitMappedRange(const Descriptor& file, uint64_t offset, uint64_t length,
                      std::string_view path, const Source::Visitor& visit) {
  // In whole huge pages, which the kernel maps with one entry each where the cache holds them so.
  const uint64_t start = RoundDown(offset, kHugePageBytes);
  const uint64_t end = RoundUp(offset + length, kHugePageBytes);
  ipc::mapped_region region;
  try {
    region = ipc::mapped_region(OpenFileMapping{file.get()}, ipc::read_only,
                                static_cast<ipc::offset_t>(start), end - start);
  } catch (const ipc::interprocess_exception&) {
    return false;
  }
  const BusErrorGuard guard(region);
  visit(static_cast<const std::byte*>(region.get_address()) + (offset - start));
  if (guard.fired()) FailChanged(path);
  return true;
}

}  // namespace pdconv
