#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/sizes.h"

namespace pdconv::server {

// The daemon's flags. `pdconvd --help` describes each.
struct Settings {
  std::vector<std::string> roots;
  std::vector<std::string> read_only_roots;
  std::string state;

  std::vector<std::string> listen;
  bool share_socket = false;
  std::string token_file;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  bool insecure = false;

  uint64_t memory = kGiB;
  int threads = 0;
  size_t large_jobs = 4;
  // With 0, the limit follows from `memory`.
  size_t max_queue = 0;
  uint64_t transfer_quota = 64 * kGiB;
  std::chrono::seconds keep_jobs = std::chrono::days(7);
  std::chrono::seconds keep_transfers = std::chrono::days(1);
  std::chrono::seconds stall_timeout = std::chrono::minutes(1);

  std::string metrics;
  std::string log_level = "info";
};

}  // namespace pdconv::server
