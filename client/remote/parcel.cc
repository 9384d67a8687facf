#include "client/remote/parcel.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "client/files/file_tree.h"
#include "common/base/text.h"

namespace pdconv::client {
namespace {

namespace fs = std::filesystem;

// Links are left as they are: in a Hugging Face cache, the link has the name that matters.
fs::path AbsolutePath(const std::string& path) {
  return (fs::absolute(path) / "").lexically_normal().parent_path();
}

// Packs `paths`, each named as it lies relative to the folder that holds `entry`.
Parcel Pack(const std::string& entry, const std::vector<std::string>& paths) {
  Parcel parcel{.entry = TransferName(entry)};
  const fs::path local_top = AbsolutePath(entry).parent_path();
  const fs::path sent_top = fs::path(parcel.entry).parent_path();
  std::map<std::string, std::string> path_by_name;
  for (const std::string& path : paths) {
    const fs::path below = AbsolutePath(path).lexically_relative(local_top);
    if (*below.begin() == "..") {
      Refuse("cannot upload {}: it needs {}, which is outside its folder", Quote(entry),
             Quote(path));
    }
    if (!IsUtf8(below.native())) Refuse("cannot upload {}: its name is not UTF-8", Quote(path));
    path_by_name.emplace(sent_top / below, path);
  }
  for (const auto& [name, path] : path_by_name) {
    parcel.files.push_back({name, parcel.inputs.Open(path)});
  }
  return parcel;
}

// A model's config and tokenizer.
bool IsCompanion(std::string_view name) {
  constexpr std::array kEndings = {".json", ".txt", ".model", ".tiktoken", ".jinja"};
  return !name.ends_with(".index.json") &&
         std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

void AddCompanions(const std::string& folder, std::vector<std::string>& paths) {
  for (const std::string& name : NamesIn(folder)) {
    const std::string path = JoinPath(folder, name);
    if (IsCompanion(name) && IsRegularFile(path)) paths.push_back(path);
  }
}

}  // namespace

std::string TransferName(const std::string& path) {
  const fs::path normal = (fs::path(path) / "").lexically_normal().parent_path();
  const bool stays_below =
      normal.is_relative() && !normal.empty() && normal != "." && *normal.begin() != "..";
  return stays_below ? normal : AbsolutePath(path).filename();
}

std::vector<std::string> FilesOfCheckpoint(const std::string& path, const ReadOptions& options,
                                           const Session& session) {
  Cancellation cancellation;
  const std::stop_callback cancel(session.signals.any, [&] { cancellation.Cancel(); });
  std::vector<std::string> paths;
  Runtime runtime(session.options.runtime);
  const Runtime::PlanMemory memory = runtime.RunMetered(cancellation, path, [&] {
    Inputs inputs({}, &cancellation);
    const Checkpoint checkpoint = ReadCheckpoint(path, options, inputs);
    for (const Inputs::Opened& file : inputs.opened()) paths.emplace_back(file.path);
    if (!checkpoint.model_folder.empty()) AddCompanions(checkpoint.model_folder, paths);
  });
  return paths;
}

Parcel PackCheckpoint(const std::string& path, const ReadOptions& options, const Session& session) {
  return Pack(path, FilesOfCheckpoint(path, options, session));
}

Parcel PackWhole(const std::string& path) {
  std::vector<std::string> paths;
  ForEachFile(path, [&](const std::string& file, const FileStatus&) { paths.push_back(file); });
  return Pack(path, paths);
}

Parcel PackBytes(const std::string& path, std::string bytes) {
  Parcel parcel{.entry = TransferName(path)};
  parcel.files.push_back({parcel.entry, MemorySource(std::move(bytes))});
  return parcel;
}

}  // namespace pdconv::client
