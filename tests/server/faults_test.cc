// Fails the Nth system call of a daemon's job for every N, and cuts the power to its store.
#include <filesystem>
#include <format>
#include <fstream>

#include "tests/server/caller.h"

namespace pdconv::testing::faults {
namespace {

namespace fs = std::filesystem;

// Each job replaces a folder of two shards with another.
class FailingCalls : public DaemonTest {
 protected:
  FailingCalls() {
    Start();
    for (const unsigned seed : {0, 1}) {
      root_.Write(std::to_string(seed), Checkpoint(Payload(4096, seed), 2));
      EXPECT_THAT(caller_->Convert(Replacement()), Succeeded());
      outputs_.push_back(Output());
      next_ = 1 - next_;
    }
  }

  v1::Conversion Replacement() const {
    v1::Conversion conversion = Converting(std::to_string(next_), "out/model");
    conversion.set_format("pdparams");
    conversion.set_max_shard_size(2048);
    conversion.set_overwrite(true);
    return conversion;
  }

  std::string Output() const {
    std::string bytes;
    for (const std::string& name : NamesIn("out/model")) {
      bytes += ReadFile(root_ / ("out/model/" + name));
    }
    return bytes;
  }

  // Runs a job with `fault` in `folder`. Returns whether the fault fired.
  bool RunJobWith(const std::string& folder, const std::string& fault) {
    SCOPED_TRACE(fault);
    std::ofstream(folder + "/fault") << fault;
    const std::optional<std::string> id = TrySubmit();
    // A job whose end cannot be recorded waits for the disk to mend.
    const size_t logged = std::exchange(log_read_, daemon_->process().err().size());
    EXPECT_TRUE(Eventually([&] {
      return !id || caller_->Get(*id).has_finish_time() ||
             daemon_->process().err().find("not recorded\",\"job\":\"" + *id, logged) !=
                 std::string::npos;
    }));
    fs::remove(folder + "/fault");
    const v1::Job job = id ? caller_->Wait(*id) : v1::Job();
    if (job.has_report()) {
      next_ = 1 - next_;
    } else if (id) {
      EXPECT_THAT(job, FailedWith(v1::Failure::RETRY, ""));
    }
    EXPECT_TRUE(Output() == outputs_[1 - next_]);
    return fs::remove(folder + "/fired");
  }

  void FailEach(const std::string& folder, const std::string& call) {
    for (const bool permanently : {false, true}) {
      int nth = 1;
      while (RunJobWith(folder, std::format("{} {} {}", call, nth, permanently ? INT_MAX : nth))) {
        ASSERT_FALSE(HasFailure());
        ++nth;
      }
      EXPECT_GT(nth, 1) << call << " never failed";
      EXPECT_THAT(NamesIn("out"), ::testing::ElementsAre("model"));
    }
  }

 private:
  std::optional<std::string> TrySubmit() const {
    try {
      return caller_->Submit(Replacement());
    } catch (const rpc::StatusError& error) {
      EXPECT_EQ(error.code(), grpc::ABORTED) << error.what();
      return std::nullopt;
    }
  }

  std::vector<std::string> outputs_;
  size_t next_ = 0;
  size_t log_read_ = 0;
};

TEST_F(FailingCalls, OpensInTheRoots) { FailEach(root_.path(), "open"); }
TEST_F(FailingCalls, ReadsInTheRoots) { FailEach(root_.path(), "read"); }
TEST_F(FailingCalls, WritesInTheRoots) { FailEach(root_.path(), "write"); }
TEST_F(FailingCalls, SyncsInTheRoots) { FailEach(root_.path(), "sync"); }
TEST_F(FailingCalls, ClosesInTheRoots) { FailEach(root_.path(), "close"); }
TEST_F(FailingCalls, RenamesInTheRoots) { FailEach(root_.path(), "rename"); }
TEST_F(FailingCalls, WritesToTheStore) { FailEach(daemon_->state(), "write"); }
TEST_F(FailingCalls, SyncsOfTheStore) { FailEach(daemon_->state(), "sync"); }

class PowerCuts : public DaemonTest {
 protected:
  // Returns how many files had bytes that were synced since the last start.
  int CutPowerToTheStore() {
    daemon_->Stop(SIGKILL);
    int restored = 0;
    for (const std::string name : {"/state.db", "/state.db-wal", "/state.db-shm"}) {
      const std::string path = daemon_->state() + name;
      fs::remove(path);
      if (!fs::exists(path + ".synced")) continue;
      fs::copy(path + ".synced", path);
      ++restored;
    }
    return restored;
  }
};

TEST_F(PowerCuts, LoseNoAcceptedJobFromTheFirstOn) {
  Start();
  daemon_->Stop();
  fs::remove_all(daemon_->state());
  fs::create_directory(daemon_->state());
  std::ofstream(daemon_->state() + "/fault") << "copy-synced";
  SetFault("out", "stuck");
  std::vector<std::string> ids;
  for (const char* output : {"out/a.pdparams", "out/b.pdparams"}) {
    Restart();
    ids.push_back(caller_->Submit(Converting("small.safetensors", output)));
    ASSERT_EQ(CutPowerToTheStore(), 2);
  }
  SetFault("out", "");
  Restart();
  for (const std::string& id : ids) EXPECT_THAT(caller_->Wait(id), Succeeded());
  EXPECT_THAT(NamesIn("out"), ::testing::ElementsAre("a.pdparams", "b.pdparams"));
}

}  // namespace
}  // namespace pdconv::testing::faults
