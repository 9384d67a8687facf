#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/backend/backend.h"
#include "client/watch/path_pattern.h"
#include "client/watch/snapshot.h"

namespace pdconv::client {

// Converts checkpoints once they have stopped changing. It stores no state on disk: after a
// restart, each output's own fingerprint shows that it is done. A checkpoint that fails to convert
// is reported on stderr. The methods throw only for bad usage and on cancellation, apart from
// CheckAllDone().
class Watcher {
 public:
  enum class Order { kOldestFirst, kNewestFirst };

  Watcher(Session& session, Backend& backend);

  // Notes what has appeared, changed or gone, and returns whether anything appeared or changed.
  bool Look();

  // Forgets the checkpoints that have been deleted, without looking for new ones.
  void DropDeleted();

  // Converts each checkpoint that has not changed since the last Look(). It skips those that are
  // done, are open for writing, or are waiting to be tried again after a failure. Once a stop is
  // requested, it starts no more conversions.
  void ConvertSettled(Order order, const std::stop_token& stop);

  // Gives each checkpoint that has failed one more attempt.
  void ForgiveFailures();

  bool AllDone() const;

  // Throws unless every checkpoint that the last Look() saw has been converted.
  void CheckAllDone() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::string output;
    Snapshot snapshot;
    bool done = false;
    std::optional<Error> failure;
    Clock::time_point next_attempt;
    std::chrono::duration<double> pause{0};
  };

  void Attempt(const std::string& input, Entry& entry);
  void NoteFailure(const std::string& input, Entry& entry, const Error& error);
  void CheckOutputIsOwn(const std::string& input, const Entry& entry) const;

  Session& session_;
  Backend& backend_;
  PathPattern pattern_;
  v1::Conversion conversion_;
  std::map<std::string, Entry> entries_;
  size_t mapping_digest_ = 0;
  std::vector<Error> search_problems_;
};

}  // namespace pdconv::client
