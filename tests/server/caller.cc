#include "tests/server/caller.h"

#include <grpcpp/create_channel.h>

#include <filesystem>
#include <format>
#include <fstream>
#include <random>

#include "proto/rpc/conventions.h"

namespace pdconv::testing {
namespace {

std::string SafetensorsHeader(uint64_t size, size_t count, bool matrices) {
  const uint64_t each = size / count;
  std::string json;
  for (size_t i = 0; i < count; ++i) {
    // The names count in letters, since messages fold names that differ only in their digits.
    std::string name = std::format("{:06}", i);
    for (char& digit : name) digit = static_cast<char>(digit - '0' + 'a');
    json += std::format(
        R"({}"model.layers.{}.weight":{{"dtype":"F32","shape":[{}{}],"data_offsets":[{},{}]}})",
        i == 0 ? '{' : ',', name, matrices ? "1," : "", each / 4, i * each, (i + 1) * each);
  }
  json += '}';
  const uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + json;
}

Caller::Streamed ReadToEnd(grpc::ClientReader<v1::ListingResponse>& reader) {
  Caller::Streamed streamed;
  for (v1::ListingResponse message; reader.Read(&message);) streamed.messages.push_back(message);
  streamed.status = reader.Finish();
  return streamed;
}

}  // namespace

void RequireOk(const grpc::Status& status) {
  if (!status.ok()) throw rpc::FromStatus(status);
}

Caller::Caller(const std::string& address, std::string token,
               const std::shared_ptr<grpc::ChannelCredentials>& credentials)
    : token_(std::move(token)) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_ = grpc::CreateCustomChannel(address, credentials, arguments);
  stub_ = v1::Converter::NewStub(channel_);
}

std::unique_ptr<grpc::ClientContext> Caller::Context() const {
  auto context = std::make_unique<grpc::ClientContext>();
  context->set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
  if (!token_.empty()) context->AddMetadata(rpc::kTokenKey, rpc::kTokenScheme + token_);
  return context;
}

std::string Caller::Submit(const v1::Conversion& conversion, const std::string& request_id) const {
  v1::SubmitJobRequest request;
  *request.mutable_convert() = conversion;
  request.set_request_id(request_id);
  return Call(&Stub::SubmitJob, request).id();
}

v1::Job Caller::Get(const std::string& id) const { return Call(&Stub::GetJob, JobNamed(id)); }

v1::Job Caller::Cancel(const std::string& id) const { return Call(&Stub::CancelJob, JobNamed(id)); }

v1::Job Caller::Wait(const std::string& id) const {
  const auto context = Context();
  const auto reader = stub_->WatchJob(context.get(), JobNamed(id));
  v1::Job last;
  for (v1::Job job; reader->Read(&job);) last = job;
  RequireOk(reader->Finish());
  return last;
}

void Caller::WaitUntilWritten(const std::string& id, uint64_t bytes) const {
  ASSERT_TRUE(Eventually([&] { return Get(id).progress().done_bytes() >= bytes; }))
      << Get(id).DebugString();
}

std::vector<v1::Job> Caller::ListAll(v1::ListJobsRequest request) const {
  std::vector<v1::Job> jobs;
  do {
    const v1::ListJobsResponse page = Call(&Stub::ListJobs, request);
    jobs.insert(jobs.end(), page.jobs().begin(), page.jobs().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return jobs;
}

bool Caller::Serving() const {
  grpc::health::v1::HealthCheckResponse response;
  RequireOk(grpc::health::v1::Health::NewStub(channel_)->Check(Context().get(), {}, &response));
  return response.status() == grpc::health::v1::HealthCheckResponse::SERVING;
}

Caller::Streamed Caller::Inspect(const std::string& input) const {
  v1::Inspection inspection;
  inspection.set_input(input);
  const auto context = Context();
  return ReadToEnd(*stub_->Inspect(context.get(), inspection));
}

Caller::Streamed Caller::DryRun(const v1::Conversion& conversion) const {
  const auto context = Context();
  return ReadToEnd(*stub_->DryRun(context.get(), conversion));
}

v1::JobRequest JobNamed(const std::string& id) {
  v1::JobRequest request;
  request.set_job_id(id);
  return request;
}

v1::Conversion Converting(const std::string& input, const std::string& output) {
  v1::Conversion conversion;
  conversion.set_input(input);
  conversion.set_output(output);
  return conversion;
}

std::string Payload(size_t size, unsigned seed) {
  std::minstd_rand random(seed + 1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % 61);
  return bytes;
}

std::string Checkpoint(const std::string& payload, size_t count, bool matrices) {
  return SafetensorsHeader(payload.size(), count, matrices) + payload;
}

void WriteSparseCheckpoint(const std::string& path, uint64_t size, size_t count) {
  const std::string header = SafetensorsHeader(size, count, /*matrices=*/false);
  std::ofstream(path) << header;
  std::filesystem::resize_file(path, header.size() + size);
}

void DaemonTest::Start(std::vector<std::string> flags, const std::string& token) {
  root_.Write("small.safetensors", Checkpoint(payload_));
  daemon_.emplace(root_.path(), std::move(flags),
                  ProcessOptions{.environment = {
                                     "LD_PRELOAD=" + BuildPath("tests/bin/libserver_faults.so"),
                                     "ASAN_OPTIONS=verify_asan_link_order=0",
                                     "PDCONV_TOKEN=" + token,
                                 }});
  caller_.emplace(daemon_->address(), token);
}

void DaemonTest::Restart() {
  daemon_->process().Wait();
  daemon_->Start();
  caller_.emplace(daemon_->address());
}

void DaemonTest::SetFault(const std::string& folder, const std::string& fault) const {
  root_.Write(folder + "/fault", fault);
}

v1::Conversion DaemonTest::SlowAndLarge(const std::string& name) const {
  if (!std::filesystem::exists(root_ / "large.safetensors")) {
    WriteSparseCheckpoint(root_ / "large.safetensors", 320 * kMiB, 20);
    SetFault("slow", "slow");
  }
  return Converting("large.safetensors", "slow/" + name);
}

std::vector<std::string> DaemonTest::NamesIn(const std::string& folder) const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(root_ / folder)) {
    if (entry.path().filename() != "fault") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void DaemonTest::ExpectPeakMemoryUnder(uint64_t bytes) {
  const std::string status = ReadFile(std::format("/proc/{}/status", daemon_->process().pid()));
  EXPECT_LT(std::stoull(status.substr(status.find("VmHWM:") + 6)) * kKiB, bytes);
}

}  // namespace pdconv::testing
