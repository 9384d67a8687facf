#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/job/files.h"
#include "common/job/jobs.h"
#include "pdconv/v1/conversion.pb.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

using Holds = std::vector<std::shared_ptr<Transfer>>;

// The files that one request may reach: the roots, and the transfers that it names.
class RequestFiles {
 public:
  // `job_id` names the download, if there turns out to be one. That starts out unwanted.
  RequestFiles(FileSystem roots, TransferSpace& space, std::string job_id);

  // Turns "upload:" and "download:" paths into real ones, and brings those within reach.
  void Bind(v1::Conversion& conversion);
  void Bind(v1::Inspection& inspection);

  const FileSystem& files() const { return files_; }
  const Holds& holds() const { return holds_; }

  bool output_is_download() const { return output_is_download_; }
  // If the output is a download, counts it and the job's scratch file against the quota, and fails
  // if they do not fit.
  void ReserveDownload(const JobCost& cost);
  // Call once the job has ended, and its scratch file with it.
  void ReleaseScratch();

 private:
  void BindPath(std::string& path);
  void Reach(const std::shared_ptr<Transfer>& transfer, bool writable);

  FileSystem files_;
  TransferSpace& space_;
  std::string job_id_;
  Holds holds_;
  std::shared_ptr<Transfer> download_;
  bool output_is_download_ = false;
  uint64_t output_bytes_ = 0;
};

}  // namespace pdconv::server
