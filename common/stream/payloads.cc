#include "common/stream/payloads.h"

#include <algorithm>
#include <typeinfo>

#include "common/base/checked.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr uint64_t kCheckTaskBytes = 8 * kMiB;
constexpr size_t kMaxRangesPerTask = 1024;
constexpr size_t kMaxQueuedChecks = 128;

}  // namespace

void Payloads::Add(const Tensor& tensor, std::string_view name) {
  for (const Piece& piece : tensor.pieces()) Add(*piece.source, name);
}

void Payloads::Add(const Source& source, std::string_view name) {
  // Most sources are plain ranges. They need no work of their own, and visiting one twice costs
  // less than remembering it.
  if (typeid(source) != typeid(RangeSource) && !seen_.insert(&source).second) return;
  if (const auto* encoded = dynamic_cast<const EncodedSource*>(&source)) {
    encoded_.push_back(encoded);
  }
  const auto* checksummed = dynamic_cast<const ChecksummedSource*>(&source);
  if (checksummed != nullptr && source.size() > 0) {
    checks_.push_back({checksummed, name});
    added_bytes_ += source.size();
  }
  source.ForEachDependency([&](const Source& dependency) { Add(dependency, name); });
}

uint64_t Payloads::DecodedBytes(const Inputs& inputs) const {
  uint64_t total = 0;
  for (const EncodedSource* source : encoded_) total = CheckedAdd(total, source->size());
  if (const uint64_t limit = MaxOutputBytes(inputs.total_bytes()); total > limit) {
    Refuse("the input unpacks to {}, past the limit of {}; unpack it first", FormatSize(total),
           FormatSize(limit));
  }
  return total;
}

void Payloads::Decode(TaskGroup& tasks, const Inputs& inputs, const SpoolMaker& make_spool,
                      ProgressCounter& progress) {
  if (encoded_.empty()) return;
  const uint64_t total = DecodedBytes(inputs);
  if (spool_ == nullptr) spool_ = make_spool();
  progress.Begin(v1::Progress::DECODING, 0, total);
  // The largest go first, so that the threads finish at about the same time.
  std::ranges::sort(encoded_, std::greater(), &EncodedSource::size);
  for (const EncodedSource* source : encoded_) {
    tasks.Wait(2 * tasks.executor().threads());
    tasks.Post(Executor::Pool::kDecode, [&, source] {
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
  while (posted_bytes_ + 2 * kCheckTaskBytes <= goal) PostNextCheck(tasks);
}

void Payloads::FinishChecks(TaskGroup& tasks) {
  while (next_check_ < checks_.size()) PostNextCheck(tasks);
  tasks.Wait();
  for (const Check& check : checks_) {
    if (!check.Confirm()) Fail(ErrorKind::kInternal, "internal error: a CRC was left unchecked");
  }
  checks_.clear();
  next_check_ = added_bytes_ = posted_bytes_ = 0;
}

void Payloads::PostNextCheck(TaskGroup& tasks) {
  std::vector<Range> ranges;
  uint64_t room = kCheckTaskBytes;
  while (room > 0 && ranges.size() < kMaxRangesPerTask && next_check_ < checks_.size()) {
    const Check& check = checks_[next_check_];
    const uint64_t length = std::min(room, check.source->size() - next_offset_);
    ranges.push_back({check, next_offset_, length});
    room -= length;
    posted_bytes_ += length;
    next_offset_ = (next_offset_ + length) % check.source->size();
    if (next_offset_ == 0) ++next_check_;
  }
  tasks.Wait(kMaxQueuedChecks);
  tasks.Post(Executor::Pool::kCompute, [ranges = std::move(ranges)] {
    for (const auto& [check, offset, length] : ranges) {
      check.source->SumRest(offset, length);
      check.Confirm();
    }
  });
}

bool Payloads::Check::Confirm() const {
  return WithContext([&] { return "tensor " + Quote(tensor); }, [&] { return source->Check(); });
}

}  // namespace pdconv
