// Tests who may call the daemon, and which files a call may reach.
#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <format>
#include <thread>

#include "tests/server/caller.h"

namespace pdconv::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

class Roots : public DaemonTest {
 protected:
  // The refusal may come at once or from the job.
  void ExpectDenied(const v1::Conversion& conversion) {
    SCOPED_TRACE(conversion.ShortDebugString());
    try {
      EXPECT_THAT(caller_->Convert(conversion), FailedWith(v1::Failure::DENIED, ""));
    } catch (const rpc::StatusError& error) {
      EXPECT_EQ(error.code(), grpc::PERMISSION_DENIED) << error.what();
    }
    EXPECT_EQ(caller_->DryRun(conversion).status.error_code(), grpc::PERMISSION_DENIED);
  }

  TempFolder outside_;
  const std::string secret_payload_ = Payload(4096, 2);
  const std::string secret_ =
      outside_.Write("data2/secret.safetensors", Checkpoint(secret_payload_));
};

TEST_F(Roots, RefusesPathsThatLeaveThemWhetherOrNotTheyExist) {
  fs::create_directory(outside_ / "data");
  Start({"--root", outside_ / "data"});
  fs::create_directory_symlink(outside_ / "data2", root_ / "link");
  for (const std::string name : {"secret.safetensors", "absent.safetensors"}) {
    for (const std::string& folder :
         {outside_ / "data2/", outside_ / "data/../data2/", std::string("link/")}) {
      ExpectDenied(Converting(folder + name, "out.pdparams"));
      ExpectDenied(Converting("small.safetensors", folder + name));
      EXPECT_EQ(caller_->Inspect(folder + name).status.error_code(), grpc::PERMISSION_DENIED);
    }
  }
  v1::Conversion relative = Converting("secret.safetensors", root_ / "out.pdparams");
  relative.set_working_directory(outside_ / "data2");
  ExpectDenied(relative);
  EXPECT_EQ(outside_.Contents().size(), 3U);
}

TEST_F(Roots, ConfineFilesThatOtherFilesAndOptionsName) {
  Start();
  root_.Write("model/model.safetensors.index.json",
              R"({"weight_map": {"model.layers.aaaaaa.weight": "shard.safetensors"}})");
  fs::create_symlink(secret_, root_ / "model/shard.safetensors");
  ExpectDenied(Converting("model", "out.pdparams"));

  const v1::Conversion plain = Converting("small.safetensors", "out.pdparams");
  std::vector<v1::Conversion> ways(4, plain);
  const std::string recipe = outside_.Write("recipe.yaml", "steps: [{use: identity}]");
  ways[0].mutable_mapping()->mutable_recipe_file()->set_path(recipe);
  ways[1].mutable_mapping()->mutable_recipe_file()->set_path(
      root_.Write("mine.yaml", "steps: [{use: " + recipe + "}]"));
  ways[2].mutable_mapping()->mutable_name_map()->set_path(recipe);
  ways[3].mutable_mapping()->mutable_like()->set_path(secret_);
  for (const v1::Conversion& way : ways) ExpectDenied(way);
}

TEST_F(Roots, LendNoFileToARecipeThatWasSent) {
  Start();
  root_.Write("used.yaml", "steps: []");
  v1::Conversion conversion = Converting("small.safetensors", "out.pdparams");
  v1::Mapping& mapping = *conversion.mutable_mapping();
  mapping.mutable_recipe_file()->set_path("mine.yaml");
  mapping.mutable_recipe_file()->set_content("steps: [use: used.yaml]");
  EXPECT_THAT(caller_->Convert(conversion), FailedWith(v1::Failure::INVALID, "was not sent"));
  mapping.add_used_files()->set_path("used.yaml");
  EXPECT_THAT([&] { caller_->Submit(conversion); }, IsStatus(grpc::INVALID_ARGUMENT, "content"));
  mapping.mutable_used_files(0)->set_content("steps: [fail: the one that was sent]");
  EXPECT_THAT(caller_->Convert(conversion), FailedWith(v1::Failure::INVALID, "the one that was"));
}

TEST_F(Roots, NeverFollowALinkThatIsSwappedIn) {
  Start();
  root_.Write("real/secret.safetensors", Checkpoint(payload_));
  fs::create_directory_symlink(outside_ / "data2", root_ / "link");
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      renameat2(AT_FDCWD, (root_ / "real").c_str(), AT_FDCWD, (root_ / "link").c_str(),
                RENAME_EXCHANGE);
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  });
  int denied = 0;
  int converted = 0;
  for (int i = 0; denied < 20 || converted < 3; ++i) {
    ASSERT_LT(i, 5000);
    const std::string output = root_ / std::format("{}.pdparams", i);
    try {
      if (!caller_->Convert(Converting("real/secret.safetensors", output)).has_report()) continue;
      ++converted;
      ASSERT_TRUE(ReadFile(output).contains(payload_));
    } catch (const rpc::StatusError& error) {
      denied += error.code() == grpc::PERMISSION_DENIED ? 1 : 0;
    }
  }
}

