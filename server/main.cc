
#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdio>
#include <format>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "server/daemon.h"

namespace pdconv::server {
namespace {

constexpr const char* kFooter = R"(Examples:
  pdconvd --root /data
      Serve this user on a private Unix socket. `pdconv health` finds it.
  pdconvd --root /out --read-only-root /checkpoints --state /var/lib/pdconv \
      --listen 0.0.0.0:7443 --tls-cert tls.crt --tls-key tls.key --token-file token
      Serve a cluster.

A flag wins over its environment variable. Variables for several values take commas.)";

// Gives each flag its environment variable, and names that variable in the help.
void AddVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    const std::string& name = option->get_lnames().front();
    if (name == "help" || name == "version" || !option->get_envname().empty()) continue;
    option->envname("PDCONVD_" + boost::to_upper_copy(boost::replace_all_copy(name, "-", "_")));
  }
}

void AddList(CLI::App& app, const std::string& flag, std::vector<std::string>& values,
             const std::string& type, const std::string& help) {
  const auto set = [&app, &values, flag](const std::vector<std::string>& given) {
    values = given;
    // Commas separate the values in a variable, but on the command line a comma is part of the
    // path.
    const char* variable = std::getenv(app.get_option(flag)->get_envname().c_str());
    if (variable != nullptr && given == std::vector<std::string>{variable}) {
      boost::split(values, given.front(), [](char c) { return c == ','; });
    }
  };
  app.add_option_function<std::vector<std::string>>(flag, set, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void AddSize(CLI::App& app, const std::string& flag, uint64_t& bytes, const std::string& help) {
  const auto parse = [&bytes, flag](const std::string& text) {
    bytes = WithContext([&] { return flag; }, [&] { return ParseSize(text); });
  };
  app.add_option_function<std::string>(flag, parse, help)->type_name("SIZE");
}

void AddDuration(CLI::App& app, const std::string& flag, std::chrono::seconds& time,
                 const std::string& help) {
  const std::map<std::string, uint32_t> units{{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  const auto set = [&time](uint32_t seconds) { time = std::chrono::seconds(seconds); };
  app.add_option_function<uint32_t>(flag, set, help)
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(CLI::Range(1U, UINT32_MAX).description(""))
      ->type_name("TIME");
}

void AddFileFlags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Files");
  AddList(app, "--root", settings.roots, "DIR",
          "A folder that jobs may read and write. Relative paths start at the first");
  AddList(app, "--read-only-root", settings.read_only_roots, "DIR",
          "A folder that jobs may only read");
  app.add_option("--state", settings.state,
                 "Where jobs and transfers are kept (default: ~/.local/state/pdconv)")
      ->type_name("DIR");
}

void AddAccessFlags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Access");
  AddList(app, "--listen", settings.listen, "ADDRESS",
          "unix:PATH or HOST:PORT (default: unix:$XDG_RUNTIME_DIR/pdconvd.sock)");
  app.add_flag("--share-socket", settings.share_socket, "Open Unix sockets to the daemon's group");
  const auto add_file = [&](const std::string& flag, std::string& path, const std::string& help) {
    return app.add_option(flag, path, help)->type_name("FILE");
  };
  add_file("--token-file", settings.token_file,
           "The token that callers must give. PDCONV_TOKEN can hold the token itself")
      ->envname("PDCONV_TOKEN_FILE");
  auto* cert = add_file("--tls-cert", settings.tls_cert, "The certificate chain for TCP, as PEM");
  auto* key = add_file("--tls-key", settings.tls_key, "Its private key")->needs(cert);
  cert->needs(key);
  add_file("--tls-client-ca", settings.tls_client_ca, "Demand client certificates from this CA")
      ->needs(cert);
  app.add_flag("--insecure", settings.insecure, "Allow TCP without a token or without TLS");
}

void AddLimitFlags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Limits");
  const auto add_count = [&](const std::string& flag, auto& count, int most, const char* help) {
    app.add_option(flag, count, help)->check(CLI::Range(1, most).description(""))->type_name("N");
  };
  AddSize(app, "--memory", settings.memory, "The most memory for the whole daemon (default: 1GiB)");
  add_count("--threads", settings.threads, 1024, "Threads that move data (default: one a core)");
  add_count("--large-jobs", settings.large_jobs, 256,
            "How many jobs of over 256 MiB run at once (default: 4)");
  add_count("--max-queue", settings.max_queue, 1'000'000,
            "How many jobs may wait (default: 10000, or fewer in little memory)");
  AddSize(app, "--transfer-quota", settings.transfer_quota,
          "Disk for uploads and downloads (default: 64GiB)");
  AddDuration(app, "--keep-jobs", settings.keep_jobs,
              "How long finished jobs are remembered, in s, m, h or d (default: 7d)");
  AddDuration(app, "--keep-transfers", settings.keep_transfers,
              "How long an idle upload or download is kept (default: 1d)");
  AddDuration(app, "--stall-timeout", settings.stall_timeout,
              "How long a caller may hold up a transfer or listing (default: 1m)");
}

void AddMonitoringFlags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Monitoring");
  app.add_option("--metrics", settings.metrics, "Serve Prometheus metrics at /metrics, to anyone")
      ->type_name("IP:PORT");
  app.add_option("--log-level", settings.log_level, "What to log on stderr (default: info)")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
      ->type_name("");
}

int Main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Converts PyTorch checkpoints to PaddlePaddle for callers over gRPC.", "pdconvd");
  app.set_version_flag("--version", std::format("pdconvd {}", VersionAndCommit()));
  app.footer(kFooter);
  AddFileFlags(app, settings);
  AddAccessFlags(app, settings);
  AddLimitFlags(app, settings);
  AddMonitoringFlags(app, settings);
  AddVariables(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    Fail(ErrorKind::kUsage, "{}; see pdconvd --help", Escape(error.what()));
  }
  RunDaemon(std::move(settings));
  return 0;
}

}  // namespace
}  // namespace pdconv::server

int main(int argc, char** argv) {
  try {
    return pdconv::server::Main(argc, argv);
  } catch (...) {
    const pdconv::Error error = pdconv::ToError(std::current_exception());
    // Unlike std::print(), this does not throw if no one reads the message.
    std::fprintf(stderr, "pdconvd: %s\n", error.what());
    return pdconv::ExitCode(error.kind());
  }
}
