#pragma once

#include <sys/types.h>

#include <cstdint>
#include <expected>
#include <span>
#include <string_view>
#include <utility>

namespace pdconv {

// The system calls on which the promises about crashes and full disks rest. Tests override them to
// inject faults. Each method returns what the system call returns, and sets errno as it does. Any
// thread may call them.
class Os {
 public:
  virtual ~Os() = default;

  static Os& Get();
  // Puts `os` in place of the real one; nullptr restores it.
  static void Replace(Os* os);

  // With `beneath`, the call follows no link and never leaves `folder`.
  virtual int Open(int folder, const char* path, int flags, bool beneath);
  virtual ssize_t Read(int file, std::span<std::byte> out, uint64_t offset);
  virtual ssize_t Write(int file, std::span<const std::byte> bytes, uint64_t offset);
  virtual int Reserve(int file, uint64_t size);
  virtual int Truncate(int file, uint64_t size);
  virtual int SetAttribute(int file, const char* name, std::string_view value);
  virtual int Sync(int file);
  virtual int SyncFileSystem(int file);
  virtual int Close(int file);
  // `flags` are those of renameat2.
  virtual int Rename(int from_folder, const char* from, int to_folder, const char* to,
                     unsigned flags);
};

// The result of a method named Try...(): its value, or else the errno of the call that failed.
template <typename T = void>
using ErrnoOr = std::expected<T, int>;

// Owns an open file or folder. The `path` that a method takes only names the file in an error.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  // Takes what open(2) or its like has just returned.
  static ErrnoOr<Descriptor> FromOpen(int result);

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // Fills `out`. Fails with kRetry if the file ends first, since it must then have shrunk.
  void Read(uint64_t offset, std::span<std::byte> out, std::string_view path) const;
  void Write(uint64_t offset, std::span<const std::byte> bytes, std::string_view path) const;
  ErrnoOr<> TryWrite(uint64_t offset, std::span<const std::byte> bytes) const;
  void Sync(std::string_view path) const;
  // Call this on a file that was written, since a network volume may report a failed write only
  // when the file is closed.
  void Close(std::string_view path);

 private:
  int number_ = -1;
};

// Fails with kRetry, saying that the file changed while it was being read.
[[noreturn]] void FailChanged(std::string_view path);

}  // namespace pdconv
