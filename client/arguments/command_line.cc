#include "client/arguments/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdlib>
#include <format>
#include <functional>

#include "client/arguments/flag_values.h"
#include "client/arguments/help.h"
#include "client/terminal/output.h"
#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace pdconv::client {
namespace {

using TextHandler = std::function<void(const std::string&)>;

// Adds flags to one command, under one heading of its help.
class FlagGroup {
 public:
  FlagGroup(CLI::App& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  CLI::Option* Switch(const std::string& names, const std::string& help, bool& value) const {
    return Switch(names, help, [&value] { value = true; });
  }
  CLI::Option* Switch(const std::string& names, const std::string& help,
                      const std::function<void()>& turn_on) const {
    return command_.add_flag_callback(names, turn_on, help)->group(heading_);
  }

  CLI::Option* Text(const std::string& names, const std::string& kind, const std::string& help,
                    std::string& value) const {
    return Text(names, kind, help, [&value](const std::string& text) { value = text; });
  }
  CLI::Option* Text(const std::string& names, const std::string& kind, const std::string& help,
                    const TextHandler& handle) const {
    const auto handle_each = [names, handle](const CLI::results_t& texts) {
      WithContext([&] { return names; }, [&] { std::ranges::for_each(texts, handle); });
      return true;
    };
    return command_.add_option(names, handle_each, help)->type_name(kind)->group(heading_);
  }

  // Adds a flag that takes one value and may be given any number of times.
  CLI::Option* Repeated(const std::string& names, const std::string& kind, const std::string& help,
                        const TextHandler& handle) const {
    return Text(names, kind, help, handle)->take_all();
  }

  template <typename Number>
  CLI::Option* Bounded(const std::string& names, const std::string& kind, const std::string& help,
                       Number& value, Number least, Number most) const {
    return Text(names, kind, help, [&value, least, most](const std::string& text) {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error == std::errc() && *end == '\0' && value >= least && value <= most) return;
      Fail(ErrorKind::kUsage, "{} is not a {}number from {} to {}", Quote(text),
           std::integral<Number> ? "whole " : "", least, most);
    });
  }

