#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "common/job/files.h"
#include "server/support/sqlite.h"

namespace pdconv::server {

// The daemon's durable records: state.db in the state folder. Any thread may call.
class Database {
 public:
  // Fails if another daemon has the folder, or a newer one wrote it.
  explicit Database(const std::string& folder);

  // Returns once `change` is synced to disk. Changes that wait together share one transaction and
  // one sync, and fail together, so `change` throws only what its connection does.
  void Write(const std::function<void(Connection&)>& change);

  // Sees every Write() that has returned, and never waits for a sync.
  template <typename Query>
  auto Read(const Query& query) {
    const std::lock_guard lock(reader_mutex_);
    return query(reader_);
  }

 private:
  struct Change {
    const std::function<void(Connection&)>* apply;
    std::promise<void> synced;
  };

  void CommitUntilStopped(const std::stop_token& stop);
  void Commit(std::list<Change>& batch);

  Descriptor lock_;
  Connection writer_;
  std::mutex reader_mutex_;
  Connection reader_;

  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::list<Change> waiting_;
  std::jthread committer_;
};

}  // namespace pdconv::server
