#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace pdconv {

// The system calls on which the promises about crashes and full disks rest. Tests override them
// to inject faults. Each returns what the call returns, and sets errno. Any thread may call.
class Os {
 public:
  virtual ~Os() = default;

  static Os& Get();
  // Puts `os` in place of the real one; nullptr restores it.
  static void Replace(Os* os);

  // With `beneath`, follows no link and never leaves `folder`.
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

// Owns an open file or folder. In each method, `path` only names it in the error.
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

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  // Fills `out`. Fails with kRetry if the file ends first, since it must then have shrunk.
  void Read(uint64_t offset, std::span<std::byte> out, std::string_view path) const;
  void Write(uint64_t offset, std::span<const std::byte> bytes, std::string_view path) const;
  // Returns 0 or an errno value.
  int TryWrite(uint64_t offset, std::span<const std::byte> bytes) const;
  void Sync(std::string_view path) const;
  // For written files: a network volume may report a failed write only here.
  void Close(std::string_view path);

 private:
  int number_ = -1;
};

// Fails with kRetry.
[[noreturn]] void FailChanged(std::string_view path);

}  // namespace pdconv
