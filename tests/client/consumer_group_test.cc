#include <algorithm>
#include <deque>
#include <filesystem>
#include <future>
#include <iterator>
#include <set>

#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

// The offsets that all of `readers` together got from one partition, sorted.
OffsetList read_by_all(std::initializer_list<Reader*> readers, const TopicPartition& where) {
  OffsetList all;
  for (Reader* reader : readers) std::ranges::copy(reader->offsets[where], std::back_inserter(all));
  std::ranges::sort(all);
  return all;
}

// Polls until every reader has taken on its partitions in a generation that gave out all `total` of them.
void settle(std::deque<Reader>& readers, std::size_t total) {
  REQUIRE(eventually([&] {
    std::size_t owned = 0;
    bool all_joined = true;
    for (Reader& reader : readers) {
      reader.poll(0ms);
      owned += reader.owned();
      all_joined = all_joined && reader.owned() == total / readers.size();
    }
    return all_joined && owned == total;
  }));
}

std::size_t thread_count() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}

TEST_CASE("members that come and go gracefully repeat and skip nothing") {
  Site site;
  site.create("orders", 4);
  ConsumerOptions options = site.options();
  options.assignors = {GENERATE("cooperative-sticky", "sticky", "range", "roundrobin")};
  options.auto_commit_interval = 2 * kPatience;
  options.max_poll_records = 3;
  Reader first(options);
  Reader second(options);
  Reader third(options);
  Offset end = 0;
  const auto under_load = [&](std::initializer_list<Reader*> readers,
                              const std::function<bool()>& condition) {
    poll_until(readers, [&] {
      for (PartitionIndex index = 0; index < 4; ++index) site.fill({"orders", index}, 2);
      end += 2;
      return condition();
    });
  };

  first.subscribe({"orders"});
  under_load({&first}, [&] { return !first.records.empty(); });
  second.subscribe({"orders"});
  under_load({&first, &second}, [&] { return !second.records.empty(); });
  third.subscribe({"orders"});
  under_load({&first, &second, &third}, [&] { return !third.records.empty(); });
  first.consumer->close();
  under_load({&second, &third}, [&] { return second.owned() == 2 && third.owned() == 2; });
  second.consumer->unsubscribe();
  third.read(4 * end - first.records.size() - second.records.size());

  for (PartitionIndex index = 0; index < 4; ++index) {
    CHECK(read_by_all({&first, &second, &third}, {"orders", index}) == offsets_from(0, end));
  }
  CHECK(first.warnings() + second.warnings() + third.warnings() == 0);
}

TEST_CASE("a third sticky member takes only two of six partitions") {
  Site site;
  const std::vector<std::string> topics{"a", "b", "c"};
  for (const std::string& topic : topics) site.create(topic, 2);
  ConsumerOptions options = site.options();
  const bool cooperative = GENERATE(true, false);
  if (!cooperative) options.assignors = {"sticky"};
  std::deque<Reader> readers;
  for (int count = 0; count < 2; ++count) readers.emplace_back(options).subscribe(topics);
  settle(readers, 6);
  std::vector<Partitions> before;
  for (Reader& reader : readers) {
    before.push_back(reader.consumer->assignment());
    reader.revoked.clear();
  }

  readers.emplace_back(options).subscribe(topics);
  settle(readers, 6);
  for (std::size_t index = 0; index < 2; ++index) {
    CHECK(std::ranges::includes(before[index], readers[index].consumer->assignment()));
    CHECK(readers[index].revoked.size() == (cooperative || !site.is_classic() ? 1 : 3));
  }
}

