// Tests uploads and downloads through the daemon's API.
#include <filesystem>
#include <span>

#include "common/storage/bytes/checksum.h"
#include "proto/rpc/conventions.h"
#include "tests/server/caller.h"

namespace pdconv::testing {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

uint32_t Summed(uint32_t crc, const std::string& bytes) {
  return Crc32(crc, std::as_bytes(std::span(bytes)));
}

std::vector<v1::Chunk> ChunksOf(const Files& files) {
  std::vector<v1::Chunk> chunks;
  uint32_t crc = 0;
  for (uint32_t index = 0; index < files.size(); ++index) {
    const auto& [path, bytes] = files[index];
    for (size_t offset = 0; offset == 0 || offset < bytes.size(); offset += rpc::kMaxChunkBytes) {
      v1::Chunk& chunk = chunks.emplace_back();
      chunk.mutable_position()->set_file_index(index);
      chunk.mutable_position()->set_offset(offset);
      chunk.set_path(path);
      chunk.set_file_size(bytes.size());
      chunk.set_data(bytes.substr(offset, rpc::kMaxChunkBytes));
      chunk.set_crc32(crc = Summed(crc, chunk.data()));
    }
  }
  return chunks;
}

class Transfers : public DaemonTest {
 protected:
  // An open WriteUpload call.
  struct Stream {
    Stream(const Caller& caller, const std::string& id, std::span<const v1::Chunk> chunks)
        : context(caller.Context()), writer(caller.stub().WriteUpload(context.get(), &upload)) {
      v1::WriteUploadRequest request;
      request.set_upload_id(id);
      for (const v1::Chunk& chunk : chunks) {
        *request.mutable_chunk() = chunk;
        writer->Write(request);
      }
    }

    v1::Upload Finish() {
      writer->WritesDone();
      RequireOk(writer->Finish());
      return upload;
    }

    v1::Upload upload;
    std::unique_ptr<grpc::ClientContext> context;
    std::unique_ptr<grpc::ClientWriter<v1::WriteUploadRequest>> writer;
  };

  v1::Upload Declare(const std::string& id, uint64_t size, uint32_t file_count = 1) const {
    v1::StartUploadRequest request;
    request.set_upload_id(id);
    request.set_size(size);
    request.set_file_count(file_count);
    return caller_->Call(&Caller::Stub::StartUpload, request);
  }

  v1::Upload Send(const std::string& id, std::span<const v1::Chunk> chunks) const {
    return Stream(*caller_, id, chunks).Finish();
  }

  v1::Upload Upload(const std::string& id, const Files& files) const {
    uint64_t size = 0;
    for (const auto& file : files) size += file.second.size();
    Declare(id, size, files.size());
    return Send(id, ChunksOf(files));
  }

  void Delete(const std::string& id) const {
    v1::DeleteUploadRequest request;
    request.set_upload_id(id);
    caller_->Call(&Caller::Stub::DeleteUpload, request);
  }

  std::vector<v1::Chunk> Download(const std::string& id, const v1::Position& start = {}) const {
    v1::DownloadRequest request;
    request.set_job_id(id);
    *request.mutable_start() = start;
    const auto context = caller_->Context();
    const auto reader = caller_->stub().Download(context.get(), request);
    std::vector<v1::Chunk> chunks;
    for (v1::DownloadResponse response; reader->Read(&response);)
      chunks.push_back(response.chunk());
    RequireOk(reader->Finish());
    return chunks;
  }

  bool AllRemoved() const {
    return caller_->Info().transfer_in_use_bytes() == 0 &&
           std::filesystem::is_empty(daemon_->state() + "/transfers");
  }

