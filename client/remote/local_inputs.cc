#include "client/remote/local_inputs.h"

#include <filesystem>

#include "client/files/file_tree.h"
#include "client/files/mapping_files.h"
#include "client/remote/parcel.h"
#include "common/job/request.h"
#include "common/storage/publishing/destination.h"

namespace pdconv::client {
namespace {

void OpenCheckpoint(const std::string& path, const std::string& select, const Session& session,
                    Inputs& inputs) {
  if (path.empty() || IsAbsent(path)) return;
  try {
    const ReadOptions reading{.select = select, .everything = select.empty()};
    for (const std::string& file : FilesOfCheckpoint(path, reading, session)) inputs.Open(file);
  } catch (const Error& error) {
    // The path may mean another file to the daemon. If not, the job will report it.
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kDenied) throw;
  }
}

Inputs OpenLocalInputs(const v1::Conversion& local, bool transfers, const Session& session) {
  const v1::Mapping& mapping = local.mapping();
  Inputs inputs;
  const auto open = [&](const std::string& path) {
    if (IsRegularFile(path)) inputs.Open(path);
  };
  ForEachTextFile(mapping, [&](const v1::TextFile& file) { open(file.path()); });
  for (const auto& [name, path] : FilesUsedByRecipe(mapping)) open(path);
  if (!transfers) return inputs;
  open(local.input());
  OpenCheckpoint(local.input(), mapping.select(), session, inputs);
  if (!IsListingFile(mapping.like().path())) {
    OpenCheckpoint(mapping.like().path(), "", session, inputs);
  }
  return inputs;
}

}  // namespace

void CheckApartFromLocalInputs(const v1::Conversion& local, bool transfers,
                               const Session& session) {
  for (const std::string& path : {local.output(), local.emit_map()}) {
    std::error_code unreachable;
    if (!std::filesystem::exists(path, unreachable)) continue;
    Destination(FileSystem(), path).CheckApartFrom(OpenLocalInputs(local, transfers, session));
  }
}

}  // namespace pdconv::client
