#include "client/terminal/report.h"

#include <format>

#include "client/terminal/json.h"
#include "client/terminal/output.h"
#include "common/base/sizes.h"
#include "common/base/text.h"

namespace pdconv::client {
namespace {

std::string DescribeConversion(const v1::Report& report) {
  if (report.skipped()) return std::format("{} is up to date\n", Quote(report.output()));
  const std::string files =
      report.file_count() == 1 ? "" : " in " + Count(report.file_count(), "file");
  return std::format("wrote {}: {}, {} transposed, {}{} ({} to {})\n", Quote(report.output()),
                     Count(report.tensor_count(), "tensor"), report.transposed_count(),
                     FormatSize(report.output_bytes()), files, Escape(report.input_format()),
                     Escape(report.output_format()));
}

std::string DescribeVerification(const v1::Report& report) {
  if (report.difference_count() == 0) {
    return std::format("{} matches {}: {} compared\n", Quote(report.output()),
                       Quote(report.input()), Count(report.tensor_count(), "tensor"));
  }
  std::string text;
  for (const v1::Difference& difference : report.differences()) {
    text += std::format("{}: {}\n", Quote(difference.tensor()), Escape(difference.description()));
  }
  const uint64_t unlisted = report.difference_count() - report.differences().size();
  if (unlisted > 0) text += std::format("and {} more\n", unlisted);
  return text + std::format("{} differs from {} in {}\n", Quote(report.output()),
                            Quote(report.input()), Count(report.difference_count(), "tensor"));
}

}  // namespace

void PrintConversion(const v1::Report& report, bool json) {
  if (!json) SayNotes(report.notes());
  Print(json ? ToJson(report) + "\n" : DescribeConversion(report));
}

int PrintVerification(const v1::Report& report, bool json) {
  if (!json) SayNotes(report.notes());
  Print(json ? ToJson(report) + "\n" : DescribeVerification(report));
  return report.difference_count() == 0 ? 0 : 1;
}

void SayNotes(const google::protobuf::RepeatedPtrField<std::string>& notes) {
  // Flushing first keeps the lines in order when stdout and stderr go to the same place.
  FlushResults();
  for (const std::string& note : notes) Say("note: " + note);
}

}  // namespace pdconv::client
