// Tests what the command line does only when it is given a daemon.

#include <boost/json/parse.hpp>
#include <csignal>
#include <filesystem>
#include <format>

#include "common/base/sizes.h"
#include "tests/client/cli_fixture.h"
#include "tests/support/daemon.h"

namespace pdconv::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const Words kConvertLarge = {"convert", "large.safetensors", "-o", "out.safetensors"};
const Words kBothWays = {"--upload", "--download"};

// How many bytes a process has written so far.
uint64_t BytesWrittenBy(const Process& process) {
  const std::string io = ReadFile(std::format("/proc/{}/io", process.pid()));
  return std::stoull(io.substr(io.find("wchar: ") + 7));
}

std::string Detach(const CliFixture& here, const Words& command) {
  const Outcome outcome = here.Run(command + Words{"--detach"});
  EXPECT_THAT(outcome, Exits(0));
  return outcome.out.substr(0, outcome.out.size() - 1);
}

class SharedDisk : public ::testing::Test {
 protected:
  SharedDisk() { here_.environment = {"PDCONV_SERVER=" + daemon_.address()}; }

  CliFixture here_;
  TestDaemon daemon_{here_.path()};
};

TEST_F(SharedDisk, HealthFollowsTheDaemon) {
  EXPECT_THAT(here_.Run({"health"}), Prints("SERVING"));
  daemon_.Stop();
  EXPECT_THAT(here_.Run({"health"}), Fails(4, daemon_.address()));
  EXPECT_THAT(here_.Run({"convert", "tiny.pt", "-o", "x.pdparams"}), Fails(4, "cannot reach"));
  EXPECT_THAT(here_.Run({"inspect", "tiny.pt", "--server", ""}), Prints("10 tensors"));
}

TEST_F(SharedDisk, PathsStayInTheRootsButARecipeTravels) {
  const CliFixture outside;
  EXPECT_THAT(here_.Run({"inspect", outside / "tiny.pt"}), Fails(5, "tiny.pt"));
  EXPECT_THAT(here_.Run({"inspect", "\xff.pt"}), Fails(2, "UTF-8"));
  const std::string recipe = outside.Write("recipe.yaml", "steps:\n  - keep: '*'\n");
  EXPECT_THAT(here_.Run({"convert", "tiny.pt", "-o", "x.pdparams", "--recipe", recipe}), Exits(0));

  // This name map is too large for one message.
  here_.Write("vector.safetensors", Vectors({"a"}));
  const std::string map = outside.Write("map.txt", "a b [1]" + std::string(4 * kMiB, ' '));
  EXPECT_THAT(here_.Run({"convert", "vector.safetensors", "-o", "y", "--name-map", map}), Exits(0));
  EXPECT_TRUE(here_.Has("y/b"));
}

TEST_F(SharedDisk, TheFilesThatARecipeUsesTravelAndCountForSkipDone) {
  const CliFixture outside;
  outside.Write("parts/outer.yaml", "steps: [use: inner.yaml]");
  here_.Write("vector.safetensors", Vectors({"a"}));
  const std::string steps = "steps: [use: parts/outer.yaml]\n";
  // The second recipe is too large to go into a request.
  for (const std::string& text : {steps, steps + "#" + std::string(600 * kKiB, 'x')}) {
    const Words convert = {
        "convert",     "vector.safetensors", "-o",       "out.safetensors",
        "--skip-done", "--overwrite",        "--recipe", outside.Write("recipe.yaml", text)};
    outside.Write("parts/inner.yaml", "steps: [rename: {a: mine}]");
    EXPECT_THAT(here_.Run(convert), Prints("wrote"));
    EXPECT_THAT(here_.Run({"inspect", "out.safetensors"}), Prints("mine"));
    EXPECT_THAT(here_.Run(convert), Prints("up to date"));
    outside.Write("parts/inner.yaml", "steps: [rename: {a: mine}] # edited");
    EXPECT_THAT(here_.Run(convert), Prints("wrote"));
  }
}

TEST_F(SharedDisk, NothingThatTravelsIsReplaced) {
  here_.Write("recipe.yaml", "steps: [use: used.yaml]");
  here_.Write("used.yaml", "steps: [keep: '*']");
  for (const std::string output : {"tiny.pt", "recipe.yaml", "used.yaml"}) {
    EXPECT_THAT(here_.Run({"convert", "tiny.pt", "-o", output, "--format", "pdparams", "--recipe",
                           "recipe.yaml", "--overwrite", "--upload"}),
                Fails(3, "is the input"));
  }
}

