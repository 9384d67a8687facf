#include "common/storage/posix/mapped_range.h"

#include <sys/mman.h>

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

// While a guard exists, a SIGBUS that this thread raises inside the region replaces the region with
// zeros. The reader then carries on, whereas jumping out of the handler would skip destructors.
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

bool VisitMappedRange(const Descriptor& file, uint64_t offset, uint64_t length,
                      std::string_view path, const Source::Visitor& visit) {
  // Map whole huge pages. Where the page cache holds the file in huge pages, the kernel can then
  // map each with a single entry.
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
