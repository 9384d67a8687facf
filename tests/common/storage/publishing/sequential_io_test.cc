#include "common/storage/publishing/sequential_io.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <string>

#include "common/base/error.h"
#include "common/storage/posix/file_system.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

std::string NumberedBytes(size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
  return bytes;
}

TEST(SequentialIo, FilesComeBackWholeHoweverTheyWereCut) {
  const TempFolder folder;
  for (const size_t buffer_count : {1, 2}) {
    SequentialWriter writer(kMiB, buffer_count);
    SequentialReader reader(kMiB);
    for (const size_t size : {size_t{0}, size_t{5}, kMiB, 3 * kMiB + 7}) {
      const std::string bytes = NumberedBytes(size);
      const std::string path = folder.Write("file", "");
      StagedFile file(FileSystem().Open(path, O_WRONLY), size, path);
      writer.Begin(file, 0);
      constexpr size_t kPieceBytes = 700'001;
      for (size_t at = 0; at < size; at += kPieceBytes) {
        writer.Append(std::string_view(bytes).substr(at, kPieceBytes));
        // An upload is flushed in the middle when it is committed.
        if (at == 2 * kPieceBytes) writer.Flush();
      }
      writer.Flush();
      file.Release();
      ASSERT_TRUE(ReadFile(path) == bytes) << size;

      std::string read;
      reader.Begin(path, size);
      for (std::string chunk; reader.offset() < size; read += chunk) reader.ReadChunk(chunk);
      EXPECT_TRUE(read == bytes) << size;
    }
  }
}

TEST(SequentialIo, AWriteThatFailsInTheBackgroundIsReported) {
  const TempFolder folder;
  const std::string path = folder.Write("file", "");
  StagedFile read_only(FileSystem().Open(path, O_RDONLY), kBlockBytes, path);
  SequentialWriter writer(kBlockBytes, 2);
  writer.Begin(read_only, 0);
  writer.Append(NumberedBytes(kBlockBytes));
  EXPECT_THROW(writer.Flush(), Error);
}

}  // namespace
}  // namespace pdconv::testing
