#pragma once

#include <string>
#include <vector>

#include "common/job/jobs.h"
#include "pdconv/v1/conversion.pb.h"

namespace pdconv::client {

// How to reach a daemon.
struct ServerOptions {
  // The daemon's address. If it is empty, the work is done in this process.
  std::string address;
  std::string token_file;
  bool tls = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_server_name;
  bool insecure = false;
  // How long to wait for a daemon that answered and then went away.
  double reconnect_seconds = 120;
};

// Everything that a command line can say. Each command reads only the fields that it has flags for.
struct Options {
  // The paths, the mapping and the output's options.
  v1::Conversion conversion;
  RuntimeOptions runtime;
  ServerOptions server;

  bool json = false;
  bool dry_run = false;
  bool detach = false;
  bool upload = false;
  bool download = false;

  std::string recipe_name;

  std::string job_id;
  std::vector<std::string> job_states;
  // The most jobs to list, or 0 for all.
  int job_limit = 100;

  bool once = false;
  double interval_seconds = 2;
};

}  // namespace pdconv::client
