#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pdconv {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;
inline constexpr uint64_t kHugePageBytes = 2 * kMiB;
// The alignment that direct reads and writes need, in the file and in memory.
inline constexpr uint64_t kBlockBytes = 4 * kKiB;

// Reads "256MiB", "1.5 gb", "512Mi" or "4096". KB, MB, GB and TB are powers of 1000; KiB, Ki and
// a bare K (and so on) are powers of 1024. Fails with kUsage.
uint64_t ParseSize(std::string_view text);

// Formats a size for people to read, such as "512 B" or "1.5 GiB".
std::string FormatSize(uint64_t bytes);

template <typename T>
constexpr T CeilDiv(T value, T unit) {
  return value / unit + (value % unit != 0 ? 1 : 0);
}

constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) { return CeilDiv(value, unit) * unit; }
constexpr uint64_t RoundDown(uint64_t value, uint64_t unit) { return value / unit * unit; }

}  // namespace pdconv
