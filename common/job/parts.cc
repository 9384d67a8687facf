#include "common/job/parts.h"

#include <algorithm>
#include <queue>

namespace pdconv {

std::vector<const OutputFile*> FilesOfPart(const Output& output, const v1::Part& part) {
  std::vector<std::pair<uint64_t, const OutputFile*>> by_size;
  by_size.reserve(output.files.size());
  for (const OutputFile& file : output.files) by_size.emplace_back(file.size(), &file);
  std::ranges::stable_sort(by_size, std::greater(), [](const auto& file) { return file.first; });

  // The largest file left goes to the part with the fewest bytes so far.
  using Load = std::pair<uint64_t, uint32_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (uint32_t index = 0; index < std::min<size_t>(part.count(), by_size.size()); ++index) {
    loads.emplace(0, index);
  }
  std::vector<const OutputFile*> files;
  for (const auto& [size, file] : by_size) {
    const auto [bytes, index] = loads.top();
    loads.pop();
    loads.emplace(bytes + size, index);
    if (index == part.index()) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace pdconv