TEST_CASE("a pause lasts through a rebalance unless the partition is revoked") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 10);
  site.fill(kSecond, 10);
  ConsumerOptions options = site.options();
  options.max_poll_records = 1;
  Reader first(options);
  first.subscribe({"orders"});
  first.read(1);
  first.consumer->pause({kFirst, kSecond});

  Reader second(options);
  second.subscribe({"orders"});
  poll_until({&first, &second}, [&] { return second.owned() == 1; });
  CHECK(first.consumer->paused() == first.consumer->assignment());
  second.consumer->close();
  poll_until({&first}, [&] { return first.owned() == 2; });
  CHECK(first.consumer->paused().size() == 1);

  first.consumer->resume(first.consumer->paused());
  first.read(20 - second.records.size());
  CHECK(read_by_all({&first, &second}, kFirst) == offsets_from(0, 10));
  CHECK(read_by_all({&first, &second}, kSecond) == offsets_from(0, 10));
}

TEST_CASE("a cooperative group turns eager for a member that offers only range and repeats nothing") {
  Site site(GroupProtocol::kClassic);
  site.create("orders", 2);
  site.fill(kFirst, 200);
  site.fill(kSecond, 200);
  ConsumerOptions options = site.options();
  options.max_poll_records = 1;
  options.auto_commit_interval = 2 * kPatience;
  Reader first(options);
  first.subscribe({"orders"});
  first.read(5);

  options.assignors = {"range"};
  Reader second(options);
  second.subscribe({"orders"});
  poll_until({&first, &second}, [&] {
    return first.owned() == 1 && second.owned() == 1 && first.records.size() + second.records.size() >= 400;
  });
  CHECK(site.group().assignor == "range");
  CHECK(read_by_all({&first, &second}, kFirst) == offsets_from(0, 200));
  CHECK(read_by_all({&first, &second}, kSecond) == offsets_from(0, 200));
}

TEST_CASE("poll throws what the group refuses for good") {
  Site site;
  site.create("orders", 1);
  Reader member(site.options());
  member.subscribe({"orders"});
  poll_until({&member}, [&] { return member.owned() == 1; });

  ConsumerOptions options = site.options();
  options.assignors = {"roundrobin"};
  if (!site.is_classic()) options.group = std::string(2000, 'g');
  const ErrorCode refusal =
      site.is_classic() ? ErrorCode::kInconsistentGroupProtocol : ErrorCode::kInvalidGroupId;
  Reader misfit(options);
  misfit.subscribe({"orders"});
  CHECK(misfit.poll_to_error().code() == refusal);
  CHECK(misfit.poll_to_error().code() == refusal);

  options = site.options();
  options.session_timeout = 100ms;
  Reader hasty(options);
  hasty.subscribe({"orders"});
  CHECK(hasty.poll_to_error().code() == ErrorCode::kInvalidSessionTimeout);
}

TEST_CASE("a group waits for a missing topic and notices when it appears and grows") {
  Site site;
  Reader reader(site.options());
  reader.subscribe({"orders"});
  poll_until({&reader}, [&] { return reader.rebalances == 1 && reader.warnings() > 0; });
  CHECK(std::ranges::count(site.admin.list_topics(), "orders", &TopicListing::name) == 0);

  site.create("orders", 1);
  site.fill(kFirst, 1);
  reader.read(1);
  site.admin.create_partitions("orders", 3);
  poll_until({&reader}, [&] { return reader.owned() == 3; });
  CHECK(reader.revoked.empty());
  CHECK(reader.warnings() == 1);
  CHECK(reader.warnings("'orders' does not exist") == 1);
}

TEST_CASE("an assigned partition that does not exist yet is waited for") {
  Site site;
  Reader reader(site.options(""));
  reader.consumer->assign({kSecond});
  poll_until({&reader}, [&] { return reader.warnings("'orders' does not exist") == 1; });
  site.create("orders", 1);
  poll_until({&reader}, [&] { return reader.warnings("orders/1 does not exist") == 1; });
  site.admin.create_partitions("orders", 2);
  site.fill(kSecond, 1);
  reader.read(1);
  CHECK(reader.warnings() == 2);
}

