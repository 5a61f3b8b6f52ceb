// What the incremental protocol adds, and what classic groups gain with it.
#include <algorithm>
#include <deque>

#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

using enum GroupProtocol;

// Readers of "orders" that commit only when a partition leaves them, while records keep arriving.
class Fleet {
 public:
  static constexpr PartitionIndex kPartitions = 6;

  explicit Fleet(Site& site) : site_(site) { site.create("orders", kPartitions); }

  void start(GroupProtocol protocol, const std::string& assignor) {
    ConsumerOptions options = site_.options();
    options.group_protocol = protocol;
    options.assignors = {assignor};
    options.auto_commit_interval = 2 * kPatience;
    options.max_poll_records = 5;
    running_.push_back(&readers_.emplace_back(options));
    running_.back()->subscribe({"orders"});
    settle();
  }

  void stop_oldest() {
    running_.front()->consumer->close();
    running_.pop_front();
    settle();
  }

  void check_each_record_was_read_once() {
    REQUIRE(eventually([&] { return poll() >= static_cast<std::size_t>(end_ * kPartitions); }));
    for (PartitionIndex index = 0; index < kPartitions; ++index) {
      OffsetList all;
      for (Reader& reader : readers_)
        std::ranges::copy(reader.offsets[{"orders", index}], std::back_inserter(all));
      std::ranges::sort(all);
      CHECK(all == offsets_from(0, end_));
    }
    for (const Reader& reader : readers_) CHECK(reader.lost.size() + reader.warnings() == 0);
  }

 private:
  // Returns how many records all have read.
  std::size_t poll() {
    for (Reader* reader : running_) reader->poll(1ms);
    std::size_t total = 0;
    for (const Reader& reader : readers_) total += reader.records.size();
    return total;
  }

  void settle() {
    REQUIRE(eventually([&] {
      for (PartitionIndex index = 0; index < kPartitions; ++index)
        site_.producer.send({.topic = "orders", .value = "v", .partition = index});
      ++end_;
      poll();
      return std::ranges::all_of(
          running_, [&](Reader* reader) { return reader->owned() == kPartitions / running_.size(); });
    }));
  }

  Site& site_;
  std::deque<Reader> readers_;
  std::deque<Reader*> running_;
  Offset end_ = 0;
};

TEST_CASE("a live group changes its protocol and back by rolling restarts and repeats and skips nothing") {
  const std::string assignor = GENERATE("cooperative-sticky", "range");
  Site site(kIncremental);
  Fleet fleet(site);
  for (int count = 0; count < 3; ++count) fleet.start(kClassic, assignor);
  for (const GroupProtocol protocol : {kIncremental, kClassic}) {
    CHECK(site.group().protocol != protocol);
    for (int count = 0; count < 3; ++count) {
      fleet.stop_oldest();
      fleet.start(protocol, assignor);
    }
    CHECK(site.group().protocol == protocol);
  }
  fleet.check_each_record_was_read_once();
}

TEST_CASE("members hear of a rebalance without waiting for a heartbeat") {
  Site site;
  site.create("orders", 2);
  ConsumerOptions options = site.options();
  options.session_timeout = 4 * kPatience;
  options.heartbeat_interval = 2 * kPatience;
  Reader first(options);
  first.subscribe({"orders"});
  poll_until({&first}, [&] { return first.owned() == 2; });
  Reader second(options);
  second.subscribe({"orders"});
  poll_until({&first, &second}, [&] { return second.owned() == 1; });
  first.consumer->close();
  poll_until({&second}, [&] { return second.owned() == 2; });
  CHECK(site.group().protocol == site.protocol);
}

TEST_CASE("with manual commits a hand-off commits nothing that the application did not") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 10);
  site.fill(kSecond, 10);
  ConsumerOptions options = site.options();
  options.enable_auto_commit = false;
  Reader first(options);
  first.subscribe({"orders"});
  first.read(20);
  first.consumer->commit_async({{kFirst, {4, "note"}}, {kSecond, {4, "note"}}});
  Reader second(options);
  second.subscribe({"orders"});
  poll_until({&first, &second}, [&] { return second.records.size() >= 6; });
  first.consumer->close();
  second.read(12);
  for (const TopicPartition& where : {kFirst, kSecond}) {
    CHECK(second.offsets[where] == offsets_from(4, 10));
    CHECK(second.consumer->committed({where}).at(where) == OffsetAndMetadata{4, "note"});
  }
}