 private:
  CLI::App& command_;
  std::string heading_;
};

// Adds the flags to `command` and to all its subcommands, so that they may stand before or after a
// command's name.
void AddServerFlags(CLI::App& command, ServerOptions& server) {
  const FlagGroup flags(command, "Daemon");
  flags.Text("--server", "ADDR", "unix:PATH or HOST:PORT (or set PDCONV_SERVER)", server.address);
  flags.Text("--token-file", "FILE", "The daemon's token (or set PDCONV_TOKEN)", server.token_file);
  flags.Switch("--tls", "Use TLS on loopback too", server.tls);
  flags.Text("--tls-ca", "FILE", "Trust these authorities, not the system's", server.tls_ca);
  flags.Text("--tls-cert", "FILE", "A client certificate", server.tls_cert);
  flags.Text("--tls-key", "FILE", "Its private key", server.tls_key);
  flags.Text("--tls-server-name", "NAME", "The name in the daemon's certificate",
             server.tls_server_name);
  flags.Switch("--insecure", "Use no TLS, even beyond loopback", server.insecure);
  flags.Bounded("--reconnect", "SECONDS",
                "How long to wait for a daemon that is away or busy (120)",
                server.reconnect_seconds, 0.0, 1e7);
  for (CLI::App* below : command.get_subcommands({})) AddServerFlags(*below, server);
}

using EnvironmentVariables = std::vector<std::pair<const char*, std::string*>>;

EnvironmentVariables TlsVariables(ServerOptions& server) {
  return {{"PDCONV_TLS_CA", &server.tls_ca},
          {"PDCONV_TLS_CERT", &server.tls_cert},
          {"PDCONV_TLS_KEY", &server.tls_key},
          {"PDCONV_TLS_SERVER_NAME", &server.tls_server_name}};
}

void ReadVariables(const EnvironmentVariables& variables) {
  for (const auto& [name, value] : variables) {
    if (const char* text = std::getenv(name)) *value = text;
  }
}

// Clears the values that no flag has replaced.
void ForgetVariables(const EnvironmentVariables& variables) {
  for (const auto& [name, value] : variables) {
    if (const char* text = std::getenv(name); text != nullptr && *value == text) value->clear();
  }
}

void AddRuntimeFlags(CLI::App& command, RuntimeOptions& runtime) {
  const FlagGroup flags(command, "Without a daemon");
  flags.Text("--memory", "SIZE", "The most memory for the whole process (256MiB)",
             [&](const std::string& text) { runtime.memory = ParseSize(text); });
  flags.Bounded("--threads", "N", "Threads that move data (one for each core)", runtime.threads, 0,
                1024);
}

void AddMappingFlags(CLI::App& command, v1::Mapping& mapping) {
  using Text = const std::string&;
  const FlagGroup flags(command, "Mapping");
  CLI::Option* recipe = flags.Text("--recipe", "NAME|FILE", "A built-in recipe, or one in YAML",
                                   [&](Text text) { SetRecipe(mapping, text); });
  flags.Repeated("--set", "NAME=VALUE", "Give one of the recipe's variables a value",
                 [&](Text text) { SetVariable(mapping, text); });
  CLI::Option* name_map =
      flags.Text("--name-map", "FILE", "Rows of source name, target name and shape",
                 [&](Text path) { mapping.mutable_name_map()->set_path(path); });
  CLI::Option* layers = flags.Text("-l,--layers", "FILE", "Layer names for a Torch7 parameter list",
                                   [&](Text path) { mapping.mutable_layers()->set_path(path); });
  recipe->excludes(name_map, layers);
  name_map->excludes(layers);
  flags.Text("--select", "PATH", "The nested table to take, such as state_dict",
             *mapping.mutable_select());
  flags.Repeated("--transpose", "PATTERN", "Transpose these 2-D tensors",
                 [&](Text pattern) { mapping.add_transpose(pattern); });
  flags.Repeated("--keep", "PATTERN", "Leave these as they are; wins over --transpose",
                 [&](Text pattern) { mapping.add_keep(pattern); });
  flags.Repeated("--drop", "PATTERN", "Leave these out",
                 [&](Text pattern) { mapping.add_drop(pattern); });
  CLI::Option* like = flags.Text("--like", "TARGET", "Match this model's names, shapes and dtypes",
                                 [&](Text path) { mapping.mutable_like()->set_path(path); });
  flags.Switch("--by-order", "Pair tensors by position", [&] { mapping.set_by_order(true); })
      ->needs(like);
  flags
      .Repeated("--allow-missing", "PATTERN", "Target keys that may have no source",
                [&](Text pattern) { mapping.add_allow_missing(pattern); })
      ->needs(like);
}

void AddFormatFlags(CLI::App& command, v1::Conversion& conversion) {
  const FlagGroup flags(command, "Output");
  flags.Text("--format", "NAME", "pdparams, safetensors, paddlenlp, fluid, v1 or v2-tar",
             *conversion.mutable_format());
  flags.Text("--dtype", "NAME", "float16, bfloat16, float32 or float64",
             *conversion.mutable_dtype());
  flags.Text("--max-shard-size", "SIZE", "Write a folder of shards of at most this size",
             [&](const std::string& text) { conversion.set_max_shard_size(ParseSize(text)); });
}

// Accepts and ignores --overwrite and --skip-done, so that the flags of a convert command can be
// pasted unchanged. A watch always acts as if it had both, and verify writes nothing.
void AcceptWritingFlags(CLI::App& command) {
  FlagGroup(command, "").Switch("--overwrite,--skip-done", "", [] {});
}

// Shows each flag with the kind of value that it takes, but leaves out CLI11's notes on which flags
// need or exclude which others.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
    const std::string name = Formatter::make_option_name(option, is_positional);
    const bool has_value = !is_positional && option->get_type_size() != 0;
    return has_value ? name + " " + option->get_type_name() : name;
  }
  std::string make_option_opts(const CLI::Option* /*option*/) const override { return ""; }
};

