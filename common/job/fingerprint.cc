#include "common/job/fingerprint.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/job/plan_target.h"
#include "common/job/request.h"
#include "common/storage/bytes/checksum.h"

namespace pdconv {
namespace {

// Raise this in any release that writes other bytes for the same input and options. Other releases
// leave it alone, so that an upgrade does not make every stored output stale.
constexpr std::string_view kLastReleaseToChangeBytes = "0.1.0";

constexpr size_t kMaxSampledInputs = 64;
constexpr uint64_t kSampleBytes = 4 * kKiB;

bool IsTextFile(const std::string& target, Inputs& inputs) {
  const std::optional<FileStatus> status = inputs.files().Status(target);
  return status && status->kind == FileKind::kFile && IsJsonObject(*inputs.Open(target));
}

// Adds the mapping's options and text files. Those files count by content and not by time, since
// each pod has its own copy of a mounted one. Returns the paths of those that were read from disk.
std::set<std::string, std::less<>> AddMapping(v1::Mapping mapping, const Plan& plan, Inputs& inputs,
                                              Digest& digest) {
  std::set<std::string, std::less<>> paths;
  for (const v1::TextFile& used : mapping.used_files()) digest.Add(used.path());
  if (mapping.used_files().empty()) {
    for (const auto& [name, path] : plan.used_recipes) mapping.add_used_files()->set_path(path);
  }
  ForEachTextFile(mapping, [&](v1::TextFile& file) {
    if (file.has_content()) {
      digest.Add(file.content());
    } else if (&file != &mapping.like() || IsTextFile(file.path(), inputs)) {
      digest.Add(*inputs.Open(*paths.insert(file.path()).first));
    }
    file.Clear();
  });
  // A map has no fixed order when serialized.
  for (const auto& [name, value] :
       std::map<std::string, std::string>(mapping.set().begin(), mapping.set().end())) {
    digest.Add(name).Add(value);
  }
  mapping.clear_set();
  digest.Add(mapping.SerializeAsString());
  return paths;
}

// The samples catch a file that was replaced by another of the same size, with its time kept.
void AddSamples(const Source& file, Digest& digest) {
  const uint64_t length = std::min(kSampleBytes, file.size());
  const uint64_t last = file.size() - length;
  for (const uint64_t offset : {uint64_t{0}, last / 2, last}) {
    digest.Add(ReadBytes(file, offset, length));
  }
}

}  // namespace

std::string Fingerprint(const v1::Conversion& conversion, const Plan& plan, Inputs& inputs) {
  Digest digest;
  digest.Add(kLastReleaseToChangeBytes).Add(plan.output_format).Add(conversion.dtype());
  const auto text_paths = AddMapping(conversion.mapping(), plan, inputs, digest);
  size_t sampled = 0;
  for (const Inputs::Opened& input : inputs.opened()) {
    if (text_paths.contains(input.path)) continue;
    digest.Add(input.status.size).Add(input.status.modified_ns);
    if (sampled++ < kMaxSampledInputs) AddSamples(*input.source, digest);
  }
  for (const OutputFile& file : plan.output.files) {
    digest.Add(file.path);
    for (const Segment& segment : file.segments) {
      digest.Add(segment.literal).Add(segment.tensor.byte_count());
    }
  }
  return digest.Text();
}

}  // namespace pdconv
