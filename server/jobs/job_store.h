#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pdconv/v1/converter.pb.h"
#include "server/support/database.h"

namespace pdconv::server {

// The record of every job, on disk. A change is synced before its method returns. Any thread may
// call.
class JobStore {
 public:
  // An unfinished job, as a worker needs it.
  struct Record {
    v1::Job job;
    bool cancel_requested = false;
    // This is set once an attempt has come as far as publishing its output.
    std::optional<v1::Report> report;
    uint64_t request_bytes = 0;
  };

  // A request as it is stored. Equal requests give equal bytes, whatever the order of their maps.
  struct PackedRequest {
    explicit PackedRequest(const v1::SubmitJobRequest& request);

    std::string bytes;
    std::string digest;
  };

  explicit JobStore(Database& database) : database_(database) {}

  // The job that an earlier request with the same request_id made. Fails with kUsage if that
  // request was another one.
  std::optional<v1::Job> FindRepeat(const std::string& request_id, const PackedRequest& request);
  // Returns false, and stores nothing, if the request_id is taken.
  bool Add(const v1::Job& job, const PackedRequest& request);
  // Only JobLifecycle calls Add() and Update(). Update() deletes the request of a finished job.
  void Update(const v1::Job& job);
  void RequestCancel(const std::string& id);
  void NoteReport(const std::string& id, const v1::Report& report);
  // Forgets some of the jobs that finished over `age` ago. Call it often.
  void Expire(std::chrono::seconds age);

  // Fails with NOT_FOUND.
  v1::Job Get(const std::string& id);
  v1::ListJobsResponse List(const v1::ListJobsRequest& request);

  // Returns the oldest first. The two methods below take only the ids of unfinished jobs.
  std::vector<std::string> UnfinishedIds();
  Record GetRecord(const std::string& id);
  v1::SubmitJobRequest GetRequest(const std::string& id);

 private:
  Database& database_;
};

}  // namespace pdconv::server