TEST_CASE("a new subscription commits and revokes the topics that it drops") {
  Site site;
  site.create("orders", 1);
  site.create("audit", 1);
  site.fill(kFirst, 5);
  site.fill({"audit", 0}, 5);
  Reader reader(site.options());
  reader.subscribe({"orders"});
  reader.read(5);
  reader.subscribe({"audit"});
  site.fill(kFirst, 5);
  reader.read(10);
  CHECK(reader.consumer->subscription() == std::vector<std::string>{"audit"});
  CHECK(reader.revoked == Partitions{kFirst});
  CHECK(reader.offsets[kFirst].size() == 5);
  CHECK(site.committed(kFirst) == 5);
}

TEST_CASE("members survive a killed broker without a rebalance or an error or a repeat") {
  Site site;
  site.create("orders", 2);
  std::deque<Reader> readers;
  for (int count = 0; count < 2; ++count) readers.emplace_back(site.options()).subscribe({"orders"});
  settle(readers, 2);
  Reader& first = readers[0];
  Reader& second = readers[1];
  const std::int32_t generation = site.group().generation;

  for (std::size_t round = 1; round <= 3; ++round) {
    site.fill(kFirst, 1000);
    site.fill(kSecond, 1000);
    first.poll(0ms);
    if (round == 3) {
      site.broker.stop();
    } else {
      site.broker.kill();
    }
    second.poll(0ms);
    site.broker.start();
    poll_until({&first, &second},
               [&] { return first.records.size() + second.records.size() >= round * 2000; });
    for (Reader& reader : readers) reader.consumer->commit_sync();
  }
  CHECK(site.group().generation == generation);
  CHECK(first.lost.size() + second.lost.size() == 0);
  CHECK(read_by_all({&first, &second}, kFirst) == offsets_from(0, 3000));
  CHECK(read_by_all({&first, &second}, kSecond) == offsets_from(0, 3000));
}

TEST_CASE("a static member restarts without a rebalance and fences its earlier self") {
  Site site(GroupProtocol::kClassic);
  site.create("orders", 4);
  ConsumerOptions options = site.options();
  options.assignors = {GENERATE("cooperative-sticky", "range")};
  std::deque<Reader> readers;
  for (const char* instance : {"a", "b"}) {
    options.group_instance_id = instance;
    readers.emplace_back(options).subscribe({"orders"});
  }
  settle(readers, 4);
  const std::int32_t generation = site.group().generation;

  // One of the two leads.
  const std::size_t index = GENERATE(0, 1);
  options.group_instance_id = index == 0 ? "a" : "b";
  const Partitions share = readers[index].consumer->assignment();
  readers[index].consumer->close();
  Reader restarted(options);
  restarted.subscribe({"orders"});
  poll_until({&restarted}, [&] { return restarted.rebalances == 1; });
  CHECK(restarted.assigned == share);

  Reader usurper(options);
  usurper.subscribe({"orders"});
  poll_until({&usurper}, [&] { return usurper.rebalances == 1; });
  CHECK(usurper.assigned == share);
  CHECK(code_from([&] { restarted.consumer->commit_sync({{share[0], {1}}}); }) ==
        ErrorCode::kFencedInstanceId);
  CHECK(restarted.poll_to_error().code() == ErrorCode::kFencedInstanceId);
  CHECK(restarted.lost == share);
  restarted.consumer->close();
  CHECK(site.group().generation == generation);
  CHECK(site.group().members.size() == 2);
}

TEST_CASE(
    "under the incremental protocol a static member restarts without a move and a second one is refused") {
  Site site(GroupProtocol::kIncremental);
  site.create("orders", 4);
  site.fill(kFirst, 3);
  ConsumerOptions options = site.options();
  std::deque<Reader> readers;
  for (const char* instance : {"a", "b"}) {
    options.group_instance_id = instance;
    readers.emplace_back(options).subscribe({"orders"});
  }
  settle(readers, 4);
  const Partitions share = readers[1].consumer->assignment();
  const int rebalances = readers[0].rebalances;
  readers[1].consumer->close();
  Reader restarted(options);
  restarted.subscribe({"orders"});
  poll_until({&restarted, &readers[0]}, [&] { return restarted.rebalances == 1; });
  CHECK(restarted.assigned == share);

  Reader usurper(options);
  usurper.subscribe({"orders"});
  CHECK(usurper.poll_to_error().code() == ErrorCode::kUnreleasedInstanceId);
  CHECK_NOTHROW(restarted.consumer->commit_sync({{share[0], {0}}}));
  CHECK(readers[0].rebalances == rebalances);
}

