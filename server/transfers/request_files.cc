#include "server/transfers/request_files.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/job/request.h"
#include "proto/rpc/conventions.h"
#include "server/transfers/download.h"
#include "server/transfers/upload.h"

namespace pdconv::server {

RequestFiles::RequestFiles(FileSystem roots, TransferSpace& space, std::string job_id)
    : files_(std::move(roots)), space_(space), job_id_(std::move(job_id)) {}

void RequestFiles::Bind(v1::Conversion& conversion) {
  output_is_download_ = conversion.output().starts_with(rpc::kDownloadPrefix);
  BindPath(*conversion.mutable_input());
  BindPath(*conversion.mutable_output());
  BindPath(*conversion.mutable_emit_map());
  ForEachTextFile(*conversion.mutable_mapping(), [this](v1::TextFile& file) {
    if (!file.has_content()) BindPath(*file.mutable_path());
  });
}

void RequestFiles::Bind(v1::Inspection& inspection) { BindPath(*inspection.mutable_input()); }

void RequestFiles::BindPath(std::string& path) {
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

void RequestFiles::Reach(const std::shared_ptr<Transfer>& transfer, bool writable) {
  if (std::ranges::find(holds_, transfer) != holds_.end()) return;
  holds_.push_back(transfer);
  files_ = files_.With({.path = transfer->files(), .writable = writable});
}

void RequestFiles::ReserveDownload(const JobCost& cost) {
  output_bytes_ = cost.moved_bytes;
  if (output_is_download_) space_.Reserve(*download_, output_bytes_ + cost.scratch_bytes, 1);
}

void RequestFiles::ReleaseScratch() { ReserveDownload({.moved_bytes = output_bytes_}); }

}  // namespace pdconv::server
