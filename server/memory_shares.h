#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "common/base/sizes.h"
#include "server/settings.h"

namespace pdconv::server {

// The largest message that a caller may send.
inline constexpr uint64_t kMaxRequestBytes = 4 * kMiB;

// How much of --memory each of the daemon's own needs may take. The engine gets the rest.
struct MemoryShares {
  // What one of each costs, with room to spare.
  static constexpr uint64_t kCallBytes = 128 * kKiB;
  static constexpr uint64_t kWatcherBytes = 16 * kKiB;
  static constexpr uint64_t kQueuedJobBytes = kKiB;  // with the record of a transfer
  // SQLite's caches, the workers' stacks and the libraries' code.
  static constexpr uint64_t kFixedBytes = 6 * kMiB;

  explicit MemoryShares(const Settings& settings)
      : requests(settings.memory / 16),
        transfers(settings.memory / 16),
        listings(settings.memory / 64),
        running_requests(settings.memory / 64),
        max_calls(settings.memory / 16 / kCallBytes),
        max_watchers(settings.memory / 32 / kWatcherBytes),
        max_queue(settings.max_queue != 0
                      ? settings.max_queue
                      : std::min(10'000UL, settings.memory / 64 / kQueuedJobBytes)),
        total(requests + transfers + listings + running_requests + max_calls * kCallBytes +
              max_watchers * kWatcherBytes + max_queue * kQueuedJobBytes + kFixedBytes) {}

  // Requests on their way from the network to the job store.
  uint64_t requests;
  // The buffers of uploads and downloads.
  uint64_t transfers;
  // Pages and pieces of listings in flight.
  uint64_t listings;
  // The requests of running jobs. A queued job's is on disk.
  uint64_t running_requests;
  size_t max_calls;
  size_t max_watchers;
  size_t max_queue;
  uint64_t total;
};

}  // namespace pdconv::server
