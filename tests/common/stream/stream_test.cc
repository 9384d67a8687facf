#include "common/stream/stream.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "common/stream/shared_blocks.h"
#include "common/stream/windows.h"
#include "tests/support/faulty_os.h"
#include "tests/support/files.h"
#include "tests/support/random_views.h"
#include "tests/support/tensors.h"

namespace pdconv::testing {
namespace {

std::string Streamed(const OutputFile& file, Executor& executor) {
  const TempFolder folder;
  Staging staging(Destination({}, folder / "out"), {});
  const Cancellation cancellation;
  Payloads payloads;
  std::atomic<uint64_t> done = 0;
  TaskGroup tasks(executor, cancellation, [] {});
  StreamFiles(std::array{&file}, staging, payloads, tasks, done);
  staging.Publish([](const std::string&) {});
  EXPECT_EQ(done, file.size());
  return ReadFile(folder / "out");
}

TEST(Stream, BytesDependOnNeitherBudgetNorThreads) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const TempFolder folder;
    int files = 0;
    RandomViews views(seed, [&](const std::string& bytes) {
      return Inputs().Open(folder.Write(std::to_string(files++), bytes));
    });
    OutputFile file;
    std::string expected;
    for (int64_t count = views.Between(1, 30); count > 0; --count) {
      const auto [tensor, bytes] = views.Next(views.Between(1, count == 1 ? 1'500'000 : 5000));
      const std::string literal(views.Between(0, 5000), static_cast<char>(count));
      file.segments.push_back({literal, tensor});
      expected += literal + bytes;
    }
    for (const uint64_t memory : {kMinExecutorBytes, views.Between(21, 200) * kMiB}) {
      Executor executor(memory, static_cast<int>(views.Between(1, 6)));
      ASSERT_TRUE(Streamed(file, executor) == expected) << "seed " << seed << ", memory " << memory;
    }
  }
}

// Fills and writes each window in turn, as the executor would. Counts the tiles in `tiles`.
std::string Assembled(const OutputFile& file, const WindowLimits& limits, int& tiles) {
  std::string written(RoundUp(file.size(), kBlockBytes), '?');
  uint64_t written_bytes = 0;
  SharedBlocks shared_blocks(file.size());
  for (const Window& window : WindowsOf(file, limits)) {
    EXPECT_LE(window.buffer_bytes(), limits.large_bytes);
    tiles += window.run_count > 1 ? 1 : 0;
    std::vector<std::byte> buffer(window.buffer_bytes());
    for (const auto& fills : window.tasks) {
      for (const Fill& fill : fills) fill.CopyTo(buffer.data());
    }
    for (uint64_t run = 0; run < window.run_count; ++run) {
      const auto [offset, bytes] = shared_blocks.Merge(
          window.file_offset + run * window.file_pitch,
          &buffer[window.buffer_offset() + run * window.buffer_pitch], window.run_bytes);
      EXPECT_EQ((bytes.data() - buffer.data()) % kBlockBytes, 0);
      std::memcpy(written.data() + offset, bytes.data(), bytes.size());
      written_bytes += bytes.size();
    }
  }
  EXPECT_EQ(written_bytes, written.size());
  return written;
}

// These windows are far smaller than real ones, so that small tensors are cut in every possible
// way.
TEST(Windows, CoverAFileExactlyOnceWhateverTheirSize) {
  int tiles = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    RandomViews views(seed, MemorySource);
    auto [tensor, expected] = views.Next(views.Between(1, 60'000));
    const bool tall = seed % 25 == 0;
    if (tall) {
      tensor = Counting({views.Between(33'000, 50'000), views.Between(13, 16)}).Transpose();
      expected = BytesOf(tensor);
    }
    const std::string literal(views.Between(0, 9000), 'x');
    expected.insert(0, literal).append("end");
    expected.resize(RoundUp(expected.size(), kBlockBytes));
    const WindowLimits limits{static_cast<uint64_t>(views.Between(100, 20'000)),
                              static_cast<uint64_t>(views.Between(tall ? 90 : 30, 200)) * kKiB};
    ASSERT_TRUE(Assembled({"", {{literal, tensor}, {"end"}}}, limits, tiles) == expected)
        << "seed " << seed;
  }
  EXPECT_GT(tiles, 0);
}

TEST(Stream, WritesATallTransposeInTiles) {
  const OutputFile file{"", {{"head", Counting({70'001, 131}).Transpose()}, {"tail"}}};
  Executor executor(kMinExecutorBytes, 2);
  int tiles = 0;
  Assembled(file, WindowLimitsFor(executor.arena()), tiles);
  EXPECT_GT(tiles, 1);
  EXPECT_TRUE(Streamed(file, executor) == BytesOf(file));
}

TEST(Stream, WritesBufferedWhereDirectWritesAreRefused) {
  const OutputFile file{"", {{"head", Counting({900, 1001}).Transpose()}}};
  Executor executor(kMinExecutorBytes, 2);
  int refused = 0;
  const FaultyOs os([&](const FaultyOs::Call& call) {
    if (call.name != "write" || (fcntl(call.file, F_GETFL) & O_DIRECT) == 0) return 0;
    ++refused;
    return EINVAL;
  });
  EXPECT_TRUE(Streamed(file, executor) == BytesOf(file));
  EXPECT_GT(refused, 0);
}

// Zeros, which count how many of their bytes were asked for ahead of need.
class PrefetchCounter final : public Source {
 public:
  uint64_t size() const override { return 8 * kMiB; }
  void Read(uint64_t /*offset*/, std::span<std::byte> out) const override {
    std::ranges::fill(out, std::byte{0});
  }
  void Prefetch(uint64_t /*offset*/, uint64_t length) const override { prefetched += length; }

  mutable std::atomic<uint64_t> prefetched = 0;
};

TEST(Stream, ReadsAheadOfEveryTensorThatIsReadOutOfOrder) {
  const auto source = std::make_shared<PrefetchCounter>();
  const auto prefetched_mebibytes = [&](const Tensor& tensor) {
    const OutputFile file{"", {{"", tensor}}};
    for (const Window& window : WindowsOf(file, {.plain_bytes = kMiB, .large_bytes = 4 * kMiB})) {
      if (window.read_ahead != nullptr) window.read_ahead->Prefetch([] {});
    }
    return CeilDiv(source->prefetched.exchange(0), kMiB);
  };
  const Tensor matrix = Tensor::Contiguous(source, DType::kFloat32, {2048, 1024});
  const Tensor reshaped = matrix.Transpose().Reshape({512, 4096});
  EXPECT_EQ(prefetched_mebibytes(matrix), 0);
  EXPECT_EQ(prefetched_mebibytes(matrix.Transpose()), 8);
  EXPECT_EQ(prefetched_mebibytes(reshaped), 8);
  EXPECT_EQ(prefetched_mebibytes(reshaped.Transpose()), 8);
  EXPECT_EQ(prefetched_mebibytes(reshaped.Slice(0, 0, 256)), 8);
  EXPECT_EQ(prefetched_mebibytes(Tensor::Concat({reshaped, reshaped}, 0)), 16);

  Executor executor(kMinExecutorBytes, 2);
  Streamed({"", {{"", reshaped}}}, executor);
  EXPECT_EQ(CeilDiv(source->prefetched.load(), kMiB), 8);
}

}  // namespace
}  // namespace pdconv::testing
