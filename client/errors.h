#pragma once

#include <baton/error.h>

#include <type_traits>
#include <utility>

#include "base/result.h"

// Inside the SDK failures are values. They become exceptions where they reach the application.
namespace baton::client {

inline Error to_error(const Failure& failure) { return {failure.code, failure.describe()}; }

[[noreturn]] inline void raise(const Failure& failure) { throw to_error(failure); }

template <typename... Args>
[[noreturn]] void raise(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  raise(fail(code, format, std::forward<Args>(args)...).error());
}

template <typename T>
T value_or_raise(Result<T> result) {
  if (!result) raise(result.error());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace baton::client
