// The job's thread cuts the output into windows, and borrows a buffer for each. Waiting for that
// buffer is the only flow control. Compute tasks fill the buffer, the last of them posts the
// writes, and the last write returns the buffer to the arena.
#include "common/stream/stream.h"

#include <algorithm>
#include <mutex>

#include "common/stream/shared_blocks.h"

namespace pdconv {
namespace {

constexpr uint64_t kWriteTaskBytes = 2 * kMiB;
constexpr size_t kMaxQueuedTasks = 256;
// The arena grows early only for a job of at least this many large windows. A shorter one would
// touch pages that it never needs.
constexpr uint64_t kMinWindowsToWarmUp = 12;

// An output file, which its first write opens and its last write finishes. So few files are open at
// once, however many the output has.
class FileInProgress {
 public:
  FileInProgress(const OutputFile& file, Staging& staging, std::atomic<uint64_t>& done)
      : path_(file.path),
        size_(file.size()),
        staging_(staging),
        done_(done),
        shared_blocks_(size_) {}

  uint64_t size() const { return size_; }

  void Write(uint64_t offset, std::byte* run, uint64_t length) {
    StagedFile& file = Opened();
    if (length > 0) {
      const SharedBlocks::Blocks blocks = shared_blocks_.Merge(offset, run, length);
      if (!blocks.bytes.empty()) file.Write(blocks.offset, blocks.bytes);
    }
    done_ += length;
    if (written_.fetch_add(length) + length == size_) staging_.Finish(file);
  }

 private:
  StagedFile& Opened() {
    const std::lock_guard lock(opening_);
    if (failure_) std::rethrow_exception(failure_);
    try {
      if (file_ == nullptr) file_ = staging_.Create(path_, size_);
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
    return *file_;
  }

  const std::string& path_;
  uint64_t size_;
  Staging& staging_;
  std::atomic<uint64_t>& done_;
  SharedBlocks shared_blocks_;
  std::mutex opening_;
  std::unique_ptr<StagedFile> file_;
  std::exception_ptr failure_;
  std::atomic<uint64_t> written_ = 0;
};

struct WindowInProgress {
  std::shared_ptr<FileInProgress> file;
  Window window;
  Arena::Buffer buffer;
  std::atomic<size_t> filled_tasks = 0;

  // Writes bytes [begin, end) of one run.
  void Write(uint64_t run, uint64_t begin, uint64_t end) const {
    file->Write(window.file_offset + run * window.file_pitch + begin,
                buffer.get() + window.buffer_offset() + run * window.buffer_pitch + begin,
                end - begin);
  }
};

void PostWrites(const std::shared_ptr<WindowInProgress>& work, TaskGroup& tasks) {
  const Window& window = work->window;
  const uint64_t runs_per_task = std::max<uint64_t>(kWriteTaskBytes / window.run_bytes, 1);
  for (uint64_t first = 0; first < window.run_count; first += runs_per_task) {
    const uint64_t last = std::min(first + runs_per_task, window.run_count);
    // A long run is cut at block boundaries, so that its tasks share no block.
    const uint64_t phase = (window.file_offset + first * window.file_pitch) % kBlockBytes;
    for (uint64_t begin = 0, end = 0; begin < window.run_bytes; begin = end) {
      end = RoundDown(phase + begin, kBlockBytes) + kWriteTaskBytes - phase;
      if (end + kWriteTaskBytes / 2 > window.run_bytes) end = window.run_bytes;
      tasks.Post(Executor::Pool::kDisk, [work, first, last, begin, end] {
        for (uint64_t run = first; run < last; ++run) work->Write(run, begin, end);
      });
    }
  }
}

void PostFills(const std::shared_ptr<WindowInProgress>& work, TaskGroup& tasks) {
  for (const std::vector<Fill>& fills : work->window.tasks) {
    tasks.Post(Executor::Pool::kCompute, [work, &fills, &tasks] {
      for (const Fill& fill : fills) fill.CopyTo(work->buffer.get());
      if (++work->filled_tasks == work->window.tasks.size()) PostWrites(work, tasks);
    });
  }
}

}  // namespace

WindowLimits WindowLimitsFor(const Arena& arena) {
  return {.plain_bytes = std::min(kUsualBufferBytes, arena.size() / 8),
          .large_bytes = arena.size() / 2};
}

void StreamFiles(std::span<const OutputFile* const> files, Staging& staging, Payloads& payloads,
                 TaskGroup& tasks, std::atomic<uint64_t>& done) {
  uint64_t total = 0;
  for (const OutputFile* file : files) total += file->size();
  uint64_t issued = 0;
  const WindowLimits limits = WindowLimitsFor(tasks.executor().arena());
  std::unique_lock tile_row(tasks.executor().tile_row_mutex(), std::defer_lock);

  for (const OutputFile* file : files) {
    const auto target = std::make_shared<FileInProgress>(*file, staging, done);
    if (target->size() == 0) {
      tasks.Post(Executor::Pool::kDisk, [target] { target->Write(0, nullptr, 0); });
    }
    // Touching a page of the arena for the first time is slow. If the arena grows now, the small
    // windows that come first do that touching, while the job is waiting for the disk anyway.
    const uint64_t largest = LargestWindowBytes(*file, limits);
    if (total / kMinWindowsToWarmUp >= largest) tasks.executor().arena().Expect(largest);
    for (Window window : WindowsOf(*file, limits)) {
      issued += window.run_bytes * window.run_count;
      if (window.read_ahead != nullptr) {
        tasks.Post(Executor::Pool::kDisk, [&tasks, tensor = window.read_ahead] {
          tensor->Prefetch([&] { tasks.CheckStopped(); });
        });
      }
      tasks.Wait(kMaxQueuedTasks);
      if (window.row_continues && !tile_row) tile_row.lock();
      const auto work = std::make_shared<WindowInProgress>();
      work->file = target;
      work->buffer = tasks.Borrow(window.buffer_bytes());
      if (!window.row_continues && tile_row) tile_row.unlock();
      work->window = std::move(window);
      PostFills(work, tasks);
      payloads.PostChecks(tasks, static_cast<double>(issued) / static_cast<double>(total));
    }
  }
  payloads.FinishChecks(tasks);
}

}  // namespace pdconv
