#include <baton/consumer_pool.h>

#include <set>
#include <stdexcept>

#include "tests/threads/journal.h"

namespace baton::test::consuming {
namespace {

TEST_CASE("a pool handles each topic on its own threads and commits on close") {
  Site site;
  site.create("orders", 2);
  site.create("refunds", 1);
  const Partitions all{kFirst, kSecond, {"refunds", 0}};
  Journal journal;
  Gate gate;
  ConsumerPool pool(site.options(), {{"orders", 2}, {"refunds", 1}}, [&](const Record& record) {
    if (record.offset() == 0) gate.pass();
    journal.note(record);
  });
  REQUIRE(eventually([&] { return pool.assignment() == all; }));
  REQUIRE(eventually([&] {
    const auto members = site.group().members;
    return members.size() == 3 &&
           std::ranges::all_of(members, [](const auto& member) { return member.assignment.size() == 1; });
  }));
  for (const TopicPartition& where : all) site.fill(where, 100);
  REQUIRE(gate.holds(3));
  gate.open();

  REQUIRE(journal.reaches(300));
  pool.close();
  for (const TopicPartition& where : all) {
    CHECK(journal.of(where) == offsets_from(0, 100));
    CHECK(site.committed(where) == 100);
  }
  CHECK(site.group().members.empty());
  CHECK(pool.assignment().empty());
}

TEST_CASE("pools share partitions evenly even if one has threads for them all") {
  const auto [partitions, threads] = GENERATE(std::pair{4, 4}, std::pair{6, 2});
  Site site;
  site.create("orders", partitions);
  Journal journal;
  const auto owns = [](const ConsumerPool& pool, int count) {
    return std::ssize(pool.assignment()) == count;
  };
  ConsumerOptions options = site.options();
  options.client_id = "first";
  ConsumerPool first(options, {{"orders", threads}}, journal.handler());
  const int all = partitions;
  REQUIRE(eventually([&] { return owns(first, all); }));

  options.client_id = "second";
  ConsumerPool second(options, {{"orders", threads}}, journal.handler());
  REQUIRE(eventually([&] { return owns(first, all / 2) && owns(second, all / 2); }));
  first.close();
  REQUIRE(eventually([&] { return owns(second, all); }));
}

TEST_CASE("a handler that throws stops its pool and commits only what was finished") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 20);
  site.fill(kSecond, 20);
  Journal journal;
  ConsumerPool pool(site.options(), {{"orders", GENERATE(1, 2)}}, [&](const Record& record) {
    if (record.partition() == 0 && record.offset() == 7) throw std::domain_error("no such account");
    journal.note(record);
  });
  CHECK_THROWS_AS(pool.wait(), std::domain_error);
  CHECK_NOTHROW(pool.close());
  CHECK(site.committed(kFirst) == 7);
  CHECK(std::max<Offset>(site.committed(kSecond), 0) == std::ssize(journal.of(kSecond)));
}

TEST_CASE("a pool that its handler stops in the middle of a poll neither skips nor repeats") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 20);
  Journal journal;
  Gate constructed;
  ErrorCode waiting = ErrorCode::kNone;
  ConsumerPool pool(site.options(), {{"orders", 1}}, [&](const Record& record) {
    constructed.pass();
    journal.note(record);
    if (record.offset() == 4) waiting = code_from([&] { pool.close(); });
  });
  constructed.open();
  pool.wait();
  CHECK(waiting == ErrorCode::kIllegalState);
  CHECK(site.committed(kFirst) == 5);

  const ConsumerPool next(site.options(), {{"orders", 1}}, journal.handler());
  REQUIRE(journal.reaches(20));
  CHECK(journal.of(kFirst) == offsets_from(0, 20));
}

TEST_CASE("the consumers of a static pool have instance ids of their own") {
  Site site;
  site.create("orders", 2);
  ConsumerOptions options = site.options();
  options.group_instance_id = "host-a";
  ConsumerPool pool(options, {{"orders", 2}}, [](const Record&) {});
  REQUIRE(eventually([&] { return pool.assignment().size() == 2 && site.group().members.size() == 2; }));
  std::set<std::string> ids;
  for (const auto& member : site.group().members) ids.insert(member.instance_id.value_or(""));
  CHECK(ids == std::set<std::string>{"000/orders/host-a", "001/orders/host-a"});
  pool.close();
}

TEST_CASE("a pool refuses options that cannot work") {
  const Site site;
  ConsumerOptions options = site.options();
  const auto refusal = [&](const std::map<std::string, int>& threads) -> std::string {
    return error_from([&] { ConsumerPool(options, threads, [](const Record&) {}); }).what();
  };
  CHECK(contains(refusal({}), "at least one topic"));
  CHECK(contains(refusal({{"orders", 0}}), "thread count of topic 'orders'"));
  CHECK(contains(refusal({{"orders", 1}, {"two words", 1}}), "two words"));
  options.enable_auto_commit = false;
  CHECK(contains(refusal({{"orders", 1}}), "enable.auto.commit=false"));
  options.group = "";
  CHECK(contains(refusal({{"orders", 1}}), "group.id"));
}

}  // namespace
}  // namespace baton::test::consuming
