#include <filesystem>
#include <stdexcept>

#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

ConsumerOptions committing_by_hand(const Site& site) {
  ConsumerOptions options = site.options();
  options.enable_auto_commit = false;
  return options;
}

TEST_CASE("automatic commits cover only the records of earlier polls") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 30);
  ConsumerOptions options = site.options();
  options.max_poll_records = 1;
  options.auto_commit_interval = 1ms;
  Reader reader(options);
  reader.subscribe({"orders"});
  for (Offset returned = 2; returned <= 5; ++returned) {
    reader.read(returned);
    REQUIRE(eventually([&] { return site.committed(kFirst) == returned - 1; }));
  }
  reader.consumer->close();
  CHECK(site.committed(kFirst) == 5);
  CHECK(site.group().members.empty());

  Reader successor(site.options());
  successor.subscribe({"orders"});
  successor.read(25);
  CHECK(successor.offsets[kFirst] == offsets_from(5, 30));
  successor.consumer.reset();
  CHECK(site.committed(kFirst) == 30);
}

TEST_CASE("a consumer destroyed by an exception leaves and commits nothing new") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  site.admin.alter_consumer_group_offsets("billing", {{kFirst, {3}}});
  const auto fail_while_billing = [&] {
    Reader reader(site.options());
    reader.subscribe({"orders"});
    reader.read(1);
    throw std::runtime_error("no bill");
  };
  CHECK_THROWS_WITH(fail_while_billing(), "no bill");
  CHECK(site.committed(kFirst) == 3);
  CHECK(site.group().members.empty());
}

TEST_CASE("explicit commits are per partition and keep their metadata") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 5);
  ConsumerOptions options = site.options();
  options.enable_auto_commit = GENERATE(true, false);
  Reader reader(options);
  Consumer& consumer = *reader.consumer;
  reader.subscribe({"orders"});
  reader.read(5);
  consumer.commit_sync({{kFirst, {5, "note"}}});
  CHECK(consumer.committed({kFirst}) == Offsets{{kFirst, {5, "note"}}});
  if (options.enable_auto_commit == false) CHECK(consumer.committed({kSecond}).empty());

  const Offsets oversized{{kSecond, {0, std::string(5000, 'x')}}};
  CHECK(code_from([&] { consumer.commit_sync(oversized); }) == ErrorCode::kOffsetMetadataTooLarge);
  CHECK(code_from([&] { consumer.commit_sync({{{"other", 0}, {1}}}); }) == ErrorCode::kCommitFailed);
  consumer.close();
  CHECK(site.admin.list_consumer_group_offsets("billing").at(kFirst).metadata == "note");
}

TEST_CASE("a consumer outside the group cannot commit while the group has members") {
  Site site;
  site.create("orders", 1);
  Reader outsider(committing_by_hand(site));
  outsider.consumer->assign({kFirst});
  outsider.consumer->commit_sync({{kFirst, {0}}});

  Reader member(site.options());
  member.subscribe({"orders"});
  poll_until({&member}, [&] { return member.owned() == 1; });
  CHECK(code_from([&] { outsider.consumer->commit_sync({{kFirst, {9}}}); }) == ErrorCode::kCommitFailed);
  CHECK(site.committed(kFirst) == 0);
}

TEST_CASE("asynchronous commits take effect in order across a broker restart") {
  Site site;
  site.create("orders", 1);
  OffsetList confirmed;
  Reader reader(committing_by_hand(site));
  reader.subscribe({"orders"});
  poll_until({&reader}, [&] { return reader.owned() == 1; });

  for (Offset offset = 0; offset < 300; ++offset) {
    if (offset == 100) site.broker.kill();
    if (offset == 200) site.broker.start();
    reader.consumer->commit_async({{kFirst, {offset}}}, [&](const Offsets& offsets, const Error* error) {
      confirmed.push_back(error == nullptr ? offsets.at(kFirst).offset : kNoOffset);
    });
  }
  reader.consumer->commit_sync({{kFirst, {7}}});
  CHECK(confirmed == offsets_from(0, 300));
  CHECK(site.committed(kFirst) == 7);
}

TEST_CASE("a listener can commit on revocation and seek on assignment") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 10);
  site.fill(kSecond, 10);
  ConsumerOptions options = committing_by_hand(site);
  options.assignors = {GENERATE("cooperative-sticky", "range")};
  Reader first(options);
  const auto commit_six = [&](const Partitions& partitions) {
    for (const TopicPartition& where : partitions) first.consumer->commit_sync({{where, {6}}});
    CHECK(code_from([&] { first.consumer->poll(0ms); }) == ErrorCode::kIllegalState);
  };
  const auto skip_three = [&](const Partitions& partitions) {
    const Offsets commits = first.consumer->committed(partitions);
    for (const TopicPartition& where : partitions) {
      if (!commits.contains(where)) first.consumer->seek(where, 3);
    }
  };
  first.subscribe({"orders"}, {.on_partitions_revoked = commit_six, .on_partitions_assigned = skip_three});
  first.read(14);
  CHECK(first.offsets[kFirst] == offsets_from(3, 10));

  Reader second(options);
  second.subscribe({"orders"});
  poll_until({&first, &second}, [&] { return second.records.size() >= 4; });
  CHECK(second.offsets.begin()->second == offsets_from(6, 10));
  first.consumer->close();
}

