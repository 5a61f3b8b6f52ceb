// What automatic commits cover, and what comes again, when a program does not get through a poll.
#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

// A member of "billing" whose first poll has the ten records of one partition.
struct TenRecords {
  TenRecords() {
    site.create("orders", 1);
    site.fill(kFirst, 10);
    consumer.subscribe({"orders"});
  }

  ConsumerOptions options() {
    ConsumerOptions chosen = site.options();
    chosen.auto_commit_interval = 1ms;
    chosen.log = log.hook();
    return chosen;
  }

  Records next_poll() {
    Records records;
    REQUIRE(eventually([&] { return !(records = consumer.poll(50ms)).empty(); }));
    return records;
  }

  OffsetList next_offsets() {
    OffsetList offsets;
    for (const Record& record : next_poll()) offsets.push_back(record.offset());
    return offsets;
  }

  void throw_at(Offset offset) {
    for (const Record& record : next_poll()) {
      if (record.offset() == offset) throw std::runtime_error("no bill");
    }
  }

  void return_at(Offset offset) {
    for (const Record& record : next_poll()) {
      if (record.offset() == offset) return;
    }
  }

  // One more record shows where the consumer goes on, even if that is at the end.
  void expect_to_go_on_from(Offset offset) {
    site.fill(kFirst, 1);
    OffsetList seen;
    while (seen.empty() || seen.back() < 10) std::ranges::copy(next_offsets(), std::back_inserter(seen));
    CHECK(seen == offsets_from(offset, 11));
  }

  Site site;
  sdk::CapturedLog log;
  Consumer consumer{options()};
};

TEST_CASE_METHOD(TenRecords, "after an exception in the loop the record in hand and the rest come again") {
  CHECK_THROWS_WITH(throw_at(3), "no bill");
  expect_to_go_on_from(3);
}

TEST_CASE_METHOD(TenRecords, "after leaving the loop only the rest comes again") {
  return_at(3);
  expect_to_go_on_from(4);
}

TEST_CASE_METHOD(TenRecords, "closing commits only what the loop got through") {
  const bool throws = GENERATE(true, false);
  if (throws) {
    CHECK_THROWS(throw_at(3));
  } else {
    return_at(3);
  }
  consumer.close();
  CHECK(site.committed(kFirst) == (throws ? 3 : 4));
}

TEST_CASE_METHOD(TenRecords, "a record that keeps failing is logged and is never committed or skipped") {
  for (int attempt = 0; attempt < 3; ++attempt) CHECK_THROWS(throw_at(3));
  REQUIRE(eventually([&] { return site.committed(kFirst) == 3; }));
  expect_to_go_on_from(3);
  CHECK(log.has(
      "processing orders/0 has thrown an exception 3 times at offset 3; it is tried again in 200 ms"));
}

TEST_CASE_METHOD(TenRecords, "a partition whose record keeps failing does not hold up the others") {
  site.admin.create_partitions("orders", 2);
  site.fill(kSecond, 5);
  OffsetList billed;
  REQUIRE(eventually([&] {
    try {
      for (const Record& record : consumer.poll(50ms)) {
        if (record.partition() == 0) throw std::runtime_error("no bill");
        billed.push_back(record.offset());
      }
    } catch (const std::runtime_error& error) {
      CHECK(std::string(error.what()) == "no bill");
    }
    return billed.size() == 5;
  }));
  consumer.close();
  CHECK(billed == offsets_from(0, 5));
  CHECK(site.committed(kFirst) <= 0);
  CHECK(site.committed(kSecond) == 5);
}

