#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "pdconv/v1/converter.pb.h"

namespace pdconv::server {

// The figures that Prometheus scrapes; docs/daemon.md lists them. Any thread may call.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // Serves /metrics on HOST:PORT for as long as the result lives. Each scrape calls `info`.
  std::shared_ptr<void> Serve(const std::string& address, std::function<v1::Info()> info);

  void CountFinished(const v1::Job& job);
  void CountUploaded(uint64_t bytes);
  void CountDownloaded(uint64_t bytes);
  // `code` is a grpc::StatusCode.
  void CountRefused(int code);

 private:
  class Figures;
  std::shared_ptr<Figures> figures_;
};

}  // namespace pdconv::server
