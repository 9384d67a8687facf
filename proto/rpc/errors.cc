#include "proto/rpc/errors.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace pdconv::rpc {
namespace {

struct Spelling {
  ErrorKind kind;
  v1::Failure::Kind failure;
  grpc::StatusCode code;
};

// The first row of a kind has its own code.
constexpr auto kSpellings = std::to_array<Spelling>({
    {ErrorKind::kInternal, v1::Failure::INTERNAL, grpc::INTERNAL},
    {ErrorKind::kUsage, v1::Failure::USAGE, grpc::INVALID_ARGUMENT},
    {ErrorKind::kInvalid, v1::Failure::INVALID, grpc::FAILED_PRECONDITION},
    {ErrorKind::kInvalid, v1::Failure::INVALID, grpc::NOT_FOUND},
    {ErrorKind::kInvalid, v1::Failure::INVALID, grpc::UNIMPLEMENTED},
    {ErrorKind::kRetry, v1::Failure::RETRY, grpc::ABORTED},
    {ErrorKind::kRetry, v1::Failure::RETRY, grpc::DATA_LOSS},
    {ErrorKind::kRetry, v1::Failure::RETRY, grpc::DEADLINE_EXCEEDED},
    {ErrorKind::kRetry, v1::Failure::RETRY, grpc::RESOURCE_EXHAUSTED},
    {ErrorKind::kRetry, v1::Failure::RETRY, grpc::UNAVAILABLE},
    {ErrorKind::kDenied, v1::Failure::DENIED, grpc::PERMISSION_DENIED},
    {ErrorKind::kDenied, v1::Failure::DENIED, grpc::UNAUTHENTICATED},
    {ErrorKind::kCancelled, v1::Failure::CANCELLED, grpc::CANCELLED},
});

template <typename Field>
const Spelling& SpellingOf(Field Spelling::* field, Field value) {
  const auto* found = std::ranges::find(kSpellings, value, field);
  return found != kSpellings.end() ? *found : kSpellings.front();
}

}  // namespace

StatusError::StatusError(grpc::StatusCode code, const std::string& message)
    : Error(SpellingOf(&Spelling::code, code).kind, message), code_(code) {}

grpc::Status ToStatus(const Error& error) {
  std::string text = error.what();
  if (text.size() > kMaxStatusBytes) {
    text.resize(kMaxStatusBytes);
    while (!IsUtf8(text)) text.pop_back();
    text += "...";
  }
  const auto* coded = dynamic_cast<const StatusError*>(&error);
  return {coded != nullptr ? coded->code() : SpellingOf(&Spelling::kind, error.kind()).code, text};
}

grpc::Status CurrentStatus() {
  try {
    throw;
  } catch (const Error& error) {
    return ToStatus(error);
  } catch (...) {
    return ToStatus(ToError(std::current_exception()));
  }
}

StatusError FromStatus(const grpc::Status& status) {
  return {status.error_code(), status.error_message()};
}

v1::Failure ToFailure(const Error& error) {
  v1::Failure failure;
  failure.set_kind(SpellingOf(&Spelling::kind, error.kind()).failure);
  // A string field that is not UTF-8 would make the whole message unreadable.
  failure.set_message(IsUtf8(error.what()) ? error.what() : Escape(error.what()));
  return failure;
}

Error FromFailure(const v1::Failure& failure) {
  return {SpellingOf(&Spelling::failure, failure.kind()).kind, failure.message()};
}

}  // namespace pdconv::rpc
