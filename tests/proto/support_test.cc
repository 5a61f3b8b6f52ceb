#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/server/fork_join_pool.h"
#include "base/server/thread_pool.h"
#include "base/text.h"
#include "tests/proto/batches.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

TEST_CASE("An id prints as URL-safe base64 and parses back") {
  const Uuid id = Uuid::from_bytes(from_hex("00108310518720928b30d38fbffbefff")).value();
  CHECK(id.to_string() == "ABCDEFGHIJKLMNOPv_vv_w");
  CHECK(Uuid::parse(id.to_string()) == id);
  CHECK(Uuid{}.is_nil());
  CHECK_FALSE(Uuid::from_bytes("short").has_value());
  CHECK_FALSE(Uuid::parse("ABCDEFGHIJKLMNOPv_vv_").has_value());
  CHECK_FALSE(Uuid::parse("ABCDEFGHIJKLMNOPv/vv_w").has_value());
}

TEST_CASE("Random ids differ and never look like a flag") {
  std::set<std::string> seen;
  for (int i = 0; i < 500; ++i) seen.insert(Uuid::random().to_string());
  CHECK(seen.size() == 500);
  CHECK(std::ranges::none_of(seen, [](const std::string& id) { return id.starts_with('-'); }));
}

TEST_CASE("Topic names follow Kafka's rule") {
  CHECK(check_topic_name("Orders.v2_eu-1").has_value());
  CHECK(check_topic_name("...").has_value());
  CHECK(check_topic_name(std::string(249, 'a')).has_value());
  CHECK(code_of(check_topic_name(std::string(250, 'a'))) == ErrorCode::kInvalidTopicException);
  for (const std::string_view name : {""sv, "."sv, ".."sv, "a/b"sv, "a b"sv, "é"sv, "a\0b"sv}) {
    CHECK(code_of(check_topic_name(name)) == ErrorCode::kInvalidTopicException);
  }
  CHECK(contains(check_topic_name("a\nb").error().message, "'a\\x0ab'"));
}

TEST_CASE("Only well-formed UTF-8 counts as such") {
  CHECK(is_utf8(""));
  CHECK(is_utf8("aé日😀"));
  CHECK((to_utf16("😀a") == u"😀a"));
  CHECK((to_utf16("\xe6\x97z") == u"\ufffd\ufffdz"));
  CHECK(from_utf16(u"😀a") == "😀a");
  CHECK_FALSE(from_utf16(std::u16string(1, 0xd83d)).has_value());
  // A stray continuation, overlong forms, a surrogate, past U+10FFFF, cut short, a bad continuation.
  for (const auto* hex : {"80", "c0af", "e080af", "f08080af", "eda080", "f4908080", "e697", "c328"}) {
    CAPTURE(hex);
    CHECK_FALSE(is_utf8(from_hex(hex)));
  }
}

TEST_CASE("Users' text becomes one safe line") {
  CHECK(printable("é\n\x1b[0m\x7f\xff\xc2\x9b") == "é\\x0a\\x1b[0m\\x7f\\xff\\xc2\\x9b");
  CHECK(quote("{}") == "'{}'");
  CHECK(quote(std::string(1000, 'a')) == "'" + std::string(120, 'a') + "...'");
  CHECK(is_utf8(quote(std::string(119, 'a') + "😀")));
}

TEST_CASE("Lists are split and trimmed") {
  CHECK(trim(" \ta b\r\n") == "a b");
  CHECK(trim("  ").empty());
  CHECK(split_list(" a, ,b c,") == std::vector{"a"sv, "b c"sv});
  CHECK(split_list("a,b;c", ';') == std::vector{"a,b"sv, "c"sv});
  CHECK(equals_ignoring_case("True", "tRUE"));
  CHECK_FALSE(equals_ignoring_case("true", "truer"));
}

TEST_CASE("Only whole decimal numbers parse") {
  CHECK(parse_integer("-42") == -42);
  CHECK(parse_integer("9223372036854775807") == std::numeric_limits<std::int64_t>::max());
  for (const auto* text : {"", "-", "+1", " 1", "1 ", "1.0", "0x1", "9223372036854775808"}) {
    CHECK_FALSE(parse_integer(text).has_value());
  }
}

