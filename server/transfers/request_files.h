#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/job/files.h"
#include "common/job/jobs.h"
#include "common/job/request_paths.h"
#include "pdconv/v1/conversion.pb.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

class OfferedFiles;

// The files that one request may reach, which are the roots and the transfers that it names. Those
// transfers stay on disk for as long as this lives.
class RequestFiles {
 public:
  // `job_id` names the download, if the request turns out to have one. A new download is unwanted.
  RequestFiles(FileSystem roots, TransferSpace& space, std::string job_id);

  // Turns "upload:" and "download:" paths into ones that files() reaches.
  void Bind(v1::Conversion& conversion);
  void Bind(v1::Inspection& inspection);
  // Lets Bind() use an offer that is still in progress. It finds sealed ones by itself.
  void Mount(const std::shared_ptr<OfferedFiles>& offer);

  const FileSystem& files() const { return files_; }
  const TransferList& transfers() const { return transfers_; }
  // The size of the uploads that belong to the request's offers.
  uint64_t offered_bytes() const;

  // These undo Bind() in what a caller is told, so that it sees its own paths.
  std::string WithCallerPaths(std::string text) const;
  v1::Report WithCallerPaths(v1::Report report) const;
  v1::Listing WithCallerPaths(v1::Listing listing) const;
  template <typename Work>
  decltype(auto) WithCallerPathsInErrors(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      const std::string message = WithCallerPaths(std::string(error.what()));
      if (message == error.what()) throw;
      throw Error(error.kind(), message);
    }
  }

  // If the job has a download, stores beside it which files the job reads, for ListJobInputs.
  // `opened` are the paths that the job of the bound `conversion` has opened.
  void RecordInputs(const v1::Conversion& conversion, const std::vector<std::string>& opened) const;

  bool output_is_download() const { return output_is_download_; }
  // If the output is a download, counts it and the job's scratch file against the quota, and fails
  // if they do not fit.
  void ReserveDownload(const JobCost& cost);
  // Call once the job has ended, and its scratch file with it.
  void ReleaseScratch();

 private:
  void BindPath(std::string& path, InputRole role);
  std::string BindUpload(const std::string& id, const std::string& inside, InputRole role);
  void Reach(const std::shared_ptr<Transfer>& transfer, bool writable);

  FileSystem files_;
  TransferSpace& space_;
  std::string job_id_;
  TransferList transfers_;
  std::vector<std::shared_ptr<OfferedFiles>> offers_;
  std::shared_ptr<Transfer> download_;
  bool output_is_download_ = false;
  uint64_t output_bytes_ = 0;
};

}  // namespace pdconv::server
