#include <baton/record.h>

#include <atomic>
#include <latch>
#include <set>
#include <thread>

#include "broker/views/range_cache.h"
#include "proto/partitioner.h"
#include "proto/record_matcher.h"
#include "proto/view_settings.h"
#include "tests/support/catch.h"
#include "tests/views/by_hand.h"

namespace baton::test::views {
namespace {

using Headers = std::vector<RecordHeader>;

RecordMatcher matcher_of(const std::vector<std::string>& conditions) {
  return ok(RecordMatcher::compile(conditions));
}

TEST_CASE("any patterns fit just the texts that their definition says") {
  Dice dice(1);
  int fitting = 0;
  constexpr int kTries = 50'000;
  for (int i = 0; i < kTries; ++i) {
    const std::string first = dice.pattern() + (i % 2 == 0 ? "." + dice.pattern() : "");
    const std::string second = dice.pattern();
    const std::string text = dice.text() + (i % 3 == 0 ? "." + dice.text() : "");
    const bool expected = fits_by_hand(first, text) || fits_by_hand(second, text);
    if (matcher_of({"key=" + first, "key=" + second}).matches(text, Headers{}) != expected) {
      FAIL(first << " and " << second << " on " << text);
    }
    fitting += expected ? 1 : 0;
  }
  CHECK((fitting > kTries / 10 && fitting < kTries * 9 / 10));
}

TEST_CASE("every field that is named must fit and a missing one never does") {
  const RecordMatcher matcher = matcher_of({"key=#", "header.type=order.*", "header.type=pay"});
  CHECK(matcher.matches("", Headers{{"type", "pay"}}));
  CHECK(matcher.matches("ann", Headers{{"type", "order.paid"}, {"type", "other"}}));
  CHECK_FALSE(matcher.matches(std::nullopt, Headers{{"type", "pay"}}));
  CHECK_FALSE(matcher.matches("ann", Headers{{"type", std::nullopt}, {"Type", "pay"}}));
  CHECK_FALSE(matcher.matches("ann", Headers{{"type", "order"}}));
}

// A matcher that goes back would not end within any test's time.
TEST_CASE("a pattern full of wildcards ends on a key of a million words") {
  std::string pattern = "key=";
  for (int i = 0; i < 30; ++i) pattern += "#.a.";
  std::string key;
  for (int i = 0; i < 1'000'000; ++i) key += "a.";
  const RecordMatcher matcher = matcher_of({pattern + "b"});
  CHECK_FALSE(matcher.matches(key + "c", Headers{}));
  CHECK(matcher.matches(key + "b", Headers{}));
}

TEST_CASE("a bad definition is refused with its cause") {
  std::string many_words = "key=a";
  for (int i = 0; i < 63; ++i) many_words += ".a";
  const auto [view, cause] = GENERATE_COPY(table<ViewDefinition, std::string>({
      {{""}, "needs a source"},
      {{"a b"}, "source is no topic"},
      {{"s", {}, 0}, "1 to 1024 lanes"},
      {{"s", {}, 1025}, "1 to 1024 lanes"},
      {{"s", {"colour"}}, "must be key=PATTERN or header.NAME=PATTERN"},
      {{"s", {"value=a"}}, "must be key=PATTERN"},
      {{"s", {"header.=a"}}, "must be key=PATTERN"},
      {{"s", {"key="}}, "has no pattern"},
      {{"s", {"key=a..b"}}, "has an empty word"},
      {{"s", {"key=order*"}}, "wildcard inside 'order*'"},
      {{"s", {"key=a;key=b"}}, "has a ; in it"},
      {{"s", {"key=\xff"}}, "is not UTF-8"},
      {{"s", {"key=" + std::string(256, 'a')}}, "the limit is 255"},
      {{"s", {many_words}}, "the limit is 63"},
      {{"s", std::vector<std::string>(101, "key=a")}, "the limit is 100"},
  }));
  const auto settings = settings_of_view(view);
  REQUIRE(code_of(settings) == ErrorCode::kInvalidConfig);
  INFO(settings.error().message);
  CHECK(contains(settings.error().message, cause));
}

TEST_CASE("a key's lane never changes and owes nothing to its partition") {
  // XXH64 of the empty string and of "a", as its specification's reference gives them.
  CHECK(lane_of("", 0, 1000) == static_cast<std::int32_t>(0xEF46DB3751D8E999U % 1000));
  CHECK(lane_of("a", 7, 1000) == static_cast<std::int32_t>(0xD24EC4F1A98C6E5BU % 1000));
  std::set<std::int32_t> lanes_of_one_partition;
  std::set<std::int32_t> lanes_without_key;
  for (int number = 0; number < 2000; ++number) {
    const std::string key = std::to_string(number);
    if (partition_for_key(key, 8) == 0) lanes_of_one_partition.insert(lane_of(key, 0, 8));
    lanes_without_key.insert(lane_of(std::nullopt, Offset{number} * 8, 8));
  }
  CHECK(lanes_of_one_partition.size() == 8);
  CHECK(lanes_without_key.size() == 8);
}

struct Hundred {
  bool serves(Offset offset) const { return offset >= from && offset < from + 100; }
  static std::size_t size_bytes() { return 1000; }

  Offset from = 0;
};

TEST_CASE("lanes that read one range together scan it once and the cache keeps to its size") {
  constexpr std::size_t kCacheBytes = 10'000;
  broker::RangeCache<Hundred> cache(kCacheBytes, std::chrono::hours(1));
  std::atomic<int> scans = 0;
  const auto read = [&](Offset offset, LeaderEpoch epoch = 0) {
    return cache
        .find_or_scan({.leader_epoch = epoch}, offset,
                      [&](Offset /*stop*/) -> Result<Hundred> {
                        ++scans;
                        return Hundred{offset};
                      })
        .value()
        ->from;
  };
  {
    constexpr int kLanes = 8;
    std::latch start(kLanes);
    std::vector<std::jthread> lanes(kLanes);
    for (std::jthread& lane : lanes) {
      lane = std::jthread([&] {
        start.arrive_and_wait();
        read(0);
      });
    }
  }
  CHECK(read(99) == 0);
  CHECK(scans == 1);
  CHECK(read(99, 1) == 99);

  for (Offset offset = 100; offset < 10'000; offset += 100) read(offset);
  CHECK(cache.size_bytes() <= kCacheBytes);
  CHECK(read(9950) == 9900);
  CHECK(read(50) == 50);
}

}  // namespace
}  // namespace baton::test::views