TEST_CASE("fifty consumers that start together form one generation") {
  Site site(GroupProtocol::kClassic, Settings{{"group.initial.rebalance.delay.ms", "2000"}});
  site.create("orders", 50);
  std::deque<Reader> readers;
  for (int count = 0; count < 50; ++count) readers.emplace_back(site.options()).subscribe({"orders"});
  settle(readers, 50);

  for (PartitionIndex index = 0; index < 50; ++index) site.fill({"orders", index}, 1);
  for (Reader& reader : readers) reader.read(1);
  CHECK(site.group().generation == 1);
  CHECK(site.group().members.size() == 50);
  CHECK(std::ranges::count(readers, 1, &Reader::rebalances) == 50);
}

TEST_CASE("a thousand consumers in one process share a handful of threads") {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  constexpr int kCount = 100;  // Instrumented and unoptimised, a thousand take many minutes.
#else
  constexpr int kCount = 1000;
#endif
  Site site(Settings{{"group.initial.rebalance.delay.ms", "1000"}});
  site.create("orders", kCount);
  const std::size_t threads_before = thread_count();
  ConsumerOptions options = site.options();
  options.heartbeat_interval = 3s;
  options.metadata_max_age = 1s;
  options.fetch_max_wait = 10s;
  std::deque<Reader> readers;
  for (int count = 0; count < kCount; ++count) readers.emplace_back(options).subscribe({"orders"});
  settle(readers, kCount);

  for (PartitionIndex index = 0; index < kCount; ++index) {
    site.producer.send({.topic = "orders", .value = "v", .partition = index});
  }
  site.producer.flush();
  std::set<PartitionIndex> read;
  for (Reader& reader : readers) {
    reader.read(1);
    read.insert(reader.records[0].partition());
  }
  CHECK(read.size() == kCount);
  CHECK(thread_count() <= threads_before + 8);
  readers.clear();
  CHECK(site.group().members.empty());
  CHECK(site.committed({"orders", kCount - 1}) == 1);
}

TEST_CASE("commits succeed throughout the rebalances of a cooperative group") {
  Site site;
  site.create("orders", 2);
  ConsumerOptions options = site.options();
  options.enable_auto_commit = false;
  Reader steady(options);
  steady.subscribe({"orders"});
  poll_until({&steady}, [&] { return steady.owned() == 2; });

  auto visits = std::async(std::launch::async, [&] {
    for (int visit = 0; visit < 5; ++visit) {
      Consumer visitor(options);
      visitor.subscribe({"orders"});
      while (visitor.assignment().empty()) visitor.poll(5ms);
    }
  });
  Offset next = 0;
  TopicPartition kept;
  while (visits.wait_for(0ms) != std::future_status::ready) {
    steady.poll(0ms);
    kept = steady.consumer->assignment().at(0);
    steady.consumer->commit_sync({{kept, {++next}}});
  }
  visits.get();
  CHECK(site.committed(kept) == next);
  CHECK(steady.lost.empty());
}

TEST_CASE("a member cut off for longer than its session holds records back until the group confirms it") {
  constexpr Offset kCount = 50'000;
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, kCount);
  ConsumerOptions options = site.options();
  options.session_timeout = 2s;
  options.max_poll_records = 1;
  Reader reader(options);
  reader.subscribe({"orders"});
  reader.read(1);
  site.broker.kill();
  REQUIRE(eventually([&] { return reader.consumer->poll(0ms).empty(); }));
  const Offset held_at = reader.consumer->position(kFirst);
  CHECK(held_at < kCount);

  site.broker.start();
  reader.read(reader.records.size() + 1);
  CHECK(reader.records.back().offset() <= held_at);
}

}  // namespace
}  // namespace baton::test::consuming