TEST_F(SharedDisk, ADownloadNeverReplacesAFileOfTheInputFolder) {
  here_.Write("model/model.safetensors", Vectors({"a"}));
  EXPECT_THAT(
      here_.Run({"convert", "model", "-o", "model/model.safetensors", "--overwrite", "--download"}),
      Fails(3, "is the input"));
}

TEST_F(SharedDisk, DetachedJobsCanBeWaitedForShownAndListed) {
  const Words convert = {"convert", "tiny.pt", "-o", "out.pdparams"};
  const std::string bad = Detach(here_, convert);
  EXPECT_THAT(here_.Run({"jobs", "wait", bad}), Fails(3, "--transpose"));
  const std::string good = Detach(here_, convert + kDecided);
  EXPECT_THAT(here_.Run({"jobs", "wait", good}), Prints("wrote 'out.pdparams'"));

  EXPECT_THAT(here_.Run({"jobs", "show", bad}), Prints("--transpose"));
  const auto job = boost::json::parse(here_.Run({"jobs", "show", good, "--json"}).out);
  EXPECT_EQ(job.at("state"), "SUCCEEDED");
  EXPECT_EQ(job.at("report").at("tensor_count"), 9);
  EXPECT_TRUE(job.at("create_time").as_string().ends_with('Z'));
  EXPECT_THAT(here_.Run({"jobs", "show", "nonesuch"}), Fails(3, "nonesuch"));
  EXPECT_THAT(here_.Run({"jobs", "cancel", good}), Prints("succeeded"));

  const auto listed = [&](const Words& flags) {
    const auto json = boost::json::parse(here_.Run(Words{"jobs", "list", "--json"} + flags).out);
    Words ids;
    for (const auto& item : json.at("jobs").as_array()) ids.emplace_back(item.at("id").as_string());
    return ids;
  };
  EXPECT_THAT(listed({}), ElementsAre(good, bad));
  EXPECT_THAT(listed({"--limit", "1"}), ElementsAre(good));
  EXPECT_THAT(listed({"--state", "failed"}), ElementsAre(bad));
  EXPECT_THAT(listed({"--state", "queued"}), IsEmpty());
  EXPECT_THAT(here_.Run({"jobs", "list"}), Prints("convert 'tiny.pt' -> 'out.pdparams'"));
  EXPECT_THAT(here_.Run({"jobs", "list", "--state", "sleepy"}), Fails(2, "'sleepy'"));
}

TEST_F(SharedDisk, CancellingAJobLeavesNothing) {
  here_.WriteLarge("large.safetensors", 2 * kGiB);
  const std::string id = Detach(here_, kConvertLarge);
  EXPECT_THAT(here_.Run({"jobs", "cancel", id}), Prints("cancelled"));
  EXPECT_THAT(here_.Run({"jobs", "wait", id}), Fails(130, "cancelled"));
  EXPECT_THAT(here_.Contents(), ElementsAre("large.safetensors", "tiny.pt"));
}

TEST_F(SharedDisk, AWaitingClientOutlastsAKillAndARestart) {
  here_.WriteLarge("large.safetensors", kGiB);
  const auto convert = here_.Start(kConvertLarge);
  ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
  daemon_.Stop(SIGKILL);
  ASSERT_TRUE(Eventually([&] { return !convert->err().empty(); }));
  daemon_.Start();
  EXPECT_EQ(convert->Wait(), 0);
  EXPECT_THAT(convert->err(), HasSubstr("lost the daemon"));
  EXPECT_THAT(here_.Contents(), ElementsAre("large.safetensors", "out.safetensors", "tiny.pt"));
}

TEST_F(SharedDisk, AJobLeftWithAnAbsentDaemonIsNotCalledCancelled) {
  here_.WriteLarge("large.safetensors", 2 * kGiB);
  const auto patient = here_.Start(kConvertLarge);
  ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
  daemon_.Stop(SIGKILL);
  patient->Signal(SIGINT);
  EXPECT_EQ(patient->Wait(), 4);
  EXPECT_THAT(patient->err(), HasSubstr("pdconv jobs "));
}

TEST_F(SharedDisk, AClientGivesUpOnADaemonThatStaysAway) {
  here_.WriteLarge("large.safetensors", 2 * kGiB);
  const auto convert = here_.Start(kConvertLarge + Words{"--reconnect", "0.3"});
  ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
  daemon_.Stop(SIGKILL);
  EXPECT_EQ(convert->Wait(), 4);
  EXPECT_THAT(convert->err(), HasSubstr("cannot reach the daemon"));
}

