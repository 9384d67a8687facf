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

// The one exception type that pdconv throws. Its message is in lower case, names the cause, and
// says what to do. Every name and path in it has passed through Quote().
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// The body of Fail() and Refuse(). It is compiled once, so that their many callers need not each
// instantiate std::format.
[[noreturn]] void ThrowError(ErrorKind kind, std::string_view format, std::format_args args);

// Throws an Error whose message is formatted as by std::format(). Where a comment says that a
// function "fails with" some kind, it means that the function throws such an Error.
template <typename... Args>
[[noreturn]] void Fail(ErrorKind kind, std::format_string<const Args&...> format,
                       const Args&... args) {
  ThrowError(kind, format.get(), std::make_format_args(args...));
}

// Fails with kInvalid. This is what "refuses" means in comments.
template <typename... Args>
[[noreturn]] void Refuse(std::format_string<const Args&...> format, const Args&... args) {
  ThrowError(ErrorKind::kInvalid, format.get(), std::make_format_args(args...));
}

// Fails with "cannot ACTION 'PATH': REASON" and the kind that suits `code`, an errno value.
[[noreturn]] void FailSystem(int code, std::string_view action, std::string_view path);

// Runs `work`, and puts "CONTEXT: " before the message of any Error that it throws, other than a
// cancellation. `describe` returns the context, and is called only if there is such an error.
template <typename Describe, typename Work>
decltype(auto) WithContext(const Describe& describe, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    Fail(error.kind(), "{}: {}", describe(), error.what());
  }
}

// Converts any exception to an Error. Call it where a program or a task ends.
Error ToError(const std::exception_ptr& exception);

// The status with which a program exits after an error of this kind.
int ExitCode(ErrorKind kind);

}  // namespace pdconv