TEST_F(Roots, FollowLinksThatStayInside) {
  Start();
  root_.Write("blobs/1f", Checkpoint(payload_));
  fs::create_directories(root_ / "snapshots/main");
  fs::create_symlink("../../blobs/1f", root_ / "snapshots/main/model.safetensors");
  fs::create_symlink(root_ / "blobs/1f", root_ / "absolute.safetensors");
  EXPECT_THAT(caller_->Convert(Converting("snapshots/main", "a.pdparams")), Succeeded());
  EXPECT_THAT(caller_->Convert(Converting("absolute.safetensors", "b.pdparams")), Succeeded());
}

TEST_F(Roots, MayBeReadOnly) {
  Start({"--read-only-root", outside_ / "data2"});
  EXPECT_THAT(caller_->Convert(Converting(secret_, "out.pdparams")), Succeeded());
  ExpectDenied(Converting(secret_, outside_ / "data2/out.pdparams"));
}

TEST_F(Roots, NeverReachTheDaemonsOwnFiles) {
  const std::string token = root_.Write("token", "sesame\n");
  Start({"--token-file", token, "--root", fs::path(root_.path()).parent_path()}, "sesame");
  fs::create_directory_symlink(daemon_->state(), root_ / "link");
  ExpectDenied(Converting(daemon_->state() + "/state.db", "out.pdparams"));
  ExpectDenied(Converting("small.safetensors", "link/out.pdparams"));
  v1::Conversion leak = Converting("small.safetensors", "out.pdparams");
  leak.mutable_mapping()->mutable_name_map()->set_path(token);
  ExpectDenied(leak);
}

class Access : public DaemonTest {
 protected:
  Outcome RunDaemon(std::vector<std::string> flags, const std::string& token = "") const {
    flags.insert(flags.begin(), {BuildPath("bin/pdconvd"), "--root", root_.path()});
    return RunProgram(flags, {.environment = {"PDCONV_TOKEN=" + token}});
  }

  // Makes NAME.key and NAME.crt, signed by `issuer` or by itself.
  void MakeCertificate(const std::string& name, const std::string& issuer = "") const {
    std::vector<std::string> command = {"openssl",
                                        "req",
                                        "-x509",
                                        "-newkey",
                                        "ec",
                                        "-pkeyopt",
                                        "ec_paramgen_curve:P-256",
                                        "-nodes",
                                        "-subj",
                                        "/CN=" + name,
                                        "-addext",
                                        "subjectAltName=IP:127.0.0.1",
                                        "-keyout",
                                        name + ".key",
                                        "-out",
                                        name + ".crt"};
    if (!issuer.empty()) {
      command.insert(command.end(), {"-CA", issuer + ".crt", "-CAkey", issuer + ".key"});
    }
    ASSERT_EQ(RunProgram(command, {.working_directory = keys_.path()}).code, 0);
  }

  std::vector<std::string> TlsFlags() const {
    MakeCertificate("ca");
    MakeCertificate("server", "ca");
    return {"--listen",           "127.0.0.1:0", "--tls-cert",
            keys_ / "server.crt", "--tls-key",   keys_ / "server.key"};
  }

  Caller TlsCaller(const std::string& identity, const std::string& token = "") const {
    grpc::SslCredentialsOptions options{.pem_root_certs = ReadFile(keys_ / "ca.crt")};
    if (!identity.empty()) {
      options.pem_private_key = ReadFile(keys_ / (identity + ".key"));
      options.pem_cert_chain = ReadFile(keys_ / (identity + ".crt"));
    }
    return Caller(daemon_->address(), token, grpc::SslCredentials(options));
  }

  TempFolder keys_;
};

TEST_F(Access, ARootAloneGivesAPrivateSocketAndState) {
  const mode_t usual_mask = umask(0);
  Process daemon({BuildPath("bin/pdconvd"), "--root", root_.path()},
                 {.environment = {"HOME=" + root_.path()}});
  umask(usual_mask);
  ASSERT_TRUE(Eventually([&] { return !LoggedValue(daemon.err(), "serving", "state").empty(); }));
  const std::string state = root_ / ".local/state/pdconv";
  EXPECT_TRUE(Caller("unix:" + state + "/pdconvd.sock").Serving());
  for (const char* name : {"", "/pdconvd.sock", "/state.db", "/state.db-wal", "/transfers"}) {
    const fs::perms others = fs::perms::group_all | fs::perms::others_all;
    EXPECT_EQ(fs::status(state + name).permissions() & others, fs::perms::none) << name;
  }
}

TEST_F(Access, TheSocketCanBeSharedWithAGroup) {
  Start({"--share-socket"});
  EXPECT_EQ(fs::status(daemon_->address().substr(5)).permissions(),
            fs::perms::owner_all | fs::perms::group_all);
}

