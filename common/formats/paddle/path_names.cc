#include "common/formats/paddle/path_names.h"

#include <algorithm>
#include <format>
#include <string_view>
#include <unordered_set>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

// Returns the reason why `name` cannot be a path below a folder, or nothing if it can.
std::string_view PathFault(std::string_view name) {
  if (name.starts_with('/')) return "it starts with '/'";
  if (name.contains('\0')) return "it holds a NUL byte";
  // This is well below the system's limit of 4096 bytes, which must hold the output's path too.
  if (name.size() > 1024) return "it is longer than the limit of 1024 bytes";
  for (size_t start = 0; start <= name.size();) {
    const std::string_view part = name.substr(start, name.find('/', start) - start);
    if (part.empty()) return "a part of it is empty";
    if (part == "." || part == "..") return "a part of it is '.' or '..'";
    if (part.size() > 255) return "a part of it is longer than the limit of 255 bytes";
    start += part.size() + 1;
  }
  return {};
}

[[noreturn]] void RefuseAsPath(std::string_view name, std::string_view fault) {
  Refuse("tensor {}: this format makes a path of each name, and {}; rename it, or write pdparams",
         Quote(name), fault);
}

}  // namespace

void CheckNamesArePaths(std::span<const Entry> entries) {
  std::unordered_set<std::string_view> folders;
  for (const Entry& entry : entries) {
    const std::string_view name = entry.name;
    if (const std::string_view fault = PathFault(name); !fault.empty()) RefuseAsPath(name, fault);
    for (size_t end = name.find('/'); end != std::string_view::npos;
         end = name.find('/', end + 1)) {
      folders.insert(name.substr(0, end));
    }
  }
  for (const Entry& entry : entries) {
    if (!folders.contains(entry.name)) continue;
    const std::string prefix = entry.name + "/";
    const auto inside = std::ranges::find_if(
        entries, [&](const Entry& other) { return other.name.starts_with(prefix); });
    RefuseAsPath(entry.name, std::format("{} needs a folder there", Quote(inside->name)));
  }
}

Output LayOutFilePerTensor(std::span<const Entry> entries,
                           const std::function<std::string(const Tensor&)>& header) {
  CheckNamesArePaths(entries);
  Output output{.is_folder = true};
  output.files.reserve(entries.size());
  for (const Entry& entry : entries) {
    output.files.push_back({entry.name, {{header(entry.tensor), entry.tensor, entry.name}}});
  }
  return output;
}

}  // namespace pdconv
