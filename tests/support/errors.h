#pragma once

#include <gmock/gmock.h>

#include <string>

#include "common/base/error.h"

namespace pdconv::testing {

// Matches a function that throws an Error of this kind whose message contains `text`:
//
//   EXPECT_THAT([&] { ... }, FailsWith(ErrorKind::kInvalid, "part of the message"));
inline auto FailsWith(ErrorKind kind, const std::string& text) {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property(&Error::kind, kind),
                       ::testing::Property(&Error::what, ::testing::HasSubstr(text))));
}

inline auto IsRefused(const std::string& text) { return FailsWith(ErrorKind::kInvalid, text); }

}  // namespace pdconv::testing
