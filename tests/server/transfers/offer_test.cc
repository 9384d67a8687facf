// The daemon's side of OfferFiles, with a caller whose one file exists only in memory.
#include <filesystem>
#include <functional>
#include <span>

#include "common/storage/bytes/checksum.h"
#include "tests/server/caller.h"

namespace pdconv::testing {
namespace {

using ::testing::HasSubstr;

class Offers : public DaemonTest {
 protected:
  // An open OfferFiles call.
  struct Call {
    Call(const Caller& caller, const v1::Offer& offer)
        : context(caller.Context()), stream(caller.stub().OfferFiles(context.get())) {
      v1::OfferRequest request;
      *request.mutable_offer() = offer;
      stream->Write(request);
    }

    std::unique_ptr<grpc::ClientContext> context;
    std::unique_ptr<grpc::ClientReaderWriter<v1::OfferRequest, v1::OfferResponse>> stream;
  };

  static v1::Offer OfferOfModel(const std::string& output) {
    v1::Offer offer;
    offer.set_upload(true);
    *offer.mutable_work()->mutable_convert() = Converting("model.safetensors", output);
    return offer;
  }

  v1::FileAnswer Answer(const v1::FileQuestion& question) {
    ++questions_;
    v1::FileAnswer answer;
    if (question.path() != "model.safetensors") return answer;
    answer.mutable_file()->set_kind(v1::FileInfo::FILE);
    answer.mutable_file()->set_size(model_.size());
    if (question.kind() != v1::FileQuestion::READ) return answer;
    answer.set_data(model_.substr(question.offset(), question.length()));
    answer.set_crc32(Crc32(0, std::as_bytes(std::span(answer.data()))));
    spoil_read_(answer);
    return answer;
  }

  // Answers every question, and returns the last message.
  v1::OfferResponse Round(const v1::Offer& offer) {
    const Call call(*caller_, offer);
    v1::OfferResponse last;
    for (v1::OfferResponse response; call.stream->Read(&response); last = response) {
      for (const v1::FileQuestion& question : response.questions().questions()) {
        v1::OfferRequest request;
        *request.mutable_answer() = Answer(question);
        call.stream->Write(request);
      }
    }
    EXPECT_EQ(call.stream->Finish().ok(), last.has_result());
    return last;
  }

  bool HoldsNoTransfer() const {
    return Eventually([&] { return std::filesystem::is_empty(daemon_->state() + "/transfers"); });
  }

  std::string model_ = Checkpoint(payload_);
  std::function<void(v1::FileAnswer&)> spoil_read_ = [](v1::FileAnswer&) {};
  int questions_ = 0;
};

TEST_F(Offers, AQueuedJobStillSeesItsOfferAfterAKill) {
  Start();
  SetFault("slow", "slow");
  const v1::OfferResult result = Round(OfferOfModel("slow/out.pdparams")).result();
  ASSERT_TRUE(result.has_work());
  const std::string id = caller_->Submit(result.work().convert());
  daemon_->process().Signal(SIGKILL);
  Restart();
  const v1::Job job = caller_->Wait(id);
  ASSERT_THAT(job, Succeeded());
  EXPECT_EQ(job.report().input(), "model.safetensors");
  EXPECT_THAT(ReadFile(root_ / "slow/out.pdparams"), HasSubstr(payload_));
}

TEST_F(Offers, AJobCannotReadOrWriteMoreThanWasOffered) {
  Start();
  const v1::OfferResult result = Round(OfferOfModel("out.pdparams")).result();
  const std::string other = "upload:" + result.offer_id() + "/small.safetensors";
  EXPECT_THAT(caller_->Convert(Converting(other, "out.pdparams")),
              FailedWith(v1::Failure::INVALID, "more of 'small.safetensors' than was offered"));
  EXPECT_THAT([&] { caller_->Submit(Converting("small.safetensors", other)); },
              IsStatus(grpc::PERMISSION_DENIED, "'small.safetensors' can only be read"));
}

TEST_F(Offers, ALaterRoundAsksOnlyForWhatACrashLost) {
  Start();
  model_ = Checkpoint(Payload(2 * kMiB, 3));
  v1::Offer offer = OfferOfModel("out.pdparams");
  const v1::OfferResult first = Round(offer).result();
  ASSERT_FALSE(first.has_work());
  offer.set_offer_id(first.offer_id());
  questions_ = 0;
  EXPECT_EQ(Round(offer).result().offer_id(), first.offer_id());
  EXPECT_EQ(questions_, 0);

  const std::string log =
      daemon_->state() + "/transfers/upload-" + first.offer_id() + "/files/answers";
  std::filesystem::resize_file(log, std::filesystem::file_size(log) - 1);
  EXPECT_EQ(Round(offer).result().offer_id(), first.offer_id());
  EXPECT_EQ(questions_, 1);
}

TEST_F(Offers, AnAnswerThatCannotBeTrustedIsRefused) {
  Start();
  const std::pair<void (*)(v1::FileAnswer&), std::string> faults[] = {
      {[](v1::FileAnswer& answer) { answer.mutable_data()->back() ^= 1; }, "damaged on the way"},
      {[](v1::FileAnswer& answer) { answer.mutable_file()->set_modified_ns(1); }, "changed"},
      {[](v1::FileAnswer& answer) { answer.clear_data(), answer.clear_crc32(); }, "changed"}};
  for (const auto& [fault, text] : faults) {
    spoil_read_ = fault;
    const v1::Failure failure = Round(OfferOfModel("out.pdparams")).failure();
    EXPECT_EQ(failure.kind(), v1::Failure::RETRY);
    EXPECT_THAT(failure.message(), HasSubstr(text));
  }
  EXPECT_TRUE(HoldsNoTransfer());
}

TEST_F(Offers, AnswersCountAgainstTheQuota) {
  Start({"--transfer-quota", "256KiB"});
  model_ = Checkpoint(Payload(512 * kKiB, 3));
  EXPECT_THAT(Round(OfferOfModel("out.pdparams")).failure().message(), HasSubstr("quota"));
  EXPECT_TRUE(HoldsNoTransfer());
}

TEST_F(Offers, ACallerThatStallsIsCutOffAndHoldsUpNoJob) {
  Start({"--stall-timeout", "1s"});
  const Call call(*caller_, OfferOfModel("out.pdparams"));
  v1::OfferResponse response;
  ASSERT_TRUE(call.stream->Read(&response));
  EXPECT_THAT(caller_->Convert(Converting("small.safetensors", "other.pdparams")), Succeeded());
  EXPECT_FALSE(call.stream->Read(&response));
  EXPECT_EQ(call.stream->Finish().error_code(), grpc::CANCELLED);
  EXPECT_TRUE(Eventually([&] { return caller_->Info().memory_in_use_bytes() == 0; }));
  EXPECT_TRUE(HoldsNoTransfer());
}

}  // namespace
}  // namespace pdconv::testing
