#include "server/transfers/request_files.h"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <utility>

#include "common/base/text.h"
#include "proto/rpc/conventions.h"
#include "server/support/files.h"
#include "server/transfers/download.h"
#include "server/transfers/offered_files.h"
#include "server/transfers/upload.h"

namespace pdconv::server {

RequestFiles::RequestFiles(FileSystem roots, TransferSpace& space, std::string job_id)
    : files_(std::move(roots)), space_(space), job_id_(std::move(job_id)) {}

void RequestFiles::Bind(v1::Conversion& conversion) {
  output_is_download_ = conversion.output().starts_with(rpc::kDownloadPrefix);
  for (const InputField& field : InputFieldsOf(conversion)) BindPath(field.path, field.role);
  BindPath(*conversion.mutable_output(), InputRole::kComparedOutput);
  BindPath(*conversion.mutable_emit_map(), InputRole::kText);
}

void RequestFiles::Bind(v1::Inspection& inspection) {
  for (const InputField& field : InputFieldsOf(inspection)) BindPath(field.path, field.role);
}

void RequestFiles::BindPath(std::string& path, InputRole role) {
  if (path.starts_with(rpc::kUploadPrefix)) {
    const size_t slash = path.find('/');
    if (slash == std::string::npos) {
      Fail(ErrorKind::kUsage, "{} names no file; write upload:ID/PATH", Quote(path));
    }
    const size_t start = rpc::kUploadPrefix.size();
    path = BindUpload(path.substr(start, slash - start), path.substr(slash + 1), role);
  } else if (path.starts_with(rpc::kDownloadPrefix)) {
    const std::string inside = path.substr(rpc::kDownloadPrefix.size());
    CheckTransferPath(inside);
    download_ = space_.FindOrCreate(DownloadName(job_id_));
    Reach(download_, /*writable=*/true);
    path = JoinPath(download_->files(), inside);
    MakePrivateFolder(ParentPath(path));
  }
}

std::string RequestFiles::BindUpload(const std::string& id, const std::string& inside,
                                     InputRole role) {
  for (const auto& offer : offers_) {
    if (offer->log().id() == id) return offer->MountedPath(inside, role);
  }
  if (std::unique_ptr<OfferLog> log = OfferLog::FindSealed(space_, id)) {
    transfers_.push_back(log->transfer());
    const std::vector<std::string> upload_ids = log->upload_ids();
    Mount(std::make_shared<OfferedFiles>(space_, std::move(log), upload_ids, nullptr));
    return offers_.back()->MountedPath(inside, role);
  }
  CheckTransferPath(inside);
  const std::shared_ptr<Transfer> upload = FindCompleteUpload(space_, id).transfer;
  Reach(upload, /*writable=*/false);
  return JoinPath(upload->files(), inside);
}

void RequestFiles::Mount(const std::shared_ptr<OfferedFiles>& offer) {
  offers_.push_back(offer);
  transfers_.append_range(offer->uploads());
  files_ = files_.Mounting(offer->prefix(), offer);
}

void RequestFiles::Reach(const std::shared_ptr<Transfer>& transfer, bool writable) {
  if (std::ranges::contains(transfers_, transfer)) return;
  transfers_.push_back(transfer);
  files_ = files_.With({.path = transfer->files(), .writable = writable});
}

uint64_t RequestFiles::offered_bytes() const {
  uint64_t bytes = 0;
  for (const auto& offer : offers_) bytes += offer->uploaded_bytes();
  return bytes;
}

std::string RequestFiles::WithCallerPaths(std::string text) const {
  for (const auto& offer : offers_) offer->RestoreCallerPaths(text);
  for (const auto& transfer : transfers_) boost::erase_all(text, transfer->files() + "/");
  return text;
}

v1::Report RequestFiles::WithCallerPaths(v1::Report report) const {
  report.set_input(WithCallerPaths(report.input()));
  report.set_output(WithCallerPaths(report.output()));
  for (std::string& note : *report.mutable_notes()) note = WithCallerPaths(note);
  return report;
}

v1::Listing RequestFiles::WithCallerPaths(v1::Listing listing) const {
  for (std::string& note : *listing.mutable_notes()) note = WithCallerPaths(note);
  return listing;
}

void RequestFiles::RecordInputs(const v1::Conversion& conversion,
                                const std::vector<std::string>& opened) const {
  if (!download_) return;
  v1::JobInputs inputs;
  inputs.set_working_directory(conversion.working_directory());
  for (const std::string& path : opened) inputs.add_paths(WithCallerPaths(path));
  // The job opens none of the files whose content came with the request.
  for (const std::string& path : MappingPathsOf(conversion.mapping())) {
    inputs.add_paths(WithCallerPaths(path));
  }
  SaveJobInputs(*download_, inputs);
}

void RequestFiles::ReserveDownload(const JobCost& cost) {
  output_bytes_ = cost.moved_bytes;
  if (output_is_download_) space_.Reserve(*download_, output_bytes_ + cost.scratch_bytes, 1);
}

void RequestFiles::ReleaseScratch() { ReserveDownload({.moved_bytes = output_bytes_}); }

}  // namespace pdconv::server
