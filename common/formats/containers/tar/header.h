#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>

namespace pdconv::tar {

inline constexpr uint64_t kBlockBytes = 512;

// The block that comes before each member of a tar. Its numbers are octal text or, if the first
// byte has its top bit set, big-endian binary.
struct Header {
  static constexpr char kFile = '0';
  // A member of one of these types is not a file. Its content describes the next member.
  static constexpr char kLongName = 'L';
  static constexpr char kAttributes = 'x';

  std::array<char, 100> name;
  std::array<char, 8> mode;
  std::array<char, 16> owner;
  std::array<char, 12> size;
  std::array<char, 12> modified;
  std::array<char, 8> checksum;
  char type;
  std::array<char, 100> link;
  std::array<char, 8> magic;
  std::array<char, 80> owner_names_and_device;
  std::array<char, 155> name_prefix;
  std::array<char, 12> unused;

  // Returns the value that `checksum` must have.
  uint64_t Sum() const {
    Header blanked = *this;
    blanked.checksum.fill(' ');
    const auto* bytes = reinterpret_cast<const unsigned char*>(&blanked);
    return std::ranges::fold_left(std::span(bytes, sizeof blanked), uint64_t{0}, std::plus());
  }
};
static_assert(sizeof(Header) == kBlockBytes);

}  // namespace pdconv::tar
