#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/io/file_system.h"
#include "pdconv/v1/conversion.pb.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

using Holds = std::vector<std::shared_ptr<Transfer>>;

// The files that one request may reach: the roots, and the transfers that it names.
class Workspace {
 public:
  // `job_id` names the download, if there turns out to be one. That starts out unwanted.
  Workspace(FileSystem roots, TransferSpace& space, std::string job_id);

  // Turns "upload:" and "download:" paths into real ones, and brings those within reach.
  void Bind(v1::Conversion& conversion);
  void Bind(v1::Inspection& inspection);

  const FileSystem& files() const { return files_; }
  const Holds& holds() const { return holds_; }

  // Counts the output against the quota, if it is a download.
  void ReserveOutput(uint64_t bytes);

  // These take the daemon's own folders out of what the caller is told.
  template <typename Work>
  decltype(auto) PresentErrors(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      std::string message = error.what();
      Shorten(message);
      if (message == error.what()) throw;
      throw Error(error.kind(), message);
    }
  }
  v1::Report Present(v1::Report report) const;
  v1::Listing Present(v1::Listing listing) const;

 private:
  void BindPath(std::string& path);
  void Reach(const std::shared_ptr<Transfer>& transfer, bool writable);
  void Shorten(std::string& text) const;

  FileSystem files_;
  TransferSpace& space_;
  std::string job_id_;
  Holds holds_;
  std::shared_ptr<Transfer> download_;
  bool output_is_download_ = false;
};

}  // namespace pdconv::server