class NoSharedDisk : public ::testing::Test {
 protected:
  NoSharedDisk() { here_.environment = {"PDCONV_SERVER=" + daemon_.address()}; }

  Outcome RunHere(const Words& command) const { return here_.Run(command + Words{"--server", ""}); }

  CliFixture here_;
  TempFolder there_;
  TestDaemon daemon_{there_.path()};
};

TEST_F(NoSharedDisk, ARoundTripIsLikeALocalConversion) {
  const Words convert = Words{"convert", "tiny.pt", "-o", "new/out.pdparams"} + kDecided;
  const Outcome local = RunHere(convert);
  const std::string bytes = here_.Read("new/out.pdparams");
  EXPECT_EQ(here_.Run(convert + kBothWays).err, RunHere(convert).err);

  here_.Write("new/out.pdparams", "an earlier output");
  EXPECT_EQ(here_.Run(convert + kBothWays + Words{"--overwrite"}).out, local.out);
  EXPECT_EQ(here_.Read("new/out.pdparams"), bytes);
  EXPECT_THAT(here_.Contents(), ElementsAre("new", "new/out.pdparams", "tiny.pt"));
  EXPECT_THAT(there_.Contents(), IsEmpty());
  EXPECT_EQ(here_.Run({"inspect", "tiny.pt", "--upload"}).out, RunHere({"inspect", "tiny.pt"}).out);
}

TEST_F(NoSharedDisk, EveryFormatAndEveryFaultLooksAsItDoesLocally) {
  fs::copy(SourcePath("tests/data"), here_ / "data", fs::copy_options::recursive);
  const Words inputs = here_.Contents() + Words{"absent", ".", here_ / "tiny.pt"};
  size_t readable = 0;
  for (const std::string& input : inputs) {
    const Outcome local = RunHere({"inspect", input});
    const Outcome far = here_.Run({"inspect", input, "--upload"});
    EXPECT_EQ(far.code, local.code) << input;
    EXPECT_EQ(far.out, local.out) << input;
    EXPECT_EQ(far.err, local.err);
    readable += local.code == 0 ? 1 : 0;
  }
  EXPECT_GT(readable, 40U);
}

TEST_F(NoSharedDisk, ACacheOfLinksGoesUpAndShardsComeDown) {
  here_.Write("blobs/1", Vectors({"a"}, 'a'));
  here_.Write("blobs/2", Vectors({"b"}, 'b'));
  here_.Write("snapshots/x/model.safetensors.index.json",
              R"({"weight_map": {"a": "one.safetensors", "b": "two.safetensors"}})");
  here_.Write("snapshots/x/empty.txt", "");
  here_.WriteLarge("snapshots/x/flax_model.msgpack", 100 * kMiB);
  fs::create_symlink("../../blobs/1", here_ / "snapshots/x/one.safetensors");
  fs::create_symlink("../../blobs/2", here_ / "snapshots/x/two.safetensors");
  const Words sharded = {"--format", "safetensors", "--max-shard-size", "4", "--overwrite"};
  ASSERT_THAT(RunHere(Words{"convert", "snapshots/x", "-o", "local"} + sharded), Exits(0));

  for (const std::string& input : {std::string("snapshots/x/"), here_ / "snapshots/x",
                                   here_ / "snapshots/x/model.safetensors.index.json"}) {
    EXPECT_THAT(here_.Run(Words{"convert", input, "-o", here_ / "fetched"} + sharded + kBothWays),
                Prints("in 3 files"));
    EXPECT_EQ(here_.ReadFolder("fetched"), here_.ReadFolder("local"));
  }
  EXPECT_LT(BytesWrittenBy(daemon_.process()), 50 * kMiB);
}

TEST_F(NoSharedDisk, ATargetOfAnyKindServesAndTheMapComesBack) {
  ASSERT_THAT(RunHere(Words{"convert", "tiny.pt", "-o", "init.pdparams"} + kDecided), Exits(0));
  const std::string listing = RunHere({"inspect", "init.pdparams", "--json"}).out;
  here_.Write("init.json", listing);
  here_.Write("long.json", listing + std::string(2 * kMiB, ' '));
  for (const std::string target : {"init.pdparams", "init.json", "long.json"}) {
    EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "out.pdparams", "--like", target,
                                "--emit-map", "out.map", "--overwrite"} +
                          kBothWays),
                Exits(0));
    EXPECT_EQ(here_.Read("out.pdparams"), here_.Read("init.pdparams"));
    EXPECT_THAT(here_.Read("out.map"), HasSubstr("fc.weight"));
  }
  EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "dry.pdparams", "--emit-map=dry.map",
                              "--dry-run"} +
                        kBothWays),
              Fails(2, "a dry run downloads nothing"));
  EXPECT_THAT(here_.Run(Words{"verify", "tiny.pt", "out.pdparams", "--upload"} + kDecided),
              Prints("matches"));
}