TEST_F(Access, TcpNeedsATokenAndBeyondLoopbackTls) {
  const Outcome open = RunDaemon({"--listen", "127.0.0.1:0"});
  EXPECT_EQ(open.code, 2);
  EXPECT_THAT(open.err, HasSubstr("--token-file"));
  EXPECT_EQ(
      RunProgram({BuildPath("bin/pdconvd"), "--root", root_.path(), "--listen", "127.0.0.1:0"},
                 {.environment = {"PDCONVD_INSECURE=false"}})
          .code,
      2);
  // The state folder cannot be made, so the daemon would not listen even if this check failed.
  const Outcome clear =
      RunDaemon({"--listen", "0.0.0.0:0", "--state", "/dev/null/state"}, "sesame");
  EXPECT_EQ(clear.code, 2);
  EXPECT_THAT(clear.err, HasSubstr("--tls-cert"));
  EXPECT_THAT(RunDaemon({"--token-file", keys_.Write("blank", " \n")}).err, HasSubstr("printable"));

  Start({"--listen", "127.0.0.1:0", "--insecure"});
  EXPECT_THAT(caller_->Convert(Converting("small.safetensors", "out.pdparams")), Succeeded());
}

TEST_F(Access, EveryCallButHealthNeedsTheToken) {
  Start({"--listen", "127.0.0.1:0", "--log-level", "debug", "--token-file",
         keys_.Write("token", "\xEF\xBB\xBFsesame\r\n")});
  const std::string id =
      Caller(daemon_->address(), "sesame").Submit(Converting("small.safetensors", "out.pdparams"));
  for (const char* token : {"", "sesame2", "sesam"}) {
    const Caller stranger(daemon_->address(), token);
    EXPECT_TRUE(stranger.Serving());
    const auto refused = IsStatus(grpc::UNAUTHENTICATED, "token");
    using Stub = Caller::Stub;
    v1::Upload upload;
    for (const std::function<void()>& call : std::vector<std::function<void()>>{
             [&] { stranger.Submit(Converting("small.safetensors", "other.pdparams")); },
             [&] { stranger.Get(id); },
             [&] { stranger.Wait(id); },
             [&] { stranger.Cancel(id); },
             [&] { stranger.ListAll(); },
             [&] { stranger.Info(); },
             [&] { RequireOk(stranger.Inspect("small.safetensors").status); },
             [&] { RequireOk(stranger.DryRun({}).status); },
             [&] { stranger.Call(&Stub::ListRecipes); },
             [&] { stranger.Call(&Stub::GetRecipe); },
             [&] { stranger.Call(&Stub::StartUpload); },
             [&] { stranger.Call(&Stub::DeleteUpload); },
             [&] { stranger.Call(&Stub::DeleteDownload); },
             [&] {
               RequireOk(stranger.stub().WriteUpload(stranger.Context().get(), &upload)->Finish());
             },
             [&] { RequireOk(stranger.stub().Download(stranger.Context().get(), {})->Finish()); },
         }) {
      EXPECT_THAT(call, refused);
    }
  }
  EXPECT_THAT(daemon_->process().err(), Not(HasSubstr("sesam")));
}

TEST_F(Access, TlsWithAToken) {
  Start(TlsFlags(), "sesame");
  EXPECT_THAT(TlsCaller("", "sesame").Convert(Converting("small.safetensors", "out.pdparams")),
              Succeeded());
  EXPECT_THAT([&] { TlsCaller("").Info(); }, IsStatus(grpc::UNAUTHENTICATED));
  EXPECT_THAT([&] { caller_->Info(); }, IsStatus(grpc::UNAVAILABLE));
}

TEST_F(Access, ClientCertificates) {
  std::vector<std::string> flags = TlsFlags();
  EXPECT_THAT(RunDaemon(flags).err, HasSubstr("--tls-client-ca"));
  flags.insert(flags.end(), {"--tls-client-ca", keys_ / "ca.crt"});
  Start(flags);
  MakeCertificate("member", "ca");
  MakeCertificate("stranger");
  EXPECT_THAT(TlsCaller("member").Convert(Converting("small.safetensors", "out.pdparams")),
              Succeeded());
  EXPECT_THAT([&] { TlsCaller("").Info(); }, IsStatus(grpc::UNAVAILABLE));
  EXPECT_THAT([&] { TlsCaller("stranger").Info(); }, IsStatus(grpc::UNAVAILABLE));
}

TEST_F(Access, ASecondDaemonRefusesTheSameSocketPortOrState) {
  const std::string socket = "unix:" + keys_ / "socket";
  Start({"--listen", "127.0.0.1:0", "--listen", socket}, "sesame");
  for (const auto& [flag, value] :
       {std::pair("--listen", daemon_->address()), std::pair("--listen", socket),
        std::pair("--state", daemon_->state())}) {
    const Outcome second = RunDaemon({flag, value}, "sesame");
    EXPECT_EQ(second.code, 4) << value;
    EXPECT_THAT(second.err, HasSubstr(fs::path(value).filename()));
  }
  EXPECT_TRUE(Caller(socket).Serving());
  EXPECT_TRUE(caller_->Serving());
}

TEST_F(Access, AFileIsNeverReplacedByTheSocket) {
  const std::string path = keys_.Write("notes", "mine");
  EXPECT_EQ(RunDaemon({"--listen", "unix:" + path}).code, 2);
  EXPECT_EQ(ReadFile(path), "mine");
}

}  // namespace
}  // namespace pdconv::testing
