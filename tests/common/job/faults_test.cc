// Makes a job fail, or die, at its Nth system call, for every N.
#include <sys/wait.h>
#include <unistd.h>

#include <format>

#include "tests/common/job/job_fixture.h"
#include "tests/support/faulty_os.h"

namespace pdconv::testing {
namespace {

struct Situation {
  bool folder;
  bool plain_volume;
};

void PrintTo(const Situation& situation, std::ostream* out) {
  *out << (situation.folder ? "folder" : "file")
       << (situation.plain_volume ? "_on_plain_volume" : "");
}

// Each job replaces an old output. If that is a folder, it replaces eight shards with two.
class Faults : public JobTest, public ::testing::WithParamInterface<Situation> {
 protected:
  Faults() {
    if (!GetParam().folder) WriteInput(150);
    request_.set_overwrite(true);
    if (GetParam().folder) Shard(40 * kKiB);
    new_ = CleanResult();
    RestoreOld();
    old_ = Visible();
  }

  static int Volume(const FaultyOs::Call& call) {
    return GetParam().plain_volume ? LikeNetworkVolume(call) : 0;
  }

  void RestoreOld() {
    const FaultyOs os(Volume);
    const v1::Conversion saved = request_;
    request_.set_dtype("bfloat16");
    if (GetParam().folder) Shard(5 * kKiB);
    Run();
    request_ = saved;
  }

  bool HasStaging() const {
    return std::ranges::any_of(out_.Contents(),
                               [](const auto& path) { return path.starts_with(".pdconv"); });
  }

  std::optional<Error> RunWith(const FaultyOs::Decide& decide) {
    const FaultyOs os(
        [&](const auto& call) { return Volume(call) != 0 ? Volume(call) : decide(call); });
    try {
      Run();
      return std::nullopt;
    } catch (const Error& error) {
      return error;
    }
  }

  // Returns whether the fault fired.
  bool FailAt(std::string_view name, int nth, bool permanently) {
    int seen = 0;
    const auto failure = RunWith([&](const FaultyOs::Call& call) {
      if (call.name != name) return 0;
      ++seen;
      if (seen < nth || (seen > nth && !permanently)) return 0;
      return name == "write" || name == "reserve" ? ENOSPC : EIO;
    });
    SCOPED_TRACE(std::format("{} {}{}: {}", name, nth, permanently ? " on" : "",
                             failure ? failure->what() : "done"));
    // A job that can no longer open or rename cannot tidy up either, so the next job does that.
    if (name == "open" || (name == "rename" && permanently)) RemoveAbandonedStaging(request_, {});
    EXPECT_FALSE(HasStaging());
    EXPECT_TRUE(Visible() == (failure ? old_ : new_));
    if (failure) {
      EXPECT_EQ(failure->kind(), ErrorKind::kRetry);
    } else {
      EXPECT_TRUE(seen < nth || name == "open") << "the fault was ignored";
      RestoreOld();
    }
    return seen >= nth;
  }

  // Returns whether the job got as far as that call.
  bool DieAt(int nth) {
    const pid_t child = fork();
    if (child == 0) {
      int seen = 0;
      _exit(RunWith([&](const FaultyOs::Call& call) {
        if (call.name != "open" && call.name != "read" && ++seen == nth) _exit(9);
        return 0;
      })
                ? 1
                : 0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_THAT(status, ::testing::AnyOf(0, W_EXITCODE(9, 0)));
    return status == W_EXITCODE(9, 0);
  }

  Snapshot old_;
  Snapshot new_;
};

TEST_P(Faults, LeaveTheOldOutputWholeAndNoStaging) {
  for (const std::string_view name :
       {"open", "read", "write", "sync", "close", "rename", "truncate", "reserve"}) {
    for (const bool permanently : {false, true}) {
      int nth = 1;
      while (FailAt(name, nth, permanently) && !HasFailure()) ++nth;
      ASSERT_FALSE(HasFailure());
      // These calls are never made for the folder's small shards, or on a volume that cannot
      // reserve.
      const bool is_optional = (GetParam().folder || GetParam().plain_volume) &&
                               (name == "truncate" || name == "reserve");
      EXPECT_TRUE(nth > 1 || is_optional) << name << " never fired";
    }
  }
}

TEST_P(Faults, AKillLeavesOneWholeOutputAndTheNextRunTidiesUp) {
  int nth = 1;
  for (; DieAt(nth); ++nth) {
    EXPECT_TRUE(HasStaging()) << nth;
    const bool moved_aside = GetParam().plain_volume && GetParam().folder && Visible().empty();
    if (moved_aside) RemoveAbandonedStaging(request_, {});
    EXPECT_TRUE(Visible() == old_ || (!moved_aside && Visible() == new_)) << nth;
    RestoreOld();
    EXPECT_FALSE(HasStaging()) << nth;
  }
  EXPECT_GT(nth, 5);
}

INSTANTIATE_TEST_SUITE_P(Outputs, Faults,
                         ::testing::Values(Situation{false, false}, Situation{true, false},
                                           Situation{false, true}, Situation{true, true}));

}  // namespace
}  // namespace pdconv::testing
