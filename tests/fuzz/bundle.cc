#include "tests/fuzz/bundle.h"

#include <re2/re2.h>

#include <algorithm>
#include <initializer_list>

namespace pdconv::testing {
namespace {

constexpr std::string_view kFileMarker = "\n@@@ ";

// Returns the numbers as little-endian 32-bit words.
std::string Uint32s(std::initializer_list<size_t> words) {
  std::string bytes;
  for (const auto word : words) bytes.append(reinterpret_cast<const char*>(&word), 4);
  return bytes;
}

}  // namespace

Bundle ParseBundle(std::string_view bytes) {
  static const RE2 plain_path(R"((\w{1,20}/){0,3}\.?\w[\w.-]{0,60})");
  Bundle files;
  for (size_t start = bytes.find(kFileMarker); start < bytes.size();) {
    start += kFileMarker.size();
    const size_t end = bytes.find(kFileMarker, start);
    const std::string_view file = bytes.substr(start, end - start);
    const std::string name(file.substr(0, file.find('\n')));
    if (RE2::FullMatch(name, plain_path)) {
      files[name] = file.substr(std::min(name.size() + 1, file.size()));
    }
    start = end;
  }
  // Drop any file whose name another file needs as a folder.
  std::erase_if(files, [&](const auto& file) {
    const auto next = files.lower_bound(file.first + "/");
    return next != files.end() && next->first.starts_with(file.first + "/");
  });
  return files;
}

std::string ZipOf(const Bundle& files) {
  std::string body;
  std::string directory;
  for (const auto& [name, bytes] : files) {
    // These fields are in both records. The member is stored, and has no time and no CRC.
    const std::string shared =
        std::string(14, '\0') + Uint32s({bytes.size(), bytes.size(), name.size()});
    directory.append("PK\1\2").append(2, '\0').append(shared).append(10, '\0');
    directory.append(Uint32s({body.size()})).append(name);
    body.append("PK\3\4").append(shared).append(name).append(bytes);
  }
  return body + directory + "PK\5\6" +
         Uint32s({0, files.size() * 0x10001, directory.size(), body.size()}) + std::string(2, '\0');
}

}  // namespace pdconv::testing
