#include "client/remote/shipment.h"

#include <filesystem>
#include <format>

#include "client/backend/local_backend.h"
#include "client/files/file_tree.h"
#include "client/files/mapping_files.h"
#include "client/remote/download.h"
#include "client/remote/local_inputs.h"
#include "client/remote/upload.h"
#include "client/terminal/listing.h"
#include "common/base/text.h"
#include "common/job/request.h"
#include "common/mapping/options.h"
#include "proto/rpc/conventions.h"

namespace pdconv::client {
namespace {

// A request holds at most two such files, which any daemon takes. Larger ones are uploaded.
constexpr uint64_t kMaxInlineBytes = 512 * kKiB;

// A path of the daemon's own, even if it looks like one of a transfer.
std::string DaemonPath(const std::string& path) {
  const bool has_prefix =
      path.starts_with(rpc::kUploadPrefix) || path.starts_with(rpc::kDownloadPrefix);
  return has_prefix ? "./" + path : path;
}

template <typename Request>
void SetWorkingDirectory(Request& request) {
  request.set_working_directory(std::filesystem::current_path());
  if (!IsUtf8(request.Utf8DebugString())) {
    Fail(ErrorKind::kUsage,
         "a daemon takes only UTF-8, and an argument or the working directory is not; rename it, "
         "or convert without --server");
  }
}

std::string ListLocally(const std::string& path, Session& session) {
  LocalBackend backend(session, session.signals.any);
  std::string json;
  WriteListingJson([&](const ListingSink& sink) { backend.InspectTarget(path, sink); },
                   ListingKind::kCheckpoint, [&](std::string_view text) { json += text; });
  return json;
}

}  // namespace

v1::Inspection Shipment::Prepare(v1::Inspection inspection) {
  SetWorkingDirectory(inspection);
  const ReadOptions reading{.select = inspection.select(), .everything = true};
  inspection.set_input(session_.options.upload
                           ? Send(PackCheckpoint(inspection.input(), reading, session_))
                           : DaemonPath(inspection.input()));
  return inspection;
}

v1::Conversion Shipment::Prepare(v1::Conversion conversion) {
  const Options& options = session_.options;
  SetWorkingDirectory(conversion);
  // Whatever can be refused here is, before a long upload.
  if (options.upload) CheckRequest(conversion, FileSystem());
  const Parcel input = PackInput(conversion);
  CheckApartFromLocalInputs(conversion, options.upload || options.download, session_);
  if (options.download) CheckDownloadable(conversion);

  PlaceInputs(conversion, input);
  for (std::string* path : {conversion.mutable_output(), conversion.mutable_emit_map()}) {
    if (path->empty()) continue;
    *path = options.download ? std::string(rpc::kDownloadPrefix) + TransferName(*path)
                             : DaemonPath(*path);
  }
  return conversion;
}

v1::Conversion Shipment::PrepareVerification(v1::Conversion conversion) {
  SetWorkingDirectory(conversion);
  PlaceInputs(conversion, PackInput(conversion));
  const std::string& output = conversion.output();
  const bool travels = session_.options.upload && !IsAbsent(output);
  conversion.set_output(travels ? Send(PackWhole(output)) : DaemonPath(output));
  return conversion;
}

void Shipment::Release() {
  for (const std::string& id : std::exchange(upload_ids_, {})) daemon_.DeleteUpload(id);
}

Parcel Shipment::PackInput(const v1::Conversion& conversion) const {
  if (!session_.options.upload) return {};
  return PackCheckpoint(conversion.input(), {.select = conversion.mapping().select()}, session_);
}

void Shipment::PlaceInputs(v1::Conversion& conversion, const Parcel& input) {
  purpose_ = JoinPath(conversion.working_directory(), conversion.output());
  v1::Mapping& mapping = *conversion.mutable_mapping();
  // A fault in the recipe is worded as the engine words it.
  const auto used_files = WithContext([&] { return Quote(conversion.input()); },
                                      [&] { return FilesUsedByRecipe(mapping); });
  ForEachTextFile(mapping, [&](v1::TextFile& file) {
    if (&file == &mapping.like()) return PlaceTarget(file);
    PlaceText(file);
  });
  for (const auto& [name, path] : used_files) {
    v1::TextFile& used = *mapping.add_used_files();
    used.set_path(name);
    used.set_content(Inputs().ReadWhole(path, kMaxRecipeBytes));
  }
  conversion.set_input(session_.options.upload ? Send(input) : DaemonPath(conversion.input()));
}

void Shipment::PlaceText(v1::TextFile& file) {
  if (!IsRegularFile(file.path())) return file.set_path(DaemonPath(file.path()));
  const SourcePtr source = Inputs().Open(file.path());
  if (source->size() > kMaxInlineBytes) return file.set_path(Send(PackWhole(file.path())));
  file.set_content(ReadBytes(*source, 0, source->size()));
}

void Shipment::PlaceTarget(v1::TextFile& target) {
  if (IsListingFile(target.path())) return PlaceText(target);
  if (!session_.options.upload || IsAbsent(target.path())) {
    return target.set_path(DaemonPath(target.path()));
  }
  // Only a target's names and shapes matter, so its weights stay here.
  std::string listing = ListLocally(target.path(), session_);
  if (listing.size() <= kMaxInlineBytes) return target.set_content(std::move(listing));
  target.set_path(Send(PackBytes(target.path(), std::move(listing))));
}

std::string Shipment::Send(const Parcel& parcel) {
  upload_ids_.push_back(Upload(parcel, purpose_, daemon_, session_.progress));
  return std::format("{}{}/{}", rpc::kUploadPrefix, upload_ids_.back(), parcel.entry);
}

}  // namespace pdconv::client
