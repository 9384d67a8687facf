#include "client/remote/offer_scope.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "client/files/file_tree.h"
#include "client/remote/unescape.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/job/files.h"
#include "proto/rpc/conventions.h"

namespace pdconv::client {
namespace {

// Only this much of a file is searched for a path.
constexpr uint64_t kMaxSearchedBytes = 16 * kMiB;
// A path that is spelled out in a file stands between two of these characters.
constexpr std::string_view kDelimiters = " \t\r\n\"',:[]{}";
// A path as it is written may be this much longer than its normal form, with parts such as "./".
constexpr size_t kSpellingSlack = 64;

// The parts of `path` after those of `folder`, if it lies below that folder.
std::optional<std::vector<std::string_view>> PartsBelow(const std::string& folder,
                                                        std::string_view path) {
  std::string prefix = folder == "." ? "" : folder;
  if (!prefix.empty() && prefix != "/") prefix += '/';
  if (!path.starts_with(prefix) || path.size() == prefix.size()) return std::nullopt;
  std::vector<std::string_view> parts = SplitAt(path.substr(prefix.size()), '/');
  if (parts.front().empty() || std::ranges::contains(parts, "..")) return std::nullopt;
  return parts;
}

bool IsHidden(std::string_view name) { return name.starts_with('.'); }

// Whether `text`, which is from `file`, has a delimited word that leads to `path` from the file's
// folder.
bool HasPath(std::string_view text, const std::string& file, const std::string& path) {
  const std::string name = BaseName(path);
  for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    const size_t end = at + name.size();
    if (end < text.size() && !kDelimiters.contains(text[end])) continue;
    for (size_t start = end - std::min(end, path.size() + kSpellingSlack); start <= at; ++start) {
      if (start != 0 && !kDelimiters.contains(text[start - 1])) continue;
      const std::string_view word = text.substr(start, end - start);
      const std::string joined =
          word.starts_with('/') ? std::string(word) : JoinPath(ParentPath(file), word);
      if (rpc::NormalPath(joined) == path) return true;
    }
  }
  return false;
}

bool SpellsOut(const std::string& file, const std::string& path) {
  const FileStatus status = FileSystem().Status(file).value_or(FileStatus());
  const std::string text = FileSystem().ReadHead(file, status, kMaxSearchedBytes);
  return HasPath(text, file, path) || HasPath(Unescaped(text), file, path);
}

}  // namespace

void OfferScope::AddCheckpoint(const std::string& path) {
  const std::string normal = rpc::NormalPath(path);
  named_.insert(normal);
  std::error_code unreachable;
  if (std::filesystem::is_directory(normal, unreachable)) {
    checkpoint_folders_.push_back(normal);
    outer_folders_.insert(ParentPath(normal));
  } else if (IsRegularFile(normal)) {
    checkpoint_files_.push_back(normal);
    neighbourhoods_.insert(ParentPath(normal));
    outer_folders_.insert(ParentPath(ParentPath(normal)));
  }
}

void OfferScope::AddText(const std::string& path) {
  const std::string normal = rpc::NormalPath(path);
  named_.insert(normal);
  if (IsRegularFile(normal)) text_files_.push_back(normal);
}

void OfferScope::AddAlone(const std::string& path) { named_.insert(rpc::NormalPath(path)); }

void OfferScope::AddRealFolder(const std::string& real_path) {
  outer_folders_.insert(ParentPath(real_path));
}

OfferScope::Grant OfferScope::GrantFor(v1::FileQuestion::Kind kind, const std::string& path) {
  if (path != rpc::NormalPath(path) || path.contains('\0')) return Grant::kNothing;
  if (IsOffered(kind, path)) return Grant::kEverything;
  if (kind != v1::FileQuestion::LIST && AddIfSpelledOut(path)) return Grant::kEverything;
  const bool is_beside = outer_folders_.contains(ParentPath(path));
  return kind == v1::FileQuestion::STATUS && is_beside ? Grant::kExistence : Grant::kNothing;
}

bool OfferScope::IsOffered(v1::FileQuestion::Kind kind, const std::string& path) const {
  const bool lists = kind == v1::FileQuestion::LIST;
  if (neighbourhoods_.contains(path) || std::ranges::contains(checkpoint_folders_, path))
    return true;
  if (!lists && named_.contains(path)) return true;
  if (!lists && neighbourhoods_.contains(ParentPath(path)) && !IsHidden(BaseName(path)))
    return true;
  return std::ranges::any_of(checkpoint_folders_, [&](const std::string& folder) {
    const auto parts = PartsBelow(folder, path);
    return parts && std::none_of(parts->begin(), parts->end() - (lists ? 0 : 1), IsHidden);
  });
}

bool OfferScope::AddIfSpelledOut(const std::string& path) {
  const auto spells_out = [&](const std::string& file) { return SpellsOut(file, path); };
  if (std::ranges::any_of(text_files_, spells_out)) {
    AddText(path);
    return true;
  }
  const auto spells_out_below = [&](const std::string& file) {
    return PartsBelow(ParentPath(file), path) && spells_out(file);
  };
  if (!std::ranges::any_of(checkpoint_files_, spells_out_below)) return false;
  named_.insert(path);
  neighbourhoods_.insert(ParentPath(path));
  return true;
}

}  // namespace pdconv::client