TEST_CASE_METHOD(TenRecords, "a program that reads a poll without a plain loop goes on after it") {
  {
    const Records records = next_poll();
    REQUIRE(records.size() == 10);
    SECTION("by index") {
      for (std::size_t index = 0; index < records.size(); ++index) CHECK(records[index].value() == "v");
    }
    SECTION("by partition") {
      for (const TopicPartition& where : records.partitions()) CHECK(records.records(where).size() == 10);
    }
    SECTION("as a copy") { CHECK(std::vector<Record>(records.begin(), records.end()).back().offset() == 9); }
    SECTION("backwards") {
      CHECK(std::vector<Record>(std::reverse_iterator(records.end()), std::reverse_iterator(records.begin()))
                .back()
                .offset() == 0);
    }
    SECTION("in two nested loops of which the inner one stops early") {
      for (const Record& outer : records) {
        for (const Record& inner : records) {
          if (inner.offset() >= outer.offset() / 2) break;
        }
      }
    }
    SECTION("from the newest alone") { CHECK(std::views::reverse(records).front().offset() == 9); }
    SECTION("after a look at whether it is empty") {
      CHECK((records.begin() != records.end()));
      std::vector<Record> copies;
      std::ranges::copy(records, std::back_inserter(copies));
    }
    SECTION("as plain memory") {
      const Record* const first = records.begin();
      CHECK(first + 10 == std::to_address(records.end()));
      CHECK(std::span<const Record>(records).size() == 10);
    }
    SECTION("by an index that comes from the record's address") {
      for (const Record& record : records) CHECK(&record - records.begin() == record.offset());
    }
    SECTION("not at all") {}
  }
  expect_to_go_on_from(10);
}

TEST_CASE_METHOD(TenRecords,
                 "a poll that an exception destroys comes again whole if its progress is unknown") {
  const bool is_copied = GENERATE(true, false);
  const auto fail_at_the_fourth = [&] {
    const Records records = next_poll();
    const Record fourth = is_copied ? std::vector<Record>(records.begin(), records.end()).at(3) : records[3];
    throw std::runtime_error(std::to_string(fourth.offset()));
  };
  CHECK_THROWS_WITH(fail_at_the_fourth(), "3");
  expect_to_go_on_from(0);
}

TEST_CASE_METHOD(TenRecords, "searches and views beside a loop never finish a record that it did not get") {
  const auto is_at = [](Offset offset) {
    return [offset](const Record& record) { return record.offset() == offset; };
  };
  const auto is_even = [](const Record& record) { return record.offset() % 2 == 0; };
  Offset next = 0;
  {
    const Records records = next_poll();
    const auto loop_until = [&](auto&& range, Offset last, bool throws) {
      for (const Record& record : range) {
        if (record.offset() == last && throws) throw std::runtime_error("no bill");
        if (record.offset() == last) break;
      }
    };
    SECTION("a search whose result is kept") {
      const auto found = std::ranges::find_if(records, is_at(7));
      REQUIRE((found != records.end() && found->offset() == 7));
      const auto [last, throws, expected] =
          GENERATE(table<Offset, bool, Offset>({{1, false, 2}, {1, true, 1}, {99, false, 10}}));
      if (throws) CHECK_THROWS(loop_until(records, last, throws));
      if (!throws) loop_until(records, last, throws);
      next = expected;
    }
    SECTION("a count before the loop") {
      CHECK(std::ranges::count_if(records, is_even) == 5);
      loop_until(records, 3, /*throws=*/false);
      next = 4;
    }
    SECTION("a handler that walks the poll") {
      CHECK_THROWS(loop_until(records, 3, /*throws=*/true));
      CHECK(std::ranges::count_if(records, is_even) == 5);
      next = 3;
    }
    SECTION("a view that looks ahead") {
      loop_until(records | std::views::filter(is_even) | std::views::take(2), 99, /*throws=*/false);
      next = 4;
    }
    SECTION("a view whose first record throws") {
      CHECK_THROWS(loop_until(records | std::views::filter(is_at(2)), 2, /*throws=*/true));
    }
    SECTION("a search alone") {
      CHECK(std::any_of(records.begin(), records.end(), is_at(3)));
      next = 4;
    }
    SECTION("an index that stops early") {
      for (std::size_t index = 0; index < 3; ++index) CHECK(records[index].value() == "v");
      next = 3;
    }
    SECTION("an iterator that advances before the body") {
      const auto walk = [&] {
        for (auto at = records.begin(); at != records.end();) {
          if ((*at++).offset() == 3) throw std::runtime_error("no bill");
        }
      };
      CHECK_THROWS(walk());
      next = 3;
    }
  }
  CHECK(consumer.position(kFirst) == next);
  expect_to_go_on_from(next);
}

