#include "server/transfers/workspace.h"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>

#include "common/base/text.h"
#include "proto/rpc/conventions.h"
#include "server/transfers/download.h"
#include "server/transfers/upload.h"

namespace pdconv::server {

Workspace::Workspace(FileSystem roots, TransferSpace& space, std::string job_id)
    : files_(std::move(roots)), space_(space), job_id_(std::move(job_id)) {}

void Workspace::Bind(v1::Conversion& conversion) {
  output_is_download_ = conversion.output().starts_with(rpc::kDownloadPrefix);
  BindPath(*conversion.mutable_input());
  BindPath(*conversion.mutable_output());
  BindPath(*conversion.mutable_emit_map());
  v1::Mapping& mapping = *conversion.mutable_mapping();
  const auto bind_file = [this](v1::TextFile* file) {
    if (!file->has_content()) BindPath(*file->mutable_path());
  };
  if (mapping.has_recipe_file()) bind_file(mapping.mutable_recipe_file());
  if (mapping.has_name_map()) bind_file(mapping.mutable_name_map());
  if (mapping.has_layers()) bind_file(mapping.mutable_layers());
  if (mapping.has_like()) bind_file(mapping.mutable_like());
}

void Workspace::Bind(v1::Inspection& inspection) { BindPath(*inspection.mutable_input()); }

void Workspace::BindPath(std::string& path) {
  if (path.starts_with(rpc::kUploadPrefix)) {
    const size_t slash = path.find('/');
    if (slash == std::string::npos) {
      Fail(ErrorKind::kUsage, "{} names no file; write upload:ID/PATH", Quote(path));
    }
    const std::string inside = path.substr(slash + 1);
    CheckTransferPath(inside);
    const size_t start = rpc::kUploadPrefix.size();
    const auto upload = HoldCompleteUpload(space_, path.substr(start, slash - start));
    Reach(upload, /*writable=*/false);
    path = JoinPath(upload->files(), inside);
  } else if (path.starts_with(rpc::kDownloadPrefix)) {
    const std::string inside = path.substr(rpc::kDownloadPrefix.size());
    CheckTransferPath(inside);
    download_ = space_.FindOrCreate(DownloadName(job_id_));
    Reach(download_, /*writable=*/true);
    path = JoinPath(download_->files(), inside);
    MakePrivateFolder(ParentPath(path));
  }
}

void Workspace::Reach(const std::shared_ptr<Transfer>& transfer, bool writable) {
  if (std::ranges::find(holds_, transfer) != holds_.end()) return;
  holds_.push_back(transfer);
  files_ = files_.With({.path = transfer->files(), .writable = writable});
}

void Workspace::ReserveOutput(uint64_t bytes) {
  if (output_is_download_) space_.Reserve(*download_, bytes, 1);
}

void Workspace::Shorten(std::string& text) const {
  for (const auto& transfer : holds_) boost::erase_all(text, transfer->files() + "/");
}

v1::Report Workspace::Present(v1::Report report) const {
  Shorten(*report.mutable_input());
  Shorten(*report.mutable_output());
  for (std::string& note : *report.mutable_notes()) Shorten(note);
  return report;
}

v1::Listing Workspace::Present(v1::Listing listing) const {
  for (std::string& note : *listing.mutable_notes()) Shorten(note);
  return listing;
}

}  // namespace pdconv::server
