#pragma once

// Debian 12 ships Catch2 2; Debian 13 and Ubuntu 24.04 ship Catch2 3.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <string_view>
#include <utility>

#include "base/result.h"

namespace baton::test {

// The value of a call that must succeed; otherwise fails the test with the cause.
template <typename T>
T ok(Result<T> result) {
  if (!result) FAIL(result.error().describe());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// The code of a call's failure, or kNone.
template <typename T>
ErrorCode code_of(const Result<T>& result) {
  return result ? ErrorCode::kNone : result.error().code;
}

inline bool contains(std::string_view text, std::string_view part) { return text.contains(part); }

}  // namespace baton::test

template <>
struct Catch::StringMaker<baton::ErrorCode> {
  static std::string convert(baton::ErrorCode code) { return std::string(baton::error_name(code)); }
};
