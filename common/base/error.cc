#include "common/base/error.h"

#include <cerrno>
#include <format>
#include <new>
#include <system_error>

#include "common/base/text.h"

namespace pdconv {

void ThrowError(ErrorKind kind, std::string_view format, std::format_args args) {
  throw Error(kind, std::vformat(format, args));
}

void FailSystem(int code, std::string_view action, std::string_view path) {
  ErrorKind kind = ErrorKind::kRetry;
  std::string_view advice = "check the disk and try again";
  switch (code) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case ENXIO:
    case ENAMETOOLONG:
      kind = ErrorKind::kInvalid;
      advice = "check the path";
      break;
    case EACCES:
    case EPERM:
    case EROFS:
      kind = ErrorKind::kDenied;
      advice = "check the permissions";
      break;
    case ENOSPC:
    case EDQUOT:
      advice = "free some space and try again";
      break;
    case EMFILE:
    case ENFILE:
      advice = "raise the limit on open files and try again";
      break;
    default:
      break;
  }
  Fail(kind, "cannot {} {}: {}; {}", action, Quote(path), std::generic_category().message(code),
       advice);
}

Error ToError(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kRetry, "the system is out of memory; free some and try again"};
  } catch (const std::exception& error) {
    return {ErrorKind::kInternal, std::format("internal error: {}", Escape(error.what()))};
  } catch (...) {
    return {ErrorKind::kInternal, "internal error of an unknown type"};
  }
}

int ExitCode(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kUsage:
      return 2;
    case ErrorKind::kInvalid:
      return 3;
    case ErrorKind::kDenied:
      return 5;
    case ErrorKind::kCancelled:
      return 130;
    case ErrorKind::kRetry:
    case ErrorKind::kInternal:
      break;
  }
  return 4;
}

}  // namespace pdconv
