#include "client/terminal/listing.h"

#include <algorithm>
#include <format>
#include <optional>

#include "client/terminal/output.h"
#include "client/terminal/report.h"
#include "common/base/sizes.h"
#include "common/base/text.h"

namespace pdconv::client {
namespace {

// One very long name should not push every row apart.
constexpr size_t kWidestNameColumn = 80;

void PrintTensor(const v1::TensorInfo& tensor, size_t name_width) {
  Print(std::format("{:{}}  {:8}  [{}]", Escape(tensor.name()), name_width, Escape(tensor.dtype()),
                    Join(tensor.shape(), ", ")));
  if (tensor.has_internal_name()) Print(std::format("  ({})", Escape(tensor.internal_name())));
  Print("\n");
  if (tensor.has_problem()) Print(std::format("    problem: {}\n", Escape(tensor.problem())));
  for (const std::string& source : tensor.sources()) {
    Print(std::format("    from: {}\n", Escape(source)));
  }
  for (const std::string& step : tensor.steps()) Print(std::format("    step: {}\n", Escape(step)));
}

std::string SummarizeListing(const v1::Listing& head, ListingKind kind) {
  const std::string totals =
      std::format("{}, {} ({}, {} layouts)", Count(head.tensor_count(), "tensor"),
                  FormatSize(head.tensor_bytes()), Escape(head.format()), Escape(head.layout()));
  return kind == ListingKind::kPlan ? "would write " + totals : totals;
}

void PrintListingTable(const ListingSource& source, ListingKind kind) {
  std::optional<v1::Listing> head;
  size_t name_width = 1;
  source([&](const v1::Listing& page) {
    if (!head) {
      head = page;
      head->clear_tensors();
    }
    for (const v1::TensorInfo& tensor : page.tensors()) {
      name_width = std::clamp(tensor.name().size(), name_width, kWidestNameColumn);
    }
    for (const v1::TensorInfo& tensor : page.tensors()) PrintTensor(tensor, name_width);
  });
  // The summary and notes come last, where a long listing does not scroll them out of sight.
  Print(SummarizeListing(head.value(), kind) + "\n");
  SayNotes(head->notes());
}

}  // namespace

void PrintListing(const ListingSource& source, ListingKind kind, bool json) {
  if (json) return WriteListingJson(source, kind, Print);
  PrintListingTable(source, kind);
}

void WriteListingJson(const ListingSource& source, ListingKind kind,
                      const JsonListWriter::Sink& sink) {
  const FieldNumbers plan_only = {v1::TensorInfo::kSourcesFieldNumber,
                                  v1::TensorInfo::kStepsFieldNumber};
  std::optional<JsonListWriter> writer;
  source([&](const v1::Listing& page) {
    if (!writer) writer.emplace(ToJson(page, {v1::Listing::kTensorsFieldNumber}), "tensors", sink);
    for (const v1::TensorInfo& tensor : page.tensors()) {
      writer->Add(kind == ListingKind::kPlan ? ToJson(tensor) : ToJson(tensor, plan_only));
    }
  });
  writer.value().Finish();
}

}  // namespace pdconv::client
