#include "common/runtime/executor.h"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <optional>
#include <thread>

#include "common/tensor/kernels/strided_copy.h"

namespace pdconv {
namespace {

// More threads than this make data faster than any disk can take it.
constexpr unsigned kMaxDefaultThreads = 16;
constexpr int kDiskThreads = 8;
// Each compute thread has scratch space for reading, and may have a decoder running beside it.
constexpr uint64_t kBytesPerThread = kReadScratchBytes + kMiB;
constexpr uint64_t kMaxArenaBytes = kGiB;

int AffordableThreads(uint64_t memory, int wanted) {
  const uint64_t threads =
      wanted > 0 ? wanted : std::min(std::thread::hardware_concurrency(), kMaxDefaultThreads);
  // Threads take their scratch space from the memory for buffers, and small buffers slow a job more
  // than few threads do. So threads get a third of the memory. The second thread is worth more than
  // the later ones, and may bring that up to three fifths.
  const uint64_t usual_share = memory / 3;
  const uint64_t share_for_two = std::min(memory * 3 / 5, 2 * kBytesPerThread);
  const uint64_t affordable = std::max(usual_share, share_for_two) / kBytesPerThread;
  return static_cast<int>(std::max<uint64_t>(std::min(threads, affordable), 1));
}

uint64_t ArenaBytes(uint64_t memory, int threads) {
  const uint64_t rest = memory - threads * kBytesPerThread;
  // A tenth is left for the disk blocks that windows share (stream/shared_blocks.h).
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

void Executor::Post(Pool pool, Task task) {
  if (pool == Pool::kDecode) {
    std::call_once(pools_->decode_started, [&] { pools_->decode.emplace(threads_); });
    boost::asio::post(*pools_->decode, std::move(task));
  } else {
    boost::asio::post(pool == Pool::kCompute ? pools_->compute : pools_->disk, std::move(task));
  }
}

}  // namespace pdconv
