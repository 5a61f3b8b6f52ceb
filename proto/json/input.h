#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

// Reads the JSON that users send. Every failure is kInvalidRequest, and names its cause.
namespace baton::json {

using Input = nlohmann::json;

inline constexpr std::size_t kMaxDepth = 256;
// A value of two bytes takes dozens once it is parsed, so the text's size alone would not bound memory.
inline constexpr std::size_t kMaxValues = 1'000'000;

// Also refuses an object that has a name twice, since one of the two values would be lost.
Result<Input> parse(std::string_view text);

// Begins a failure's message with the part of the input that is meant, as in "record 3: ...".
template <typename T>
Result<T> within(std::string_view part, std::size_t number, Result<T> outcome) {
  if (outcome) return outcome;
  return fail(outcome.error().code, "{} {}: {}", part, number, outcome.error().message);
}

struct IntegerRange {
  std::int64_t least = 0;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
};

Result<std::int64_t> integer_of(const Input& value, std::string_view name, IntegerRange range);

// The members of one object, which must outlive it. A member that is null reads as an absent one.
class Members {
 public:
  // Fails for a member that is not among `known`, which is usually misspelt.
  static Result<Members> of(const Input& object, std::initializer_list<std::string_view> known);

  // Null counts here.
  Status require(std::string_view name) const;
  const Input* find(std::string_view name) const;

  Result<std::optional<std::int64_t>> integer(std::string_view name, IntegerRange range = {}) const;
  Result<std::optional<std::string>> text(std::string_view name) const;
  // A string, or {"base64": "..."}.
  Result<std::optional<std::string>> bytes(std::string_view name) const;
  Result<bool> flag(std::string_view name) const;
  Result<std::span<const Input>> array(std::string_view name, std::size_t most = kMaxValues) const;

 private:
  explicit Members(const Input& object) : object_(&object) {}

  const Input* object_;
};

}  // namespace baton::json
