// The callers of bench_daemon.py. Each mode prints its figures as JSON.
//
//   daemon_driver load ADDRESS FOLDER JOBS CLIENTS
//       Job N converts FOLDER/in/(N % CLIENTS).safetensors to FOLDER/out/N.pdparams.
//   daemon_driver transfer ADDRESS MIB INPUT
//       Uploads MIB MiB, and downloads the conversion of INPUT. Then moves as much through a bare
//       gRPC stream, which has no checksum and no disk.
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <format>
#include <future>
#include <print>
#include <span>
#include <vector>

#include "common/storage/bytes/checksum.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "pdconv/v1/converter.grpc.pb.h"
#include "proto/rpc/conventions.h"
#include "proto/rpc/errors.h"

namespace pdconv {
namespace {

using Stub = v1::Converter::Stub;

void Require(const grpc::Status& status) {
  if (!status.ok()) throw rpc::FromStatus(status);
}

template <typename Work>
double Seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::shared_ptr<grpc::Channel> Dial(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // a connection for each client
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

std::unique_ptr<Stub> Connect(const std::string& address) {
  return v1::Converter::NewStub(Dial(address));
}

v1::JobRequest Submit(Stub& stub, const std::string& input, const std::string& output) {
  v1::SubmitJobRequest request;
  request.mutable_convert()->set_input(input);
  request.mutable_convert()->set_output(output);
  request.mutable_convert()->mutable_mapping()->add_keep("*");
  v1::Job job;
  grpc::ClientContext submitting;
  Require(stub.SubmitJob(&submitting, request, &job));

  v1::JobRequest named;
  named.set_job_id(job.id());
  return named;
}

// Fails unless the job succeeds at its first attempt.
v1::Job Convert(Stub& stub, const std::string& input, const std::string& output) {
  const v1::JobRequest named = Submit(stub, input, output);
  v1::Job job;
  grpc::ClientContext watching;
  const auto states = stub.WatchJob(&watching, named);
  while (states->Read(&job)) continue;
  Require(states->Finish());
  if (!job.has_report() || job.attempts() != 1) Refuse("{}", job.DebugString());
  return job;
}

// How long a health check and then a cancel take.
double Probe(const std::string& address, const std::string& folder) {
  const auto stub = Connect(address);
  const v1::JobRequest named =
      Submit(*stub, folder + "/in/0.safetensors", folder + "/probe.pdparams");
  return Seconds([&] {
    grpc::ClientContext checking;
    grpc::health::v1::HealthCheckResponse health;
    Require(grpc::health::v1::Health::NewStub(Dial(address))->Check(&checking, {}, &health));
    grpc::ClientContext cancelling;
    v1::Job job;
    Require(stub->CancelJob(&cancelling, named, &job));
  });
}

void Load(const std::string& address, const std::string& folder, size_t jobs, size_t clients) {
  std::vector<double> latencies(jobs);
  std::atomic<size_t> next = 0;
  const auto client = [&] {
    const auto stub = Connect(address);
    for (size_t job = next++; job < jobs; job = next++) {
      latencies[job] = Seconds([&] {
        Convert(*stub, std::format("{}/in/{}.safetensors", folder, job % clients),
                std::format("{}/out/{}.pdparams", folder, job));
      });
    }
  };
  double slowest_probe = 0;
  const double seconds = Seconds([&] {
    std::vector<std::future<void>> running(clients);
    for (auto& one : running) one = std::async(std::launch::async, client);
    while (running.front().wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
      slowest_probe = std::max(slowest_probe, Probe(address, folder));
    }
    for (auto& one : running) one.get();
  });
  std::ranges::sort(latencies);
  std::print(R"({{"seconds": {}, "p50": {}, "p99": {}, "probe": {}}})", seconds,
             latencies[jobs / 2], latencies[jobs * 99 / 100], slowest_probe);
}

uint32_t Sum(uint32_t crc, const v1::Chunk& chunk) {
  return Crc32(crc, std::as_bytes(std::span(chunk.data())));
}

v1::Upload Upload(Stub& stub, uint64_t size, bool summed) {
  v1::WriteUploadRequest request;
  request.set_upload_id("bench");
  v1::Chunk& chunk = *request.mutable_chunk();
  chunk.set_path("file");
  chunk.set_file_size(size);
  chunk.set_data(std::string(rpc::kMaxChunkBytes, 'x'));
  v1::Upload upload;
  grpc::ClientContext context;
  const auto stream = stub.WriteUpload(&context, &upload);
  for (uint64_t offset = 0; offset < size; offset += rpc::kMaxChunkBytes) {
    chunk.mutable_position()->set_offset(offset);
    if (summed) chunk.set_crc32(Sum(chunk.crc32(), chunk));
    stream->Write(request);
  }
  stream->WritesDone();
  Require(stream->Finish());
  return upload;
}

uint64_t Download(Stub& stub, const std::string& job_id, bool summed) {
  v1::DownloadRequest request;
  request.set_job_id(job_id);
  grpc::ClientContext context;
  const auto stream = stub.Download(&context, request);
  uint64_t bytes = 0;
  uint32_t crc = 0;
  for (v1::DownloadResponse response; stream->Read(&response);) {
    bytes += response.chunk().data().size();
    if (summed) crc = Sum(crc, response.chunk());
    if (crc != response.chunk().crc32()) Refuse("the download is damaged");
  }
  Require(stream->Finish());
  return bytes;
}

class BareStream : public v1::Converter::Service {
 public:
  explicit BareStream(uint64_t size) : size_(size) {}

  grpc::Status WriteUpload(grpc::ServerContext* /*context*/,
                           grpc::ServerReader<v1::WriteUploadRequest>* stream,
                           v1::Upload* /*upload*/) override {
    for (v1::WriteUploadRequest request; stream->Read(&request);) continue;
    return grpc::Status::OK;
  }

  grpc::Status Download(grpc::ServerContext* /*context*/, const v1::DownloadRequest* /*request*/,
                        grpc::ServerWriter<v1::DownloadResponse>* stream) override {
    v1::DownloadResponse response;
    response.mutable_chunk()->set_data(std::string(rpc::kMaxChunkBytes, 'x'));
    for (uint64_t sent = 0; sent < size_; sent += rpc::kMaxChunkBytes) stream->Write(response);
    return grpc::Status::OK;
  }

 private:
  uint64_t size_;
};

void Transfer(const std::string& address, uint64_t size, const std::string& input) {
  const auto upload_rate = [&](Stub& stub, bool summed) {
    return static_cast<double>(size) / Seconds([&] {
             if (Upload(stub, size, summed).complete() != summed)
               Refuse("the upload is not complete");
           });
  };
  const auto download_rate = [](Stub& stub, const std::string& job_id, bool summed) {
    uint64_t bytes = 0;
    const double seconds = Seconds([&] { bytes = Download(stub, job_id, summed); });
    return static_cast<double>(bytes) / seconds;
  };

  const auto daemon = Connect(address);
  v1::StartUploadRequest start;
  start.set_upload_id("bench");
  start.set_size(size);
  start.set_file_count(1);
  v1::Upload started;
  grpc::ClientContext context;
  Require(daemon->StartUpload(&context, start, &started));
  const double upload = upload_rate(*daemon, true);
  const double download =
      download_rate(*daemon, Convert(*daemon, input, "download:out.pdparams").id(), true);

  BareStream service(size);
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  const auto bare = Connect(std::format("127.0.0.1:{}", port));
  std::print(R"({{"upload": {}, "download": {}, "bare_upload": {}, "bare_download": {}}})", upload,
             download, upload_rate(*bare, false), download_rate(*bare, "", false));
}

}  // namespace
}  // namespace pdconv

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  try {
    if (words.at(1) == "load") {
      pdconv::Load(words.at(2), words.at(3), std::stoul(words.at(4)), std::stoul(words.at(5)));
    } else {
      pdconv::Transfer(words.at(2), std::stoul(words.at(3)) * pdconv::kMiB, words.at(4));
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
