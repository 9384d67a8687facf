#include "common/formats/containers/zip/inflate.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "common/base/error.h"
#include "common/base/sizes.h"

namespace pdconv {
namespace {

struct Inflater {
  inflate_state state;
  std::array<uint8_t, 256 * kKiB> in;
  std::array<uint8_t, 256 * kKiB> out;
};

}  // namespace

void Inflate(const Source& compressed, Framing framing, const EncodedSource::Sink& sink) {
  const auto inflater = std::make_unique_for_overwrite<Inflater>();
  auto& [state, in, out] = *inflater;
  isal_inflate_init(&state);
  state.crc_flag = framing == Framing::kGzip ? ISAL_GZIP : ISAL_DEFLATE;
  uint64_t offset = 0;
  while (state.block_state != ISAL_BLOCK_FINISH) {
    if (state.avail_in == 0) {
      state.next_in = in.data();
      state.avail_in = std::min<uint64_t>(in.size(), compressed.size() - offset);
      compressed.Read(offset, std::as_writable_bytes(std::span(in).first(state.avail_in)));
      offset += state.avail_in;
    }
    const bool starved = state.avail_in == 0;
    state.next_out = out.data();
    state.avail_out = out.size();
    const int status = isal_inflate(&state);
    const size_t produced = out.size() - state.avail_out;
    if (status != ISAL_DECOMP_OK ||
        (starved && produced == 0 && state.block_state != ISAL_BLOCK_FINISH)) {
      Refuse("its compressed data is damaged or cut short; save or fetch it again");
    }
    sink(std::as_bytes(std::span(out).first(produced)));
  }
}

}  // namespace pdconv
