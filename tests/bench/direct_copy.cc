// The floor: copies a file with parallel direct writes and syncs it. Shares no code with pdconv.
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

void CopyChunks(int in, int out, off_t size, std::atomic<off_t>& next) {
  void* buffer = std::aligned_alloc(kChunkBytes, kChunkBytes);
  madvise(buffer, kChunkBytes, MADV_HUGEPAGE);
  for (off_t offset = 0; (offset = next.fetch_add(kChunkBytes)) < size;) {
    const off_t length = Must(pread(in, buffer, kChunkBytes, offset), "pread");
    const off_t blocks = (length + kBlockBytes - 1) / kBlockBytes;
    Must(pwrite(out, buffer, blocks * kBlockBytes, offset), "pwrite");
  }
  std::free(buffer);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: direct_copy FROM TO\n", stderr);
    return 2;
  }
  const int in = Must(open(argv[1], O_RDONLY), "open");
  const int out = Must(open(argv[2], O_WRONLY | O_CREAT | O_EXCL | O_DIRECT, 0666), "open");
  const off_t size = Must(lseek(in, 0, SEEK_END), "lseek");
  Must(fallocate(out, 0, 0, size + kBlockBytes), "fallocate");
  std::atomic<off_t> next = 0;
  std::vector<std::jthread> threads(kThreads);
  for (auto& thread : threads) thread = std::jthread(CopyChunks, in, out, size, std::ref(next));
  threads.clear();
  Must(ftruncate(out, size), "ftruncate");
  Must(fsync(out), "fsync");
}