TEST_F(NoSharedDisk, ANestedTargetGivesTheNamesThatItGivesLocally) {
  const std::string layer = SourcePath("tests/data/formats/layer/");
  const Words convert = {"convert", layer + "dense.pdparams", "--like", layer + "nested.pdparams"};
  ASSERT_THAT(RunHere(convert + Words{"-o", "local.pdparams"}), Exits(0));
  ASSERT_THAT(here_.Run(convert + Words{"-o", "far.pdparams"} + kBothWays), Exits(0));
  EXPECT_EQ(here_.Read("far.pdparams"), here_.Read("local.pdparams"));
}

TEST_F(NoSharedDisk, AMapThatOverlapsTheOutputIsRefusedFirst) {
  const Words convert = Words{"convert", "tiny.pt", "-o", "out.pdparams"} + kDecided;
  fs::create_directory_symlink(".", here_ / "link");
  const Words map = {"--emit-map", "link/out.pdparams"};
  EXPECT_THAT(here_.Run(convert + map + kBothWays), Fails(2, "overlaps"));
  const std::string id = Detach(here_, convert + kBothWays + Words{"--emit-map", "map"});
  EXPECT_THAT(here_.Run(Words{"jobs", "wait", id, "-o", "out.pdparams"} + map),
              Fails(2, "overlaps"));
  EXPECT_FALSE(here_.Has("out.pdparams"));
}

TEST_F(NoSharedDisk, ADownloadNeverReplacesTheInputOrAStrangersFiles) {
  const std::string input = here_.Read("tiny.pt");
  here_.Write("folder/thesis.tex", "precious");
  const Words flags = kDecided + kBothWays + Words{"--overwrite", "--format"};
  EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "tiny.pt"} + flags + Words{"pdparams"}),
              Fails(3, "input"));
  EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "folder"} + flags + Words{"fluid"}),
              Fails(3, "thesis.tex"));
  EXPECT_EQ(here_.Read("tiny.pt"), input);
  EXPECT_THAT(here_.Contents(), ElementsAre("folder", "folder/thesis.tex", "tiny.pt"));
}

TEST_F(NoSharedDisk, ADetachedJobsOutputIsFetchedLater) {
  const Words convert = Words{"convert", "tiny.pt", "-o", "out.pdparams"} + kDecided;
  const std::string id = Detach(here_, convert + kBothWays);
  EXPECT_THAT(here_.Run({"jobs", "wait", id, "-o", "tiny.pt", "--overwrite"}),
              Fails(3, "is the input"));
  EXPECT_THAT(here_.Run({"jobs", "wait", id, "-o", "later.pdparams"}), Prints("'later.pdparams'"));
  ASSERT_THAT(RunHere(convert), Exits(0));
  EXPECT_EQ(here_.Read("later.pdparams"), here_.Read("out.pdparams"));
}

TEST_F(NoSharedDisk, FetchingLaterReplacesNoInputOfTheJobFromAnyFolder) {
  here_.Write("run/model/one.safetensors", Vectors({"a"}));
  here_.Write("run/model/model.safetensors.index.json",
              R"({"weight_map": {"a": "one.safetensors"}})");
  ASSERT_THAT(RunHere({"convert", "run/model", "-o", "target.pdparams"}), Exits(0));
  here_.Write("run/recipe.yaml", "steps: [use: used.yaml]");
  here_.Write("run/used.yaml", "steps: []");
  const std::string id =
      Detach(here_, Words{"convert", "run/model", "-o", "out.pdparams", "--recipe",
                          "run/recipe.yaml", "--like", "target.pdparams"} +
                        kBothWays);
  CliFixture elsewhere;
  elsewhere.environment = here_.environment;
  for (const char* input :
       {"run/model/one.safetensors", "run/recipe.yaml", "run/used.yaml", "target.pdparams"}) {
    EXPECT_THAT(elsewhere.Run({"jobs", "wait", id, "-o", here_ / input, "--overwrite"}),
                Fails(3, "is the input"));
  }
  const std::string earlier = here_.Write("run/model/out.pdparams", "an earlier output");
  EXPECT_THAT(elsewhere.Run({"jobs", "wait", id, "-o", earlier, "--overwrite"}), Prints("wrote"));
}

