#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "common/storage/bytes/source.h"

namespace pdconv {

// Scratch space on disk, where one job puts the bytes that it has decoded. Any thread may call.
class Spool : public Source {
 public:
  // Sets `length` bytes aside, and returns their offset.
  uint64_t Allocate(uint64_t length) { return end_.fetch_add(length); }
  virtual void Write(uint64_t offset, std::span<const std::byte> bytes) const = 0;

  uint64_t size() const override { return end_; }

 private:
  std::atomic<uint64_t> end_ = 0;
};

using SpoolMaker = std::function<std::shared_ptr<Spool>()>;

}  // namespace pdconv
