#include "common/job/listing.h"

#include <algorithm>
#include <format>

#include "common/base/error.h"
#include "common/base/sizes.h"

namespace pdconv {
namespace {

constexpr size_t kListingBytes = 256 * kKiB;
// A tensor may have more sources or steps than one message can hold, so their list is cut here.
constexpr size_t kMaxHistoryBytes = 256 * kKiB;

template <typename Items, typename Spell>
void AddHistory(const Items& items, const Spell& spell,
                google::protobuf::RepeatedPtrField<std::string>& out) {
  size_t bytes = 0;
  for (const auto& item : items) {
    if (bytes > kMaxHistoryBytes) {
      *out.Add() = std::format("and {} more", items.size() - out.size());
      return;
    }
    bytes += (*out.Add() = spell(item)).size() + 4;
  }
}

void Describe(const Entry& entry, const Table& table, v1::TensorInfo& info) {
  info.set_name(entry.name);
  info.set_dtype(entry.foreign_dtype.empty() ? std::string(Name(entry.tensor.dtype()))
                                             : entry.foreign_dtype);
  info.mutable_shape()->Add(entry.tensor.shape().begin(), entry.tensor.shape().end());
  if (!entry.internal_name.empty()) info.set_internal_name(entry.internal_name);
  if (!entry.problem.empty()) info.set_problem(entry.problem);
  AddHistory(entry.sources, std::identity(), *info.mutable_sources());
  AddHistory(entry.steps, [&](uint32_t step) { return table.steps[step]; }, *info.mutable_steps());
}

}  // namespace

void SendListing(const Table& table, const std::string& format, const JobContext& context,
                 const ListingSink& sink) {
  v1::Listing listing;
  listing.set_format(format);
  listing.set_layout(table.layout == Layout::kTorch ? "torch" : "paddle");
  listing.set_tensor_count(table.entries.size());
  uint64_t total = 0;
  for (const Entry& entry : table.entries) {
    total += std::min(entry.tensor.byte_count(), UINT64_MAX - total);
  }
  listing.set_tensor_bytes(total);
  listing.mutable_notes()->Add(table.notes.begin(), table.notes.end());

  size_t bytes = 0;
  for (const Entry& entry : table.entries) {
    if (bytes >= kListingBytes) {
      context.cancellation.Check();
      sink(listing);
      listing.Clear();
      bytes = 0;
    }
    v1::TensorInfo& info = *listing.add_tensors();
    Describe(entry, table, info);
    bytes += info.ByteSizeLong() + sizeof info;
  }
  sink(listing);
}

}  // namespace pdconv