TEST_F(NoSharedDisk, ADownloadWithNoListOfInputsStillGuardsItsSource) {
  here_.Write("model/model.safetensors", Vectors({"a"}));
  const std::string id = Detach(here_, Words{"convert", "model", "-o", "out.pdparams"} + kBothWays);
  ASSERT_THAT(here_.Run({"jobs", "wait", id}), Exits(0));
  // Release 0.1.0 stored no such list.
  ASSERT_TRUE(fs::remove(std::format("{}/transfers/download-{}/inputs", daemon_.state(), id)));
  EXPECT_THAT(here_.Run({"jobs", "wait", id, "-o", "model/model.safetensors", "--overwrite"}),
              Fails(3, "is the input"));
}

TEST_F(NoSharedDisk, ARecipeNeverUsesAFileOfTheDaemons) {
  there_.Write("used.yaml", "steps: [keep: '*']");
  here_.Write("recipe.yaml", "steps: [use: used.yaml]");
  EXPECT_THAT(
      here_.Run(Words{"convert", "tiny.pt", "-o", "out.pdparams", "--recipe", "recipe.yaml"} +
                kBothWays),
      Fails(3, "cannot open 'used.yaml'"));
}

TEST_F(NoSharedDisk, AConversionAfterADryRunDoesNotUploadAgain) {
  here_.WriteLarge("large.safetensors", 16 * kMiB);
  EXPECT_THAT(here_.Run(kConvertLarge + kBothWays + Words{"--dry-run"}), Exits(0));
  const uint64_t before = BytesWrittenBy(daemon_.process());
  EXPECT_GT(before, 16 * kMiB);
  EXPECT_THAT(here_.Run(kConvertLarge + kBothWays + Words{"--drop", "large"}), Exits(0));
  EXPECT_LT(BytesWrittenBy(daemon_.process()) - before, 4 * kMiB);
  EXPECT_TRUE(Eventually([&] { return fs::is_empty(daemon_.state() + "/transfers"); }));
}

TEST_F(NoSharedDisk, AnInputThatChangedUnnoticedIsUploadedAgain) {
  // A smaller file would travel in the offer, which no later command uses.
  here_.WriteLarge("large.safetensors", 4 * kMiB);
  ASSERT_THAT(here_.Run(kConvertLarge + kBothWays + Words{"--dry-run"}), Exits(0));
  const auto modified = fs::last_write_time(here_ / "large.safetensors");
  std::string bytes = here_.Read("large.safetensors");
  bytes.replace(bytes.size() - 2 * kMiB, 7, "changed");
  fs::last_write_time(here_.Write("large.safetensors", bytes), modified);
  ASSERT_THAT(here_.Run(kConvertLarge + kBothWays), Exits(0));
  EXPECT_TRUE(here_.Read("out.safetensors").contains("changed"));
}

TEST_F(NoSharedDisk, TransfersResumeAfterTheDaemonIsKilled) {
  constexpr uint64_t kSize = 256 * kMiB;
  here_.WriteLarge("large.safetensors", kSize);
  const auto convert = here_.Start(kConvertLarge + kBothWays);
  ASSERT_TRUE(Eventually([&] { return BytesWrittenBy(daemon_.process()) > kSize / 2; }));
  daemon_.Stop(SIGKILL);
  daemon_.Start();
  ASSERT_TRUE(Eventually([&] { return BytesWrittenBy(*convert) > kSize / 8; }));
  daemon_.Stop(SIGKILL);
  EXPECT_FALSE(here_.Has("out.safetensors"));
  daemon_.Start();
  ASSERT_EQ(convert->Wait(), 0) << convert->err();

  ASSERT_THAT(RunHere({"convert", "large.safetensors", "-o", "local.safetensors"}), Exits(0));
  EXPECT_THAT(RunProgram({"cmp", here_ / "out.safetensors", here_ / "local.safetensors"}),
              Exits(0));
}

// These tests have a small input that unpacks to `kUnpacked` bytes.
class PackedInput : public ::testing::Test {
 protected:
  static constexpr uint64_t kUnpacked = 16 * kMiB;

  void SetUp() override {
    here_.WriteLarge("large.safetensors", kUnpacked);
    ASSERT_THAT(here_.Run({"convert", "large.safetensors", "-o", "in.tar", "--format", "v2-tar"}),
                Exits(0));
    ASSERT_THAT(RunProgram({"gzip", here_ / "in.tar"}), Exits(0));
  }