TEST_CASE_METHOD(TenRecords, "a walk by partition that ends early leaves the rest of each partition") {
  site.admin.create_partitions("orders", 2);
  site.fill(kSecond, 10);
  consumer.unsubscribe();
  consumer.assign({kFirst, kSecond});
  Records records;
  REQUIRE(eventually([&] {
    records = consumer.poll(50ms);
    if (records.size() == 20) return true;
    consumer.seek(kFirst, 0);
    consumer.seek(kSecond, 0);
    return false;
  }));
  const bool returns = GENERATE(true, false);
  for (const TopicPartition& where : records.partitions()) {
    for (const Record& record : records.records(where)) {
      if (where == kFirst && record.offset() == 2) break;
    }
    if (returns) break;
  }
  consumer.close();
  CHECK(site.committed(kFirst) == 3);
  CHECK(site.committed(kSecond) == (returns ? 0 : 10));
}

TEST_CASE_METHOD(TenRecords, "a loop that polls or closes in its body has not finished the record in hand") {
  for (const Record& record : next_poll()) {
    if (record.offset() < 3) continue;
    REQUIRE(
        eventually([&] { return consumer.poll(0ms).empty() && site.committed(kFirst) == record.offset(); }));
    if (record.offset() < 5) continue;
    consumer.close();
    break;
  }
  CHECK(site.committed(kFirst) == 5);
}

TEST_CASE_METHOD(TenRecords, "a commit of its own overrules what the loop left behind") {
  CHECK_THROWS(throw_at(3));
  consumer.commit_sync({{kFirst, {6}}});
  expect_to_go_on_from(6);
}

TEST_CASE_METHOD(TenRecords, "a long poll ends when a failing partition's pause does") {
  for (int attempt = 0; attempt < 2; ++attempt) CHECK_THROWS(throw_at(3));
  const Instant start = steady_now();
  CHECK(consumer.poll(kPatience).size() == 7);
  CHECK(steady_now() - start >= 100ms);
}

TEST_CASE_METHOD(TenRecords, "a seek overrules what the loop left behind") {
  return_at(3);
  consumer.seek(kFirst, 8);
  expect_to_go_on_from(8);
}

TEST_CASE("a hand-off passes on every record that the loop left behind") {
  Site site;
  site.create("orders", 2);
  for (const TopicPartition& where : {kFirst, kSecond}) site.fill(where, 2000);
  Consumer slow(site.options());
  slow.subscribe({"orders"});
  std::map<TopicPartition, OffsetList> seen;
  std::size_t count = 0;
  const auto take_one = [&] {
    for (const Record& record : slow.poll(10ms)) {
      seen[record.topic_partition()].push_back(record.offset());
      ++count;
      break;
    }
  };
  REQUIRE(eventually([&] { return take_one(), count == 1; }));

  Reader joiner(site.options());
  joiner.subscribe({"orders"});
  poll_until({&joiner}, [&] { return take_one(), joiner.owned() == 1; });
  slow.close();
  const Offset end = 2000;
  poll_until({&joiner}, [&] {
    return joiner.owned() == 2 && joiner.consumer->position(kFirst) == end &&
           joiner.consumer->position(kSecond) == end;
  });
  for (const TopicPartition& where : {kFirst, kSecond}) {
    std::ranges::copy(joiner.offsets[where], std::back_inserter(seen[where]));
    CHECK((seen[where] == offsets_from(0, end)));
  }
}

TEST_CASE("with manual commits a loop that ends early moves nothing back") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions options = site.options();
  options.enable_auto_commit = false;
  Consumer consumer(options);
  consumer.subscribe({"orders"});
  REQUIRE(eventually([&] {
    return std::ranges::any_of(consumer.poll(50ms),
                               [](const Record& record) { return record.offset() == 3; });
  }));
  CHECK(consumer.poll(0ms).empty());
  consumer.commit_sync();
  CHECK(site.committed(kFirst) == 10);
}

}  // namespace
}  // namespace baton::test::consuming
