#include <exception>

#include "client/arguments/command_line.h"
#include "client/session/session.h"
#include "client/terminal/output.h"
#include "common/base/error.h"

int main(int argc, char** argv) {
  namespace client = pdconv::client;
  try {
    client::Session session{.signals = client::ListenForSignals()};
    const client::Command command = client::ParseCommandLine(argc, argv, session.options);
    const int code = command == nullptr ? 0 : command(session);
    client::FlushResults();
    return code;
  } catch (...) {
    const pdconv::Error error = pdconv::ToError(std::current_exception());
    client::Say(error.what());
    return pdconv::ExitCode(error.kind());
  }
}
