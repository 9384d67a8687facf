#include "common/runtime/executor.h"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <optional>
#include <thread>

#include "common/tensor/kernels/strided_copy.h"

namespace pdconv {
namespace {

// No disk takes more than this many threads produce.
constexpr unsigned kMaxDefaultThreads = 16;
constexpr int kDiskThreads = 8;
// A compute thread's scratch, and a decoder's.
constexpr uint64_t kBytesPerThread = kReadScratchBytes + kMiB;
constexpr uint64_t kMaxArenaBytes = kGiB;

int AffordableThreads(uint64_t memory, int wanted) {
  const uint64_t threads =
      wanted > 0 ? wanted : std::min(std::thread::hardware_concurrency(), kMaxDefaultThreads);
  // Past a share of the memory, the buffers need it more.
  const uint64_t affordable = std::max(memory / 3, std::min(memory * 3 / 5, 2 * kBytesPerThread));
  return static_cast<int>(std::max<uint64_t>(std::min(threads, affordable / kBytesPerThread), 1));
}

uint64_t ArenaBytes(uint64_t memory, int threads) {
  const uint64_t rest = memory - threads * kBytesPerThread;
  // A tenth is for seams.
  return std::min(rest - rest / 10, kMaxArenaBytes);
}

}  // namespace

struct Executor::Pools {
  explicit Pools(int threads) : compute(threads), disk(std::max(kDiskThreads, threads)) {}

  boost::asio::thread_pool compute;
  boost::asio::thread_pool disk;
  std::once_flag decode_started;
  std::optional<boost::asio::thread_pool> decode;
};

Executor::Executor(uint64_t memory, int threads)
    : threads_(AffordableThreads(memory, threads)),
      arena_(ArenaBytes(memory, threads_), (threads_ + kDiskThreads) * kUsualBufferBytes),
      pools_(std::make_unique<Pools>(threads_)) {}

Executor::~Executor() = default;

void Executor::Post(Pool pool, std::function<void()> task) {
  if (pool == Pool::kDecode) {
    std::call_once(pools_->decode_started, [&] { pools_->decode.emplace(threads_); });
    boost::asio::post(*pools_->decode, std::move(task));
  } else {
    boost::asio::post(pool == Pool::kCompute ? pools_->compute : pools_->disk, std::move(task));
  }
}

}  // namespace pdconv