class CommandLine {
 public:
  explicit CommandLine(Options& options) : options_(options), conversion_(options.conversion) {
    app_.formatter(std::make_shared<HelpFormatter>())
        ->footer(help::kMain)
        ->require_subcommand(0, 1);
    app_.group("Commands")
        ->set_version_flag("--version", std::format("pdconv {}", VersionAndCommit()));
    AddInspect();
    AddConvert();
    AddVerify();
    AddWatch();
    AddRecipes();
    AddJobs();
    AddCommand(app_, "health", "Ask whether a daemon is serving", help::kHealth, RunHealth);
    AddServerFlags(app_, options_.server);
  }

  Command Parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
      Print(std::format("{}\n", version.what()));
      return nullptr;
    } catch (const CLI::Success&) {
      Print(app_.help());
      return nullptr;
    } catch (const CLI::ParseError& error) {
      Fail(ErrorKind::kUsage, "{}; see '{} --help'", Escape(error.what()), TypedCommand());
    }
    if (chosen_ == nullptr) Fail(ErrorKind::kUsage, "name a command\n\n{}", app_.help());
    return chosen_;
  }

 private:
  std::string TypedCommand() const {
    std::string words = app_.get_name();
    for (const CLI::App* level = &app_; !level->get_subcommands().empty();) {
      level = level->get_subcommands().front();
      words += " " + level->get_name();
    }
    return words;
  }

  CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& about,
                       const char* examples, Command run) {
    CLI::App& command = *parent.add_subcommand(name, about);
    command.footer(examples)->callback([this, run] { chosen_ = run; });
    FlagGroup(command, "Options").Switch("--json", "Print the result as JSON", options_.json);
    return command;
  }

  CLI::Option* AddUploadFlag(CLI::App& command) {
    return FlagGroup(command, "Daemon")
        .Switch("--upload", "Send SRC from this machine", options_.upload);
  }

  void AddConversionFlags(CLI::App& command) {
    AddMappingFlags(command, *conversion_.mutable_mapping());
    AddFormatFlags(command, conversion_);
    AddRuntimeFlags(command, options_.runtime);
  }

  void AddInspect() {
    CLI::App& command =
        AddCommand(app_, "inspect", "List a checkpoint's tensors", help::kInspect, RunInspect);
    const FlagGroup flags(command, "Options");
    flags.Text("SRC", "", "A checkpoint file or folder", *conversion_.mutable_input())->required();
    flags.Text("--select", "PATH", "List only this nested table",
               *conversion_.mutable_mapping()->mutable_select());
    AddRuntimeFlags(command, options_.runtime);
    AddUploadFlag(command);
  }

  void AddConvert() {
    CLI::App& command =
        AddCommand(app_, "convert", "Convert a checkpoint", help::kConvert, RunConvert);
    const FlagGroup flags(command, "Options");
    flags
        .Text("SRC,-i,--input,--pytorch-model", "SRC", "A checkpoint file or folder",
              *conversion_.mutable_input())
        ->required();
    flags
        .Text("-o,--output,--paddle-model", "OUT", "The file or folder to write",
              *conversion_.mutable_output())
        ->required();
    CLI::Option* dry_run =
        flags.Switch("--dry-run", "Check and print the plan; write no output", options_.dry_run);
    AddConversionFlags(command);
    FlagGroup(command, "Mapping")
        .Text("--emit-map", "FILE", "Also write what was decided, to review or reuse",
              *conversion_.mutable_emit_map());

    const FlagGroup output(command, "Output");
    output.Switch("--overwrite", "Replace an earlier output",
                  [this] { conversion_.set_overwrite(true); });
    CLI::Option* skip_done =
        output.Switch("--skip-done", "Do nothing if OUT is already this conversion's result",
                      [this] { conversion_.set_skip_done(true); });
    CLI::Option* part =
        output.Text("--part", "I/N", "Write share I (from 0) of N shares of the shards",
                    [this](const auto& text) { *conversion_.mutable_part() = ParsePart(text); });

    const FlagGroup daemon(command, "Daemon");
    // --skip-done and --part identify files by their inode and modification time on the disk where
    // they are converted, and a transferred copy has new ones.
    AddUploadFlag(command)->excludes(skip_done, part);
    daemon.Switch("--download", "Fetch OUT to this machine", options_.download)
        ->excludes(skip_done, part);
    daemon.Switch("--detach", "Print the job's id and leave it running", options_.detach)
        ->excludes(dry_run);
  }

  void AddVerify() {
    CLI::App& command =
        AddCommand(app_, "verify", "Compare an output with its source", help::kVerify, RunVerify);
    const FlagGroup flags(command, "Options");
    flags.Text("SRC", "", "A checkpoint file or folder", *conversion_.mutable_input())->required();
    flags.Text("OUT,-o", "OUT", "What it was converted to", *conversion_.mutable_output())
        ->required();
    AddConversionFlags(command);
    AddUploadFlag(command)->description("Send SRC from this machine, and OUT if it is here");
    AcceptWritingFlags(command);
  }

  void AddWatch() {
    CLI::App& command =
        AddCommand(app_, "watch", "Convert each checkpoint as it appears", help::kWatch, RunWatch);
    const FlagGroup flags(command, "Options");
    flags.Text("SRC", "", "The checkpoints, such as 'step-{n}.pt'", *conversion_.mutable_input())
        ->required();
    flags
        .Text("-o,--output", "OUT", "Their outputs, such as 'out-{n}.pdparams'",
              *conversion_.mutable_output())
        ->required();
    flags.Switch("--once", "Convert what is there now, and exit", options_.once);
    flags.Bounded("--interval", "SECONDS", "The time between looks (2)", options_.interval_seconds,
                  0.01, 86400.0);
    AcceptWritingFlags(command);
    AddConversionFlags(command);
  }

  void AddRecipes() {
    CLI::App& command = AddCommand(app_, "recipes", "List the built-in recipes, or print one",
                                   help::kRecipes, RunRecipes);
    FlagGroup(command, "Options").Text("NAME", "", "The recipe to print", options_.recipe_name);
  }

  CLI::App& AddJobCommand(CLI::App& jobs, const std::string& name, const std::string& about,
                          Command run) {
    CLI::App& command = AddCommand(jobs, name, about, help::kJobs, run);
    FlagGroup(command, "Options").Text("ID", "", "The job's id", options_.job_id)->required();
    return command;
  }

  void AddJobs() {
    CLI::App& jobs = *app_.add_subcommand("jobs", "List, show, wait for or cancel a daemon's jobs");
    jobs.footer(help::kJobs);

    const FlagGroup list(
        AddCommand(jobs, "list", "List jobs, newest first", help::kJobs, RunJobsList), "Options");
    list.Repeated("--state", "STATE", "Only queued, running, succeeded, failed or cancelled ones",
                  [this](const std::string& state) { options_.job_states.push_back(state); });
    list.Bounded("--limit", "N", "The most to list (100), or 0 for all", options_.job_limit, 0,
                 1'000'000'000);

    AddJobCommand(jobs, "show", "Describe a job", RunJobsShow);

    const FlagGroup wait(
        AddJobCommand(jobs, "wait", "Wait for a job, and exit with its code", RunJobsWait),
        "Options");
    CLI::Option* output = wait.Text("-o,--output", "OUT", "Fetch a --download job's output to here",
                                    *conversion_.mutable_output());
    wait.Text("--emit-map", "FILE", "And its map to here", *conversion_.mutable_emit_map())
        ->needs(output);
    wait.Switch("--overwrite", "Replace an earlier output",
                [this] { conversion_.set_overwrite(true); });

    AddJobCommand(jobs, "cancel", "Cancel a job, and wait until it has stopped", RunJobsCancel);
  }

  Options& options_;
  v1::Conversion& conversion_;
  CLI::App app_{"Converts PyTorch and Torch7 checkpoints to PaddlePaddle weights.", "pdconv"};
  Command chosen_ = nullptr;
};

}  // namespace

Command ParseCommandLine(int argc, const char* const* argv, Options& options) {
  ServerOptions& server = options.server;
  ReadVariables({{"PDCONV_SERVER", &server.address}, {"PDCONV_TOKEN_FILE", &server.token_file}});
  ReadVariables(TlsVariables(server));
  const Command command = CommandLine(options).Parse(argc, argv);
  if (server.insecure) ForgetVariables(TlsVariables(server));
  return command;
}

}  // namespace pdconv::client