TEST_CASE("The nearest name is the one with the fewest edits") {
  constexpr std::array kNames{"retention.bytes"sv, "retention.ms"sv, "segment.ms"sv};
  CHECK(nearest_hint("retension.ms", kNames) == "; the nearest is 'retention.ms'");
  CHECK(nearest_hint("SEGMENT_MS", kNames) == "; the nearest is 'segment.ms'");
  CHECK(nearest_hint("retention", kNames) == "; the nearest is 'retention.ms'");
  CHECK(nearest_hint("super.users", kNames).empty());
  CHECK(nearest_hint("", kNames).empty());
  CHECK(nearest_hint("x", {}).empty());
}

TEST_CASE("A pool of one thread runs tasks in order and finishes them when stopped") {
  std::vector<int> order;
  ThreadPool pool("test", 1);
  for (int i = 0; i < 1000; ++i) pool.post([&order, i] { order.push_back(i); });
  pool.stop();
  pool.post([&order] { order.clear(); });
  pool.stop();

  std::vector<int> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(order == expected);
}

TEST_CASE("A pool's threads run tasks at the same time") {
  std::atomic<int> arrived = 0;
  std::atomic<int> met = 0;
  ThreadPool pool("test", 3);
  for (int i = 0; i < 3; ++i) {
    pool.post([&] {
      ++arrived;
      if (eventually([&] { return arrived == 3; })) ++met;
    });
  }
  pool.stop();
  CHECK(met == 3);
}

TEST_CASE("A fork-join pool does each part once and several at a time") {
  ForkJoinPool pool("test", 3);
  std::atomic<int> arrived = 0;
  std::array<bool, 3> met{};
  pool.for_each(met.size(), [&](std::size_t part) {
    ++arrived;
    met.at(part) = eventually([&] { return arrived == 3; });
  });
  CHECK(met == std::array{true, true, true});

  for (std::size_t count = 0; count < 200; ++count) {
    std::vector<int> calls(count);
    pool.for_each(count, [&](std::size_t part) { ++calls.at(part); });
    REQUIRE(calls == std::vector(count, 1));
  }
}

TEST_CASE("A fork-join pool cuts items into even runs") {
  const auto runs = [](std::string_view items, std::size_t most_parts) {
    std::vector<std::string> found;
    for (const auto part : ForkJoinPool("test", 3).split(std::span(items), most_parts))
      found.emplace_back(part.begin(), part.end());
    return found;
  };
  using Runs = std::vector<std::string>;
  CHECK(runs("abcdefgh", 9) == Runs{"ab", "cde", "fgh"});
  CHECK(runs("abcdefgh", 2) == Runs{"abcd", "efgh"});
  CHECK(runs("ab", 9) == Runs{"a", "b"});
  CHECK(runs("", 9).empty());
}

TEST_CASE("Timers fire in order of deadline and never early or once cancelled") {
  std::vector<int> fired;
  std::atomic<bool> finished = false;
  ThreadPool pool("test", 1);
  pool.post_at(pool.now() + 1h, [&fired] { fired.push_back(-1); });
  // Set from the pool's only thread, so that none can fire before all are set.
  pool.post([&] {
    const Instant start = pool.now();
    const auto record_at = [&](int delay_ms) {
      const Instant deadline = start + Millis(delay_ms);
      return pool.post_at(
          deadline, [&, deadline, delay_ms] { fired.push_back(pool.now() >= deadline ? delay_ms : -1); });
    };
    record_at(20);
    pool.cancel(record_at(5));
    record_at(10);
    record_at(0);
    pool.cancel(Scheduler::TimerId::kNone);
    pool.post_at(start + 30ms, [&finished] { finished = true; });
  });
  REQUIRE(eventually([&] { return finished.load(); }));
  pool.stop();
  CHECK(fired == std::vector{0, 10, 20});
}

TEST_CASE("Stopping a pool drops its timers") {
  const auto token = std::make_shared<bool>(false);
  ThreadPool pool("test", 2);
  const Scheduler::TimerId timer = pool.post_at(pool.now() + 1h, [token] { *token = true; });
  pool.stop();
  pool.cancel(timer);
  CHECK(pool.post_at(pool.now(), [token] { *token = true; }) == Scheduler::TimerId::kNone);
  CHECK(token.use_count() == 1);
  CHECK_FALSE(*token);
}

}  // namespace
}  // namespace baton::test
