#pragma once

#include <baton/error_code.h>
#include <fmt/core.h>

#include <expected>
#include <string>
#include <utility>
#include <vector>

namespace baton {

// What went wrong: a code for programs, and a sentence for people that names the cause.
struct Failure {
  ErrorCode code = ErrorCode::kUnknownServerError;
  std::string message;

  // As in "no topic 'orders' (UNKNOWN_TOPIC_OR_PARTITION)".
  std::string describe() const { return message + " (" + std::string(error_name(code)) + ")"; }
};

template <typename T>
using Result = std::expected<T, Failure>;

using Status = Result<void>;

// One outcome for each part of a request, in order.
template <typename T>
using Each = std::vector<Result<T>>;

// `return fail(code, "no topic {}", name);` from any function that returns a Result.
template <typename... Args>
[[nodiscard]] std::unexpected<Failure> fail(ErrorCode code, fmt::format_string<Args...> format,
                                            Args&&... args) {
  return std::unexpected(Failure{code, fmt::format(format, std::forward<Args>(args)...)});
}

// Ends the process. For broken invariants only: bad input gets a Failure.
[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

}  // namespace baton

// Returns early with the failure of a Result, if it has one.
#define BATON_TRY(expression)                              \
  do {                                                     \
    if (auto&& baton_tried = (expression); !baton_tried) { \
      return std::unexpected(baton_tried.error());         \
    }                                                      \
  } while (false)

// `BATON_ASSIGN(auto file, open(path));` declares `file`, or returns early with the failure.
#define BATON_ASSIGN(target, expression) \
  BATON_ASSIGN_VIA(BATON_JOIN(baton_result_, __LINE__), target, expression)
#define BATON_ASSIGN_VIA(result, target, expression)              \
  auto result = (expression);                                     \
  if (!result) return std::unexpected(std::move(result).error()); \
  target = std::move(*result)
#define BATON_JOIN(a, b) BATON_JOIN_EXPANDED(a, b)
#define BATON_JOIN_EXPANDED(a, b) a##b

// An assertion that stays in optimised builds.
#define BATON_CHECK(condition) \
  ((condition) ? void() : ::baton::invariant_broken(#condition, __FILE__, __LINE__))
