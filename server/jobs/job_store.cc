#include "server/jobs/job_store.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <format>
#include <limits>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "proto/rpc/errors.h"
#include "server/jobs/job_messages.h"
#include "server/support/crypto.h"

namespace pdconv::server {
namespace {

constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 1000;
constexpr uint64_t kPageBytes = kMiB;

void RequireJob(Rows& rows, const std::string& id) {
  if (rows.Next()) return;
  throw rpc::StatusError(grpc::NOT_FOUND,
                         std::format("there is no job {}; it may have expired", Quote(id)));
}

// A page token is the number of the first job on its page.
int64_t PageStart(const std::string& token) {
  if (token.empty()) return std::numeric_limits<int64_t>::max();
  const auto number = ParseInteger<int64_t>(token);
  if (!number) Fail(ErrorKind::kUsage, "{} is not the token of a page", Quote(token));
  return *number;
}

// Returns the numbers of the newest `count` jobs in each state that the request asks for. There is
// one query on the index for each state, so a filter that few jobs pass never scans the history.
std::vector<int64_t> NewestNumbers(Connection& db, const v1::ListJobsRequest& request, int count) {
  const int64_t start = PageStart(request.page_token());
  std::vector<int64_t> numbers;
  for (int state = v1::Job::QUEUED; state <= v1::Job::State_MAX; ++state) {
    if (!request.states().empty() && !std::ranges::contains(request.states(), state)) continue;
    Rows rows = db.Query(
        "SELECT number FROM jobs WHERE state = ? AND number <= ? ORDER BY number DESC LIMIT ?",
        state, start, count);
    while (rows.Next()) numbers.push_back(rows.Integer(0));
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

}  // namespace

JobStore::PackedRequest::PackedRequest(const v1::SubmitJobRequest& request)
    : bytes(request.ByteSizeLong(), '\0') {
  {
    google::protobuf::io::ArrayOutputStream sink(bytes.data(), static_cast<int>(bytes.size()));
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    request.SerializeWithCachedSizes(&stream);
  }
  digest = Sha256(bytes);
}

std::optional<v1::Job> JobStore::FindRepeat(const std::string& request_id,
                                            const PackedRequest& request) {
  if (request_id.empty()) return std::nullopt;
  return database_.Read([&](Connection& db) -> std::optional<v1::Job> {
    Rows rows = db.Query("SELECT job, request_digest FROM jobs WHERE request_id = ?", request_id);
    if (!rows.Next()) return std::nullopt;
    auto job = rows.Parse<v1::Job>(0);
    if (rows.Bytes(1) != request.digest) {
      Fail(ErrorKind::kUsage, "the request id {} belongs to job {}, which differs; use a new id",
           Quote(request_id), job.id());
    }
    return job;
  });
}

bool JobStore::Add(const v1::Job& job, const PackedRequest& request) {
  bool added = false;
  database_.Write([&](Connection& db) {
    if (db.Query("SELECT 1 FROM jobs WHERE request_id = ?", job.request_id()).Next()) return;
    db.Run(
        "INSERT INTO jobs (id, request_id, request_digest, state, job) "
        "VALUES (?, nullif(?, x''), ?, ?, ?)",
        job.id(), job.request_id(), request.digest, job.state(), job.SerializeAsString());
    db.Run("INSERT INTO requests VALUES (?, ?)", job.id(), request.bytes);
    added = true;
  });
  return added;
}

void JobStore::Update(const v1::Job& job) {
  database_.Write([&](Connection& db) {
    db.Run("UPDATE jobs SET state = ?, finish_time = nullif(?, 0), job = ? WHERE id = ?",
           job.state(), job.finish_time().seconds(), job.SerializeAsString(), job.id());
    if (!IsFinished(job)) return;
    db.Run("UPDATE jobs SET report = NULL WHERE id = ?", job.id());
    db.Run("DELETE FROM requests WHERE job_id = ?", job.id());
  });
}

void JobStore::RequestCancel(const std::string& id) {
  database_.Write(
      [&](Connection& db) { db.Run("UPDATE jobs SET cancel_requested = 1 WHERE id = ?", id); });
}

void JobStore::NoteReport(const std::string& id, const v1::Report& report) {
  database_.Write([&](Connection& db) {
    db.Run("UPDATE jobs SET report = ? WHERE id = ?", report.SerializeAsString(), id);
  });
}

void JobStore::Expire(std::chrono::seconds age) {
  const int64_t cutoff = Now().seconds() - age.count();
  database_.Write([&](Connection& db) {
    db.Run(
        "DELETE FROM jobs WHERE number IN "
        "(SELECT number FROM jobs WHERE finish_time < ? LIMIT 2000)",
        cutoff);
  });
}

v1::Job JobStore::Get(const std::string& id) {
  return database_.Read([&](Connection& db) {
    Rows rows = db.Query("SELECT job FROM jobs WHERE id = ?", id);
    RequireJob(rows, id);
    return rows.Parse<v1::Job>(0);
  });
}

v1::ListJobsResponse JobStore::List(const v1::ListJobsRequest& request) {
  if (request.page_size() < 0) Fail(ErrorKind::kUsage, "page_size cannot be negative");
  const int size =
      request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kMaxPageSize);
  return database_.Read([&](Connection& db) {
    // While this query is open, it holds a read transaction, so those below all see the same data.
    Rows snapshot = db.Query("SELECT 1 FROM jobs LIMIT 1");
    snapshot.Next();
    v1::ListJobsResponse page;
    uint64_t bytes = 0;
    for (const int64_t number : NewestNumbers(db, request, size + 1)) {
      if (page.jobs_size() == size || bytes >= kPageBytes) {
        page.set_next_page_token(std::to_string(number));
        break;
      }
      Rows rows = db.Query("SELECT job FROM jobs WHERE number = ?", number);
      rows.Next();
      bytes += rows.Bytes(0).size();
      *page.add_jobs() = rows.Parse<v1::Job>(0);
    }
    return page;
  });
}

std::vector<std::string> JobStore::UnfinishedIds() {
  return database_.Read([](Connection& db) {
    std::vector<std::string> ids;
    Rows rows = db.Query("SELECT id FROM jobs WHERE state IN (?, ?) ORDER BY number",
                         v1::Job::QUEUED, v1::Job::RUNNING);
    while (rows.Next()) ids.emplace_back(rows.Bytes(0));
    return ids;
  });
}

JobStore::Record JobStore::GetRecord(const std::string& id) {
  return database_.Read([&](Connection& db) {
    Rows rows = db.Query(
        "SELECT job, cancel_requested, report, length(request) "
        "FROM jobs LEFT JOIN requests ON job_id = id WHERE id = ?",
        id);
    RequireJob(rows, id);
    Record record{.job = rows.Parse<v1::Job>(0),
                  .cancel_requested = rows.Integer(1) != 0,
                  .request_bytes = static_cast<uint64_t>(rows.Integer(3))};
    if (!rows.Bytes(2).empty()) record.report = rows.Parse<v1::Report>(2);
    return record;
  });
}

v1::SubmitJobRequest JobStore::GetRequest(const std::string& id) {
  return database_.Read([&](Connection& db) {
    Rows rows = db.Query("SELECT request FROM requests WHERE job_id = ?", id);
    RequireJob(rows, id);
    return rows.Parse<v1::SubmitJobRequest>(0);
  });
}

}  // namespace pdconv::server
