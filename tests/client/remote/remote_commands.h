#pragma once

#include <cstdint>
#include <format>
#include <string>

#include "tests/client/cli_fixture.h"

namespace pdconv::testing {

inline const Words kConvertLarge = {"convert", "large.safetensors", "-o", "out.safetensors"};
inline const Words kBothWays = {"--upload", "--download"};

// How many bytes a process has written so far.
inline uint64_t BytesWrittenBy(const Process& process) {
  const std::string io = ReadFile(std::format("/proc/{}/io", process.pid()));
  return std::stoull(io.substr(io.find("wchar: ") + 7));
}

// Submits a job without waiting for it, and returns its id.
inline std::string Detach(const CliFixture& here, const Words& command) {
  const Outcome outcome = here.Run(command + Words{"--detach"});
  EXPECT_THAT(outcome, Exits(0));
  return outcome.out.substr(0, outcome.out.size() - 1);
}

}  // namespace pdconv::testing
