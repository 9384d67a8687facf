#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/io/source.h"

namespace pdconv {

// Continues zip's CRC-32 over `bytes`. Start from 0.
uint32_t Crc32(uint32_t crc, std::span<const std::byte> bytes);

// What a range of `source` adds to the CRC-32 of the whole. The shares of ranges that cover it
// once XOR to that CRC, in any order, so threads can sum apart. `buffer` is scratch space.
uint32_t Crc32Share(const Source& source, uint64_t offset, uint64_t length,
                    std::span<std::byte> buffer);

// Fails with kInvalid unless `actual` is the recorded sum.
void CheckCrc32(const Checksum& expected, uint32_t actual);

// Sums a whole source now, if it has a checksum. For headers: the engine checks payloads.
void VerifyChecksum(const Source& source);

}  // namespace pdconv
