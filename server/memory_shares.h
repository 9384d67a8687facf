#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "common/base/sizes.h"
#include "server/settings.h"

namespace pdconv::server {

// A message is in memory three times: in network buffers, as an object, and as the copy that is
// checked or stored.
inline constexpr uint64_t kMessageCopies = 3;

// How much of --memory each of the daemon's own needs may take. The engine gets the rest.
struct MemoryShares {
  // These are what one call, one watcher and one queued job cost, with room to spare. A queued
  // job's figure includes the record of a transfer.
  static constexpr uint64_t kCallBytes = 128 * kKiB;
  static constexpr uint64_t kWatcherBytes = 32 * kKiB;
  static constexpr uint64_t kQueuedJobBytes = kKiB;
  static constexpr uint64_t kDatabaseBytes = 2 * kMiB;
  // This covers the program, its libraries and the stacks of its threads.
  static constexpr uint64_t kCodeBytes = 32 * kMiB;

  explicit MemoryShares(const Settings& settings)
      : spare(std::max(settings.memory, 2 * kCodeBytes) - kCodeBytes),
        requests(settings.memory / 16),
        transfers(spare / 32),
        listings(spare / 64),
        connections(spare / 16),
        running_requests(spare / 64),
        max_request(std::min(4 * kMiB, requests / kMessageCopies)),
        max_calls(spare / 16 / kCallBytes),
        max_watchers(spare / 32 / kWatcherBytes),
        max_queue(settings.max_queue != 0
                      ? settings.max_queue
                      : std::min<size_t>(10'000, spare / 64 / kQueuedJobBytes)) {}

  uint64_t network() const {
    return requests + transfers + listings + connections + max_calls * kCallBytes +
           max_watchers * kWatcherBytes;
  }

  uint64_t total() const {
    return network() + running_requests + max_queue * kQueuedJobBytes + kDatabaseBytes;
  }

  // The memory that is left after the code. Most shares are fractions of it.
  uint64_t spare;
  // Requests on their way from the network to the job store.
  uint64_t requests;
  // The buffers of uploads and downloads.
  uint64_t transfers;
  // Pages and pieces of listings in flight.
  uint64_t listings;
  // gRPC's own state, which is about 64 KiB for each connection.
  uint64_t connections;
  // The requests of running jobs. The request of a queued job is only on disk.
  uint64_t running_requests;
  // The largest message that a caller may send.
  uint64_t max_request;
  size_t max_calls;
  size_t max_watchers;
  size_t max_queue;
};

}  // namespace pdconv::server