  Outcome Convert(const TestDaemon& daemon, const Words& flags) const {
    return here_.Run(
        Words{"convert", "in.tar.gz", "-o", "out.pdparams", "--server", daemon.address()} + flags);
  }

  CliFixture here_;
};

TEST_F(PackedInput, IsNotUnpackedPastTheTransferQuota) {
  TestDaemon daemon(here_.path(), {"--transfer-quota", "4MiB"});
  EXPECT_THAT(Convert(daemon, kBothWays), Fails(3, "quota"));
  EXPECT_LT(BytesWrittenBy(daemon.process()), 4 * kMiB);
}

TEST_F(PackedInput, CountsAgainstTheQuotaTogetherWithItsOutput) {
  EXPECT_THAT(Convert(TestDaemon(here_.path(), {"--transfer-quota", "24MiB"}), kBothWays),
              Fails(3, "quota"));
  EXPECT_THAT(Convert(TestDaemon(here_.path(), {"--transfer-quota", "40MiB"}), kBothWays),
              Exits(0));
}

TEST_F(PackedInput, IsNotUnpackedToDiskForAJobThatIsDone) {
  TestDaemon daemon(here_.path());
  ASSERT_THAT(Convert(daemon, {"--skip-done"}), Prints("wrote"));
  const uint64_t before = BytesWrittenBy(daemon.process());
  EXPECT_THAT(Convert(daemon, {"--skip-done"}), Prints("up to date"));
  EXPECT_LT(BytesWrittenBy(daemon.process()) - before, kUnpacked / 4);
}

TEST(Credentials, InsecureWinsOverTheTlsVariables) {
  CliFixture here;
  const TestDaemon daemon(here.path(), {"--listen", "127.0.0.1:0", "--insecure"});
  here.environment = {"PDCONV_TLS_CA=absent.pem", "PDCONV_TLS_CERT=absent.pem"};
  EXPECT_THAT(here.Run({"health", "--server", daemon.address(), "--insecure"}), Prints("SERVING"));
}

TEST(Addresses, APortIsInRange) {
  EXPECT_THAT(CliFixture().Run({"health", "--server", "127.0.0.1:99999"}),
              Fails(2, "not an address"));
}

TEST(Credentials, TokensAndCertificatesAreChecked) {
  CliFixture here;
  for (const std::string name : {"daemon", "client"}) {
    ASSERT_THAT(RunProgram({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                            "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-keyout",
                            here / (name + ".key"), "-out", here / (name + ".pem")}),
                Exits(0));
  }
  const std::string token = "correct-horse-battery-staple";
  const TestDaemon daemon(
      here.path(), {"--listen", "127.0.0.1:0", "--token-file", here.Write("token", token + "\r\n"),
                    "--tls-cert", here / "daemon.pem", "--tls-key", here / "daemon.key",
                    "--tls-client-ca", here / "client.pem"});
  const Words inspect = {"inspect", "tiny.pt", "--server", daemon.address()};
  const Words trust = {"--tls-ca", "daemon.pem", "--tls-server-name", "daemon"};
  const Words identity = {"--tls-cert", "client.pem", "--tls-key", "client.key"};
  const Words token_file = {"--token-file", "token"};

  EXPECT_THAT(here.Run(inspect + trust + identity + token_file), Prints("10 tensors"));
  EXPECT_THAT(here.Run(inspect + trust + identity), Fails(5, "token"));
  EXPECT_THAT(here.Run(inspect + token_file), Fails(4, "TLS"));
  EXPECT_THAT(here.Run(inspect + trust + token_file), Fails(4, "TLS"));
  EXPECT_THAT(here.Run(inspect + identity + token_file), Fails(4, "TLS"));
  EXPECT_THAT(here.Run(inspect + trust + Words{"--insecure"}), Fails(2, "--insecure"));
  EXPECT_THAT(here.Run(inspect + Words{"--tls-ca", "token"}), Fails(2, "PEM"));

  here.environment = {"PDCONV_TOKEN=" + token, "PDCONV_TLS_CA=daemon.pem",
                      "PDCONV_TLS_SERVER_NAME=daemon", "PDCONV_TLS_CERT=client.pem",
                      "PDCONV_TLS_KEY=client.key"};
  EXPECT_THAT(here.Run(inspect), Prints("10 tensors"));
}

}  // namespace
}  // namespace pdconv::testing
