#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace pdconv::testing {

// A real pdconvd with a state folder and a socket of its own. A test program that uses it needs
// add_dependencies(NAME pdconvd).
class TestDaemon {
 public:
  // Starts the daemon, and returns once it is serving. With the flags {"--listen", "127.0.0.1:0"}
  // it takes a free port instead of a socket.
  explicit TestDaemon(const std::string& root, std::vector<std::string> flags = {},
                      ProcessOptions options = {});

  // Sends `signal`, waits for the daemon to end, and returns its exit code.
  int Stop(int signal = SIGTERM);
  // Starts it again, on the same state and address.
  void Start();

  const std::string& address() const { return address_; }
  std::string state() const { return home_ / "state"; }
  // Its log is process().err().
  Process& process() { return *process_; }

 private:
  TempFolder home_;
  std::vector<std::string> command_;
  ProcessOptions options_;
  std::string address_;
  std::optional<Process> process_;
};

// Returns the value of `field` in the first line of `log` whose event is `event`, or "".
std::string LoggedValue(const std::string& log, const std::string& event, const std::string& field);

}  // namespace pdconv::testing
