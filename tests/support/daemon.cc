#include "tests/support/daemon.h"

#include <algorithm>
#include <stdexcept>

namespace pdconv::testing {

TestDaemon::TestDaemon(const std::string& root, std::vector<std::string> flags,
                       ProcessOptions options)
    : command_{BuildPath("bin/pdconvd"), "--root", root, "--state", state()},
      options_(std::move(options)) {
  if (!std::ranges::contains(flags, "--listen")) {
    flags.insert(flags.end(), {"--listen", "unix:" + home_ / "socket"});
  }
  command_.insert(command_.end(), flags.begin(), flags.end());
  Start();
  address_ = LoggedValue(process_->err(), "listening", "address");
  *std::next(std::ranges::find(command_, "--listen")) = address_;
}

int TestDaemon::Stop(int signal) {
  process_->Signal(signal);
  return process_->Wait();
}

void TestDaemon::Start() {
  process_.emplace(command_, options_);
  const auto serving = [this] { return !LoggedValue(process_->err(), "serving", "state").empty(); };
  Eventually([&] { return serving() || !process_->running(); });
  if (!serving()) throw std::runtime_error("pdconvd did not start: " + process_->err());
}

std::string LoggedValue(const std::string& log, const std::string& event,
                        const std::string& field) {
  const std::string key = '"' + field + "\":";
  const size_t found = log.find(key, log.find(R"("event":")" + event + '"'));
  if (found == std::string::npos) return "";
  const bool is_text = log[found + key.size()] == '"';
  const size_t start = found + key.size() + (is_text ? 1 : 0);
  return log.substr(start, log.find_first_of(is_text ? "\"" : ",}", start) - start);
}

}  // namespace pdconv::testing
