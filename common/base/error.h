#pragma once

#include <exception>
#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace pdconv {

enum class ErrorKind {
  kUsage,      // The request itself is wrong.
  kInvalid,    // Bad input or mapping: a retry will not help.
  kRetry,      // I/O, a full disk, an input that changed, a daemon that is away.
  kDenied,     // Not allowed.
  kCancelled,  // Stopped on request, with the output untouched.
  kInternal,   // A fault in pdconv.
};

// The one exception type. Its message names the cause and what to do, in lower case, with every
// name and path passed through Quote().
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <typename... Args>
[[noreturn]] void Fail(ErrorKind kind, std::format_string<Args...> format, Args&&... args) {
  throw Error(kind, std::format(format, std::forward<Args>(args)...));
}

// Fails with kInvalid.
template <typename... Args>
[[noreturn]] void Refuse(std::format_string<Args...> format, Args&&... args) {
  Fail(ErrorKind::kInvalid, format, std::forward<Args>(args)...);
}

// Fails with "cannot ACTION 'PATH': REASON" and the kind that suits `code`, an errno value.
[[noreturn]] void FailSystem(int code, std::string_view action, std::string_view path);

// Runs `work`, and puts "CONTEXT: " before any Error it throws. `describe` gives the context, and
// is called only then.
template <typename Describe, typename Work>
decltype(auto) WithContext(const Describe& describe, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    Fail(error.kind(), "{}: {}", describe(), error.what());
  }
}

// Any exception as an Error, for the edge of a program or task.
Error ToError(const std::exception_ptr& exception);

int ExitCode(ErrorKind kind);

}  // namespace pdconv
