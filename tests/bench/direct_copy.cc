// The floor: copies files into one by parallel direct writes, and syncs it.
// Shares no code with pdconv.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

constexpr int kThreads = 8;
constexpr off_t kChunkBytes = 4 << 20;
constexpr off_t kBlockBytes = 4096;

template <typename Result>
Result Must(Result result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::_Exit(1);
}

off_t WholeBlocks(off_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes; }

struct Chunk {
  int file;
  off_t from;
  off_t to;
};

void CopyChunks(const std::vector<Chunk>& chunks, int out, std::atomic<size_t>& next) {
  void* buffer = std::aligned_alloc(kChunkBytes, kChunkBytes);
  madvise(buffer, kChunkBytes, MADV_HUGEPAGE);
  for (size_t index = 0; (index = next++) < chunks.size();) {
    const auto [file, from, to] = chunks[index];
    const off_t length = Must(pread(file, buffer, kChunkBytes, from), "pread");
    Must(pwrite(out, buffer, WholeBlocks(length), to), "pwrite");
  }
  std::free(buffer);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: direct_copy FROM... TO\n", stderr);
    return 2;
  }
  std::vector<Chunk> chunks;
  off_t total = 0;
  for (int arg = 1; arg < argc - 1; ++arg) {
    const int in = Must(open(argv[arg], O_RDONLY), "open");
    const off_t size = Must(lseek(in, 0, SEEK_END), "lseek");
    for (off_t at = 0; at < size; at += kChunkBytes) chunks.push_back({in, at, total + at});
    total += WholeBlocks(size);
  }
  const int out = Must(open(argv[argc - 1], O_WRONLY | O_CREAT | O_EXCL | O_DIRECT, 0666), "open");
  Must(fallocate(out, 0, 0, total), "fallocate");
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(kThreads);
  for (auto& thread : threads) thread = std::jthread([&] { CopyChunks(chunks, out, next); });
  threads.clear();
  Must(fsync(out), "fsync");
}
