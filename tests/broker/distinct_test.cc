#include <catch2/catch.hpp>

#include "base/ids.h"

namespace baton::broker {
namespace {

template <typename Left, typename Right>
constexpr bool kMixAtAll =
    std::is_constructible_v<Left, Right> || std::is_assignable_v<Left&, Right> ||
    requires(Left left, Right right) { left == right; } ||
    requires(Left left, Right right) { left < right; } || requires(Left left, Right right) { left - right; };

TEST_CASE("an offset and an epoch and a node id cannot be mistaken for each other") {
  STATIC_REQUIRE_FALSE(kMixAtAll<Offset, LeaderEpoch>);
  STATIC_REQUIRE_FALSE(kMixAtAll<LeaderEpoch, NodeId>);
  STATIC_REQUIRE_FALSE(kMixAtAll<NodeId, Offset>);
  STATIC_REQUIRE(kMixAtAll<Offset, Offset>);
}

TEST_CASE("an offset moves by a distance and two offsets are a distance apart") {
  STATIC_REQUIRE(std::is_same_v<decltype(Offset{5} + 2), Offset>);
  STATIC_REQUIRE(std::is_same_v<decltype(Offset{5} - Offset{2}), std::int64_t>);
  CHECK(fmt::format("{} {}", Offset{1} + (std::int64_t{1} << 40), Offset{5} - 7) == "1099511627777 -2");
}

}  // namespace
}  // namespace baton::broker