TEST_CASE("a revocation whose listener throws commits nothing and still happens") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions options = site.options();
  options.auto_commit_interval = 2 * kPatience;
  Reader reader(options);
  reader.subscribe({"orders"},
                   {.on_partitions_revoked = [](auto&) { throw std::runtime_error("no flush"); }});
  reader.read(10);
  CHECK_THROWS_WITH(reader.consumer->close(), "no flush");
  CHECK(site.committed(kFirst) == kNoOffset);
  CHECK(site.group().members.empty());
}

TEST_CASE("a member that stops polling loses its partitions and its late commit changes nothing") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions impatient = site.options();
  impatient.max_poll_interval = 1s;
  Reader stalled(impatient);
  stalled.subscribe({"orders"});
  stalled.read(10);
  REQUIRE(eventually([&] { return site.group().members.empty(); }));

  site.fill(kFirst, 40);
  Reader successor(site.options());
  successor.subscribe({"orders"});
  poll_until({&successor},
             [&] { return !successor.records.empty() && successor.records.back().offset() == 49; });
  successor.consumer->close();

  const Error late = error_from([&] { stalled.consumer->commit_sync(); });
  CHECK(late.code() == ErrorCode::kCommitFailed);
  CHECK(contains(late.what(), "max.poll.interval.ms"));
  poll_until({&stalled}, [&] { return stalled.rebalances == 2; });
  CHECK(stalled.lost == Partitions{kFirst});
  CHECK(stalled.revoked.empty());
  CHECK(stalled.consumer->position(kFirst) == 50);
  stalled.consumer->close();
  CHECK(stalled.records.size() == 10);
  CHECK(site.committed(kFirst) == 50);
}

TEST_CASE("the broker fences the commit of an evicted member that does not know yet") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions unaware = committing_by_hand(site);
  unaware.heartbeat_interval = kPatience;
  Reader evicted(unaware);
  evicted.subscribe({"orders"});
  evicted.read(10);
  site.admin.remove_members_from_consumer_group("billing", {{site.group().members.at(0).member_id}});
  site.fill(kFirst, 40);
  site.admin.alter_consumer_group_offsets("billing", {{kFirst, {50}}});

  CHECK(code_from([&] { evicted.consumer->commit_sync({{kFirst, {10}}}); }) == ErrorCode::kCommitFailed);
  poll_until({&evicted}, [&] { return evicted.rebalances == 2; });
  CHECK(evicted.lost == Partitions{kFirst});
  evicted.consumer->position(kFirst);
  evicted.consumer->commit_sync();
  CHECK(site.committed(kFirst) == 50);
}

TEST_CASE("a consumer waits for a coordinator that is rebuilding its offsets instead of resetting") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 50);
  site.admin.alter_consumer_group_offsets("billing", {{kFirst, {42}}});
  site.broker.kill();
  REQUIRE(std::filesystem::remove_all(site.broker.data_dir() / "offsets") > 0);

  Reader reader(site.options());
  if (GENERATE(true, false)) {
    reader.subscribe({"orders"});
  } else {
    reader.consumer->assign({kFirst});
  }
  poll_until({&reader}, [&] { return reader.warnings(site.broker.address()) > 0; });
  site.broker.start();
  reader.read(8);
  CHECK(reader.offsets[kFirst] == offsets_from(42, 50));
}

TEST_CASE("a running consumer reads all of a topic that was deleted and made again") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 100);
  ConsumerOptions options = site.options();
  // Noticed either by the group's leader, or only by the id.
  options.metadata_max_age = GENERATE(1ms, 2 * kPatience);
  Reader reader(options);
  reader.subscribe({"orders"});
  reader.read(100);
  reader.consumer->commit_sync();

  site.admin.delete_topic("orders");
  site.create("orders", 1);
  site.producer = Producer({.brokers = {site.broker.address()}});
  site.fill(kFirst, 150);
  reader.offsets.clear();
  reader.read(250);
  CHECK(reader.offsets[kFirst] == offsets_from(0, 150));
  reader.consumer->close();
  CHECK(site.committed(kFirst) == 150);
}

TEST_CASE("calls end by their deadlines while the broker is down") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions options = site.options();
  options.auto_commit_interval = 2 * kPatience;
  Reader reader(options);
  reader.subscribe({"orders"});
  reader.read(10);
  site.broker.kill();

  reader.consumer->wakeup();
  CHECK(code_from([&] { reader.consumer->end_offsets({kFirst}); }) == ErrorCode::kWakeup);
  CHECK(code_from([&] { reader.consumer->close(100ms); }) == ErrorCode::kTimedOut);

  options.default_api_timeout = 100ms;
  Reader hurried(options);
  hurried.consumer->assign({kFirst});
  CHECK(code_from([&] { hurried.consumer->position(kFirst); }) == ErrorCode::kTimedOut);
  CHECK(code_from([&] { hurried.consumer->committed({kFirst}); }) == ErrorCode::kTimedOut);
  CHECK(code_from([&] { hurried.consumer->commit_sync({{kFirst, {1}}}); }) == ErrorCode::kTimedOut);
  CHECK(code_from([&] { hurried.consumer->close(100ms); }) == ErrorCode::kNone);
}

}  // namespace
}  // namespace baton::test::consuming
