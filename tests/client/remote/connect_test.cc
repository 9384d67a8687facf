// Tests how the command line reaches a daemon and proves who it is.

#include "tests/client/remote/remote_commands.h"
#include "tests/support/daemon.h"

namespace pdconv::testing {
namespace {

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
