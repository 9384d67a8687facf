#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace pdconv::testing {
namespace {

std::vector<char*> CStrings(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

bool Eventually(const std::function<bool()>& condition, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

Process::Process(std::vector<std::string> command, const ProcessOptions& options) {
  std::vector<std::string> environment = options.environment;
  // If a variable appears twice, the first counts, so a test's own HOME wins over this one.
  environment.push_back("HOME=" + home_.path());
  for (const std::string name : {"PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS"}) {
    if (const char* value = std::getenv(name.c_str())) environment.push_back(name + "=" + value);
  }
  const std::vector<char*> arguments = CStrings(command);
  const std::vector<char*> variables = CStrings(environment);
  const std::string out = home_.Write("stdout", "");
  const std::string err = home_.Write("stderr", "");

  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot start " + command.front());
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(out.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO);
  if (options.working_directory.empty() || chdir(options.working_directory.c_str()) == 0) {
    execvpe(arguments.front(), arguments.data(), variables.data());
  }
  _exit(127);
}

Process::~Process() {
  Signal(SIGKILL);
  if (!code_) waitpid(pid_, nullptr, 0);
}

bool Process::running() {
  int status = 0;
  if (!code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !code_;
}

void Process::Signal(int signal) {
  if (running()) kill(pid_, signal);
}

int Process::Wait() {
  if (!Eventually([this] { return !running(); })) {
    throw std::runtime_error("the program did not end; it printed: " + err());
  }
  return *code_;
}

Outcome RunProgram(const std::vector<std::string>& command, const ProcessOptions& options) {
  Process process(command, options);
  const int code = process.Wait();
  return {code, process.out(), process.err()};
}

}  // namespace pdconv::testing
