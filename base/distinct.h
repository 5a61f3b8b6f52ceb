#pragma once

#include <fmt/core.h>

#include <compare>
#include <concepts>
#include <functional>
#include <limits>

namespace baton {

// An integer of one kind, which `Tag` names. It converts to and from plain integers, as wire formats and
// files need. Passing, assigning, comparing or subtracting an integer of another kind does not compile.
template <typename Tag, std::signed_integral Rep>
class Distinct {
 public:
  constexpr Distinct() = default;
  constexpr Distinct(Rep value) : value_(value) {}
  template <typename OtherTag, typename OtherRep>
  Distinct(Distinct<OtherTag, OtherRep>) = delete;

  constexpr operator Rep() const { return value_; }

  constexpr Distinct& operator++() { return *this += 1; }
  constexpr Distinct& operator--() { return *this -= 1; }
  constexpr Distinct& operator+=(Rep distance) { return *this = value_ + distance; }
  constexpr Distinct& operator-=(Rep distance) { return *this = value_ - distance; }
  friend constexpr Distinct operator+(Distinct from, std::signed_integral auto distance) {
    return from += distance;
  }
  friend constexpr Distinct operator-(Distinct from, std::signed_integral auto distance) {
    return from -= distance;
  }

 private:
  Rep value_ = 0;
};

// Two of one kind are compared and subtracted as plain integers.
template <typename Tag, typename Rep, typename OtherTag, typename OtherRep>
  requires(!std::same_as<Tag, OtherTag>)
bool operator==(Distinct<Tag, Rep>, Distinct<OtherTag, OtherRep>) = delete;
template <typename Tag, typename Rep, typename OtherTag, typename OtherRep>
  requires(!std::same_as<Tag, OtherTag>)
std::strong_ordering operator<=>(Distinct<Tag, Rep>, Distinct<OtherTag, OtherRep>) = delete;
template <typename Tag, typename Rep, typename OtherTag, typename OtherRep>
  requires(!std::same_as<Tag, OtherTag>)
void operator-(Distinct<Tag, Rep>, Distinct<OtherTag, OtherRep>) = delete;

}  // namespace baton

template <typename Tag, typename Rep>
struct std::numeric_limits<baton::Distinct<Tag, Rep>> : std::numeric_limits<Rep> {};

template <typename Tag, typename Rep>
struct std::hash<baton::Distinct<Tag, Rep>> : std::hash<Rep> {};

template <typename Tag, typename Rep>
struct fmt::formatter<baton::Distinct<Tag, Rep>> {
  constexpr auto parse(auto& context) { return context.begin(); }
  auto format(Rep value, auto& context) const { return fmt::format_to(context.out(), "{}", value); }
};
