#include "common/pipeline/payloads.h"

#include <algorithm>

#include "common/base/checked.h"
#include "common/base/limits.h"
#include "common/io/checksum.h"

namespace pdconv {
namespace {

constexpr uint64_t kCheckTaskBytes = 8 * kMiB;
constexpr size_t kMaxRangesPerTask = 1024;
constexpr size_t kMaxQueuedChecks = 128;

}  // namespace

void Payloads::Add(const Tensor& tensor) {
  for (const Piece& piece : tensor.pieces()) Add(*piece.source);
}

void Payloads::Add(const Source& source) {
  if (!seen_.insert(&source).second) return;
  if (const auto* encoded = dynamic_cast<const EncodedSource*>(&source))
    encoded_.push_back(encoded);
  if (source.checksum() != nullptr && source.size() > 0) {
    checks_.emplace_back().source = &source;
    added_bytes_ += source.size();
  }
  source.ForEachDependency([this](const Source& dependency) { Add(dependency); });
}

void Payloads::Decode(TaskGroup& tasks, const Inputs& inputs,
                      const std::function<std::shared_ptr<Spool>()>& make_spool,
                      ProgressCounter& progress) {
  if (encoded_.empty()) return;
  uint64_t total = 0;
  for (const EncodedSource* source : encoded_) total = CheckedAdd(total, source->size());
  if (const uint64_t limit = MaxOutputBytes(inputs.total_bytes()); total > limit) {
    Refuse("the input unpacks to {}, past the limit of {}; unpack it first", FormatSize(total),
           FormatSize(limit));
  }
  if (spool_ == nullptr) spool_ = make_spool();
  progress.Begin(v1::Progress::DECODING, 0, total);
  // Largest first, so that the threads end together.
  std::ranges::sort(encoded_, std::greater(), &EncodedSource::size);
  for (const EncodedSource* source : encoded_) {
    tasks.Wait(2 * tasks.engine().threads());
    tasks.Post(Engine::Pool::kDecode, [&, source] {
      source->DecodeTo(spool_, [&](uint64_t bytes) {
        progress.done() += bytes;
        tasks.CheckStopped();
      });
    });
  }
  tasks.Wait();
  encoded_.clear();
}

void Payloads::PostChecks(TaskGroup& tasks, double fraction) {
  const auto goal = static_cast<uint64_t>(fraction * static_cast<double>(added_bytes_));
  while (posted_bytes_ < goal && next_check_ < checks_.size()) {
    std::vector<Range> ranges;
    uint64_t room = kCheckTaskBytes;
    while (room > 0 && ranges.size() < kMaxRangesPerTask && next_check_ < checks_.size()) {
      Check& check = checks_[next_check_];
      const uint64_t length = std::min(room, check.source->size() - next_offset_);
      ranges.push_back({&check, next_offset_, length});
      room -= length;
      posted_bytes_ += length;
      next_offset_ = (next_offset_ + length) % check.source->size();
      if (next_offset_ == 0) ++next_check_;
    }
    tasks.Wait(kMaxQueuedChecks);
    tasks.Post(Engine::Pool::kCompute, [ranges = std::move(ranges)] { Sum(ranges); });
  }
  if (next_check_ == checks_.size()) added_bytes_ = posted_bytes_ = 0;
}

void Payloads::Sum(const std::vector<Range>& ranges) {
  for (const auto& [check, offset, length] : ranges) {
    const Source& source = *check->source;
    check->crc ^= Crc32Share(source, offset, length);
    if ((check->summed += length) == source.size()) CheckCrc32(*source.checksum(), check->crc);
  }
}

}  // namespace pdconv