TEST_CASE("a member that is busy holds up only its own hand-off and is named") {
  Site site(kIncremental);
  site.create("orders", 6);
  Reader busy(site.options());
  Reader prompt(site.options());
  for (Reader* reader : {&busy, &prompt}) reader->subscribe({"orders"});
  poll_until({&busy, &prompt}, [&] { return busy.owned() == 3 && prompt.owned() == 3; });
  Reader newcomer(site.options());
  newcomer.subscribe({"orders"});
  poll_until({&prompt, &newcomer}, [&] { return newcomer.owned() == 1; });

  const ConsumerGroupDescription group = site.group();
  CHECK(group.state == GroupState::kReconciling);
  REQUIRE(std::ranges::count(group.members, true, &MemberDescription::holds_up_rebalance) == 1);
  const MemberDescription& culprit =
      *std::ranges::find(group.members, true, &MemberDescription::holds_up_rebalance);
  CHECK(culprit.assignment == busy.consumer->assignment());
  poll_until({&busy, &newcomer}, [&] { return newcomer.owned() == 2; });
  CHECK(newcomer.assigned.back() == culprit.releasing.at(0));
}

TEST_CASE("a member that never lets go is evicted and told which timeout to raise") {
  Site site(kIncremental);
  site.create("orders", 2);
  ConsumerOptions options = site.options();
  options.max_poll_interval = 2s;
  Reader stuck(options);
  Reader newcomer(site.options());
  const auto wait_for_eviction = [&](const Partitions& /*revoked*/) {
    if (stuck.revoked.size() == 1)
      poll_until({&newcomer}, [&] { return newcomer.owned() == 2 && stuck.warnings() > 0; });
  };
  stuck.subscribe({"orders"}, {.on_partitions_revoked = wait_for_eviction});
  poll_until({&stuck}, [&] { return stuck.owned() == 2; });
  newcomer.subscribe({"orders"});
  poll_until({&newcomer, &stuck}, [&] { return !stuck.lost.empty(); });
  CHECK(stuck.warnings("raise max.poll.interval.ms (2000)") == 1);
  stuck.consumer->close();
}

TEST_CASE("a newcomer that loses its share before it has had any is told so") {
  Site site(kIncremental);
  site.create("orders", 2);
  Reader busy(site.options());
  busy.subscribe({"orders"});
  poll_until({&busy}, [&] { return busy.owned() == 2; });
  Reader newcomer(site.options());
  newcomer.subscribe({"orders"});
  poll_until({&newcomer}, [&] { return site.group().state == GroupState::kReconciling; });
  CHECK(newcomer.rebalances == 0);
  site.admin.pause_consumer_group("billing");
  poll_until({&newcomer}, [&] { return newcomer.rebalances == 1; });
  CHECK(newcomer.owned() == 0);
}

TEST_CASE("closing with nothing left to commit does not fail while the broker is down") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  Reader reader(site.options());
  reader.subscribe({"orders"});
  reader.read(10);
  reader.consumer->commit_sync();
  site.broker.kill();
  CHECK_NOTHROW(reader.consumer->close(200ms));
}

TEST_CASE("a static member that has stalled gives its place up when it unsubscribes") {
  Site site;
  site.create("orders", 1);
  ConsumerOptions options = site.options();
  options.group_instance_id = "host-1";
  options.max_poll_interval = 1s;
  Reader reader(options);
  reader.subscribe({"orders"});
  poll_until({&reader}, [&] { return reader.owned() == 1; });
  REQUIRE(eventually([&] { return reader.warnings("max.poll.interval.ms") > 0; }));
  reader.consumer->unsubscribe();
  CHECK(site.group().members.empty());
}

TEST_CASE("a live group is paused and sought and resumed") {
  Site site(kIncremental);
  site.create("orders", 1);
  site.fill(kFirst, 10);
  Reader reader(site.options());
  reader.subscribe({"orders"});
  reader.read(10);
  site.admin.alter_consumer_group_offsets("billing", {{kFirst, {7}}});
  reader.offsets.clear();
  reader.read(13);
  CHECK(reader.offsets[kFirst] == offsets_from(7, 10));

  site.admin.pause_consumer_group("billing");
  poll_until({&reader}, [&] { return reader.owned() == 0 && site.committed(kFirst) == 10; });
  site.fill(kFirst, 5);
  Reader newcomer(site.options());
  newcomer.subscribe({"orders"});
  poll_until({&reader, &newcomer}, [&] { return newcomer.rebalances == 1; });
  CHECK(site.group().paused);
  CHECK(reader.owned() + newcomer.owned() == 0);
  newcomer.consumer->close();
  site.admin.resume_consumer_group("billing");
  reader.read(18);
  CHECK(reader.offsets[kFirst] == offsets_from(7, 15));
  CHECK(code_from([&] { site.admin.pause_consumer_group("nobody"); }) == ErrorCode::kGroupIdNotFound);
}

