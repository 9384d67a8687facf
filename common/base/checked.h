// Arithmetic on numbers that came from a file. Each function fails with kInvalid on overflow.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "common/base/error.h"

namespace pdconv {

[[noreturn]] inline void RefuseOverflow() {
  Refuse("a size or offset is out of range; the input is damaged, so save or fetch it again");
}

template <std::integral T>
T CheckedAdd(T left, std::type_identity_t<T> right) {
  T result = 0;
  if (__builtin_add_overflow(left, right, &result)) RefuseOverflow();
  return result;
}

template <std::integral T>
T CheckedMul(T left, std::type_identity_t<T> right) {
  T result = 0;
  if (__builtin_mul_overflow(left, right, &result)) RefuseOverflow();
  return result;
}

template <std::integral To, std::integral From>
To CheckedCast(From value) {
  if (!std::in_range<To>(value)) RefuseOverflow();
  return static_cast<To>(value);
}

}  // namespace pdconv
