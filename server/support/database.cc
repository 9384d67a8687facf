#include "server/support/database.h"

#include <format>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/job/files.h"
#include "server/support/files.h"

namespace pdconv::server {
namespace {

constexpr int64_t kSchemaVersion = 1;

// The columns `job`, `report` and `request` hold the API's messages.
constexpr const char* kSchema = R"(
  CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL UNIQUE,
    request_id BLOB UNIQUE,
    request_digest BLOB NOT NULL,
    state INTEGER NOT NULL,
    finish_time INTEGER,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    job BLOB NOT NULL,
    report BLOB  -- of an output that is about to be published
  );
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE INDEX jobs_by_finish_time ON jobs (finish_time) WHERE finish_time IS NOT NULL;
  -- Apart from the jobs, so that a change of state does not rewrite a long recipe.
  CREATE TABLE requests (job_id BLOB PRIMARY KEY, request BLOB NOT NULL);
)";

std::string DatabasePath(const std::string& folder) { return folder + "/state.db"; }

Descriptor LockState(const std::string& folder) {
  MakePrivateFolder(folder);
  return LockForThisDaemon(DatabasePath(folder), "give this one its own --state");
}

int64_t SchemaVersion(const std::string& path) {
  Connection connection(path, /*writable=*/false);
  Rows rows = connection.Query("PRAGMA user_version");
  rows.Next();
  return rows.Integer(0);
}

Connection OpenForWriting(const std::string& path) {
  // The file is made here, as a private one, because SQLite gives its other files the same mode.
  const bool is_new = StatusOf(OpenPrivateFile(path), path).size == 0;
  const int64_t version = is_new ? 0 : SchemaVersion(path);
  if (version > kSchemaVersion) {
    Refuse("{} has schema {}, and this pdconvd knows only {}; upgrade it, or use another --state",
           Quote(path), version, kSchemaVersion);
  }
  Connection connection(path, /*writable=*/true);
  // The switch to a write-ahead log is made without a journal. A kill could otherwise leave one
  // behind, and a read-only connection cannot roll a journal back.
  if (is_new) connection.RunScript("PRAGMA journal_mode = OFF");
  connection.RunScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (version == 0) {
    connection.RunScript(
        std::format("BEGIN; {} PRAGMA user_version = {}; COMMIT", kSchema, kSchemaVersion));
  }
  return connection;
}

}  // namespace

Database::Database(const std::string& folder)
    : lock_(LockState(folder)),
      writer_(OpenForWriting(DatabasePath(folder))),
      reader_(DatabasePath(folder), /*writable=*/false),
      committer_([this](const std::stop_token& stop) { CommitUntilStopped(stop); }) {}

void Database::Write(const std::function<void(Connection&)>& change) {
  std::unique_lock lock(mutex_);
  std::future<void> synced = waiting_.emplace_back(Change{&change}).synced.get_future();
  lock.unlock();
  arrived_.notify_one();
  synced.get();
}

void Database::CommitUntilStopped(const std::stop_token& stop) {
  while (true) {
    std::list<Change> batch;
    {
      std::unique_lock lock(mutex_);
      if (!arrived_.wait(lock, stop, [this] { return !waiting_.empty(); })) return;
      batch.swap(waiting_);
    }
    Commit(batch);
  }
}

void Database::Commit(std::list<Change>& batch) {
  try {
    // A transaction is still open if the batch before this one failed.
    if (writer_.in_transaction()) writer_.Run("ROLLBACK");
    writer_.Run("BEGIN IMMEDIATE");
    for (const Change& change : batch) (*change.apply)(writer_);
    writer_.Run("COMMIT");
  } catch (...) {
    for (Change& change : batch) change.synced.set_exception(std::current_exception());
    return;
  }
  for (Change& change : batch) change.synced.set_value();
}

}  // namespace pdconv::server