TEST_CASE("a live classic group refuses a pause and a seek") {
  Site site(kClassic);
  site.create("orders", 1);
  Reader reader(site.options());
  reader.subscribe({"orders"});
  poll_until({&reader}, [&] { return reader.owned() == 1; });
  CHECK(code_from([&] { site.admin.pause_consumer_group("billing"); }) ==
        ErrorCode::kInconsistentGroupProtocol);
  CHECK(code_from([&] { site.admin.alter_consumer_group_offsets("billing", {{kFirst, {0}}}); }) ==
        ErrorCode::kUnknownMemberId);
}

TEST_CASE("a group's history says who came and went and what moved and it survives a crash") {
  Site site;
  site.create("orders", 2);
  ConsumerOptions options = site.options();
  options.assignors = {"sticky"};
  options.client_id = "alice";
  Reader alice(options);
  alice.subscribe({"orders"});
  poll_until({&alice}, [&] { return alice.owned() == 2; });
  options.client_id = "bob";
  Reader bob(options);
  bob.subscribe({"orders"});
  poll_until({&alice, &bob}, [&] { return bob.owned() == 1; });
  const TopicPartition moved = bob.assigned.at(0);
  bob.consumer->close();
  poll_until({&alice}, [&] { return alice.owned() == 2; });
  site.broker.kill();
  site.broker.start();

  const std::vector<Rebalance> history = site.admin.consumer_group_history("billing");
  REQUIRE(history.size() == 3);
  CHECK_THAT(history[1].causes.at(0), Catch::Matchers::StartsWith("member 'bob-"));
  CHECK(contains(history[1].causes.at(0), "joined"));
  CHECK(contains(history[2].causes.at(0), "left: 'the consumer closed'"));
  for (const std::size_t index : {1, 2}) {
    const Rebalance& rebalance = history[index];
    CHECK(rebalance.protocol == site.protocol);
    CHECK(rebalance.cause_count == 1);
    CHECK(rebalance.member_count == (index == 1 ? 2 : 1));
    REQUIRE(rebalance.hand_offs.size() == 1);
    CHECK(rebalance.hand_offs[0].where == moved);
    CHECK(rebalance.hand_offs[0].from.starts_with(index == 1 ? "alice" : "bob"));
    CHECK(rebalance.hand_offs[0].to.starts_with(index == 1 ? "bob" : "alice"));
    CHECK(rebalance.hand_offs[0].waited <= rebalance.duration.value());
  }
}

TEST_CASE("the load assignor takes congested partitions from a member that cannot keep up") {
  Site site(Settings{{"group.load.interval.ms", "200"}});
  site.create("orders", 4);
  ConsumerOptions options = site.options();
  options.assignors = {"load"};
  options.auto_commit_interval = 20ms;
  Reader slow(options);
  Reader spare(options);
  for (Reader* reader : {&slow, &spare}) reader->subscribe({"orders"});
  poll_until({&slow, &spare}, [&] { return slow.owned() == 2 && spare.owned() == 2; });
  const Partitions hot = slow.consumer->assignment();
  slow.consumer->pause(hot);
  for (const TopicPartition& where : hot) slow.consumer->commit_sync({{where, {0}}});

  poll_until({&slow, &spare}, [&] {
    for (const TopicPartition& where : hot) site.fill(where, 10);
    return !spare.records.empty();
  });
  CHECK(slow.owned() == 1);
  CHECK(spare.records[0].offset() == 0);
  CHECK(site.group().assignor == "load");
  CHECK(contains(site.admin.consumer_group_history("billing").back().causes.at(0), "1 congested partition"));
}

TEST_CASE("the protocol and the remote assignor take Kafka's names and refuse contradictions") {
  ConsumerOptions options{.group = "billing"};
  options.set("group.protocol", "Consumer");
  options.set("group.remote.assignor", "LOAD");
  CHECK(options.group_protocol == kIncremental);
  CHECK(options.remote_assignor == "load");
  CHECK(contains(error_from([&] { options.set("group.remote.assignor", "lode"); }).what(),
                 "the nearest is 'load'"));

  const auto refusal = [&] {
    return std::string(error_from([&] { const Consumer consumer(options); }).what());
  };
  options.assignors = {"range"};
  CHECK(contains(refusal(), "group.remote.assignor and partition.assignment.strategy"));
  options.set("group.protocol", "classic");
  CHECK(contains(refusal(), "does not apply under group.protocol=classic"));
}

}  // namespace
}  // namespace baton::test::consuming