  const std::string weights_ = Payload(3 * kMiB, 5);
  const std::string model_ = Checkpoint(weights_, 2);
  const std::vector<v1::Chunk> chunks_ = ChunksOf({{"model.safetensors", model_}});
};

bool SameChunks(std::span<const v1::Chunk> left, std::span<const v1::Chunk> right) {
  return std::ranges::equal(left, right, {}, &v1::Chunk::SerializeAsString,
                            &v1::Chunk::SerializeAsString);
}

TEST_F(Transfers, AFolderGoesUpAndItsShardsComeDownAsIfOnTheRoots) {
  Start();
  const Files folder = {{"m/empty", ""}, {"m/model.safetensors", model_}, {"m/z/notes", "hello"}};
  for (const auto& [path, bytes] : folder) root_.Write(path, bytes);
  EXPECT_TRUE(Upload("up", folder).complete());

  v1::Conversion conversion = Converting("m", "out");
  conversion.set_format("safetensors");
  conversion.set_max_shard_size(2 * kMiB);
  ASSERT_THAT(caller_->Convert(conversion), Succeeded());
  Files expected;
  for (const auto& name : NamesIn("out")) {
    expected.emplace_back("out/" + name, ReadFile(root_ / ("out/" + name)));
  }

  conversion.set_input("upload:up/m");
  conversion.set_output("download:out");
  EXPECT_TRUE(caller_->DryRun(conversion).status.ok());
  const v1::Job job = caller_->Convert(conversion);
  ASSERT_THAT(job, Succeeded());
  EXPECT_EQ(job.report().input(), "m");
  EXPECT_EQ(job.report().output(), "out");

  daemon_->Stop(SIGKILL);
  Restart();
  const std::vector<v1::Chunk> all = ChunksOf(expected);
  for (size_t start = 0; start < all.size(); ++start) {
    EXPECT_TRUE(
        SameChunks(Download(job.id(), all[start].position()), std::span(all).subspan(start)));
  }
  v1::Position ragged = all[1].position();
  ragged.set_offset(ragged.offset() + 7);
  const v1::Chunk rest = Download(job.id(), ragged).at(0);
  EXPECT_EQ(rest.position().offset(), ragged.offset());
  EXPECT_EQ(rest.crc32(), all[1].crc32());
  EXPECT_TRUE(rest.data() == all[1].data().substr(7));
  ragged.set_file_index(99);
  EXPECT_THAT([&] { Download(job.id(), ragged); }, IsStatus(grpc::INVALID_ARGUMENT, "file 99"));

  caller_->Call(&Caller::Stub::DeleteDownload, JobNamed(job.id()));
  EXPECT_THAT([&] { Download(job.id()); }, IsStatus(grpc::NOT_FOUND));
}

TEST_F(Transfers, AnUploadResumesAfterAKill) {
  Start();
  Declare("up", model_.size());
  Send("up", std::span(chunks_).first(2));
  EXPECT_THAT([&] { caller_->Submit(Converting("upload:up/model.safetensors", "out.pdparams")); },
              IsStatus(grpc::FAILED_PRECONDITION, "not complete"));
  daemon_->Stop(SIGKILL);
  Restart();
  const v1::Upload upload = Declare("up", model_.size());
  EXPECT_EQ(upload.next().offset(), 2 * kMiB);
  EXPECT_EQ(upload.crc32(), chunks_[1].crc32());
  EXPECT_THAT([&] { Send("up", chunks_); }, IsStatus(grpc::ABORTED, "byte 2097152"));
  EXPECT_THAT([&] { Declare("up", 5); }, IsStatus(grpc::FAILED_PRECONDITION, "another id"));
  EXPECT_TRUE(Send("up", std::span(chunks_).subspan(2)).complete());
  ASSERT_THAT(caller_->Convert(Converting("upload:up/model.safetensors", "out.pdparams")),
              Succeeded());
  EXPECT_NE(ReadFile(root_ / "out.pdparams").find(weights_.substr(weights_.size() / 2)),
            std::string::npos);
}

TEST_F(Transfers, ACorruptChunkIsRefusedAndWhatCameBeforeIsKept) {
  Start();
  Declare("up", model_.size());
  std::vector<v1::Chunk> damaged = chunks_;
  damaged[1].mutable_data()->at(77) ^= 1;
  EXPECT_THAT([&] { Send("up", damaged); }, IsStatus(grpc::DATA_LOSS, "model.safetensors"));
  EXPECT_EQ(Declare("up", model_.size()).committed_bytes(), kMiB);
  EXPECT_TRUE(Send("up", std::span(chunks_).subspan(1)).complete());
}

TEST_F(Transfers, AFailedWriteIsNeverCountedAsArrived) {
  Start();
  Declare("up", model_.size());
  const std::string fault = daemon_->state() + "/transfers/upload-up/files/fault";
  std::filesystem::copy(root_.Write("full", "full"), fault);
  EXPECT_THAT([&] { Send("up", std::span(chunks_).first(1)); }, IsStatus(grpc::ABORTED, "space"));
  EXPECT_THAT([&] { Send("up", chunks_); }, IsStatus(grpc::ABORTED, "space"));
  std::filesystem::remove(fault);
  EXPECT_EQ(Declare("up", model_.size()).committed_bytes(), 0U);
  EXPECT_TRUE(Send("up", chunks_).complete());
}

TEST_F(Transfers, MoreOrOtherThanDeclaredIsRefused) {
  Start();
  EXPECT_THAT([&] { Send("none", chunks_); }, IsStatus(grpc::NOT_FOUND));
  Declare("short", model_.size() - 1);
  EXPECT_THAT([&] { Send("short", chunks_); }, IsStatus(grpc::INVALID_ARGUMENT, "declared"));
  Declare("long", model_.size() + 1);
  EXPECT_THAT([&] { Send("long", chunks_); }, IsStatus(grpc::INVALID_ARGUMENT, "declared"));
  EXPECT_THAT([&] { Upload("twice", {{"a", "1"}, {"a", "2"}}); },
              IsStatus(grpc::INVALID_ARGUMENT, "declared"));
}

TEST_F(Transfers, PathsStayInsideTheirTransfer) {
  Start();
  Upload("up", {{"a", "1"}});
  const auto refused = IsStatus(grpc::INVALID_ARGUMENT);
  EXPECT_THAT([&] { Declare("../up", 1); }, refused);
  for (const std::string& path : {std::string("../record"), root_ / "absolute", std::string("a//b"),
                                  std::string(""), std::string("a\0b", 3)}) {
    EXPECT_THAT([&] { Upload("bad", {{path, "1"}}); }, refused) << path;
    EXPECT_THAT([&] { caller_->Submit(Converting("upload:up/" + path, "a.pdparams")); }, refused);
    EXPECT_THAT([&] { caller_->Submit(Converting("small.safetensors", "download:" + path)); },
                refused);
  }
  EXPECT_THAT([&] { caller_->Submit(Converting("small.safetensors", "upload:up/a.pdparams")); },
              IsStatus(grpc::PERMISSION_DENIED));
  const v1::Job job = caller_->Convert(Converting("upload:up/a", "a.pdparams"));
  EXPECT_THAT(job, FailedWith(v1::Failure::INVALID, "'a'"));
}

TEST_F(Transfers, TheQuotaCoversUploadsAndDownloads) {
  Start({"--transfer-quota", "5MiB"});
  EXPECT_THAT([&] { Declare("huge", UINT64_MAX); }, IsStatus(grpc::FAILED_PRECONDITION, "quota"));
  Upload("up", {{"model.safetensors", model_}});
  EXPECT_THAT([&] { Declare("more", 3 * kMiB); }, IsStatus(grpc::RESOURCE_EXHAUSTED, "quota"));
  EXPECT_THAT(caller_->Convert(Converting("upload:up/model.safetensors", "download:a.pdparams")),
              FailedWith(v1::Failure::RETRY, "quota"));
  Delete("up");
  EXPECT_TRUE(Eventually([&] { return AllRemoved(); }));
  EXPECT_NO_THROW(Declare("more", 3 * kMiB));
}

TEST_F(Transfers, AnIdleUploadGivesWayButADownloadDoesNot) {
  Start({"--transfer-quota", "5MiB", "--stall-timeout", "1s"});
  const v1::Job job = caller_->Convert(Converting("small.safetensors", "download:a.pdparams"));
  Upload("old", {{"model.safetensors", model_}});
  EXPECT_TRUE(Eventually([&] {
    try {
      return Declare("new", 3 * kMiB).size() != 0;
    } catch (const rpc::StatusError&) {
      return false;
    }
  }));
  EXPECT_THAT([&] { Send("old", chunks_); }, IsStatus(grpc::NOT_FOUND));
  EXPECT_EQ(Download(job.id()).size(), 1U);
}

TEST_F(Transfers, OneWriterAtATimeUntilItStalls) {
  Start({"--stall-timeout", "2s"});
  Declare("up", model_.size());
  Stream first(*caller_, "up", std::span(chunks_).first(1));
  const std::string file = daemon_->state() + "/transfers/upload-up/files/model.safetensors";
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(file); }));
  EXPECT_THAT([&] { Send("up", chunks_); }, IsStatus(grpc::ABORTED, "another call"));
  EXPECT_EQ(first.writer->Finish().error_code(), grpc::CANCELLED);
  EXPECT_TRUE(Eventually([&] { return Declare("up", model_.size()).committed_bytes() == kMiB; }));
}

TEST_F(Transfers, IdleOnesExpireButNotWhileAJobNeedsThem) {
  Start({"--keep-transfers", "1s"});
  Upload("needed", {{"model.safetensors", model_}});
  SetFault("out", "stuck");
  const std::string id =
      caller_->Submit(Converting("upload:needed/model.safetensors", "out/a.pdparams"));
  Delete("needed");
  Declare("abandoned", 100);
  const v1::Job done = caller_->Convert(Converting("small.safetensors", "download:b.pdparams"));
  daemon_->Stop(SIGKILL);
  Restart();
  const std::filesystem::path transfers = daemon_->state() + "/transfers";
  ASSERT_TRUE(Eventually(
      [&] { return std::distance(std::filesystem::directory_iterator(transfers), {}) == 1; }));
  EXPECT_TRUE(std::filesystem::exists(transfers / "upload-needed"));
  EXPECT_THAT([&] { Download(done.id()); }, IsStatus(grpc::NOT_FOUND, "expired"));
  SetFault("out", "");
  EXPECT_THAT(caller_->Wait(id), Succeeded());
  EXPECT_TRUE(Eventually([&] { return AllRemoved(); }));
}

}  // namespace
}  // namespace pdconv::testing
