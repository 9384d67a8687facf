#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace pdconv::testing {

// Polls until `condition` holds. Returns false if it never does.
bool Eventually(const std::function<bool()>& condition,
                std::chrono::milliseconds patience = std::chrono::seconds(60));

struct ProcessOptions {
  // Variables, each as "NAME=VALUE". Besides these, the program gets only PATH, the sanitizers'
  // options and a HOME of its own, so that its defaults never lead to a real daemon.
  std::vector<std::string> environment;
  std::string working_directory;
};

// A running program. It is killed when this object is destroyed, or if the test process dies.
class Process {
 public:
  explicit Process(std::vector<std::string> command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void Signal(int signal);
  // Waits for the program to end, and returns its exit code, or 128 plus the signal that killed it.
  // Throws if it is still running after a minute.
  int Wait();

  // What it has printed so far.
  std::string out() const { return ReadFile(home_ / "stdout"); }
  std::string err() const { return ReadFile(home_ / "stderr"); }

 private:
  TempFolder home_;
  pid_t pid_ = 0;
  std::optional<int> code_;
};

struct Outcome {
  int code = 0;
  std::string out;
  std::string err;
};

// Runs a program to its end, as in RunProgram({BuildPath("bin/pdconv"), "inspect", path}).
Outcome RunProgram(const std::vector<std::string>& command, const ProcessOptions& options = {});

}  // namespace pdconv::testing
