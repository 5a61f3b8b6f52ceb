// What a consumer's settings do, and what the clients' metrics show.
#include <atomic>
#include <future>
#include <stdexcept>
#include <tuple>

#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

// No periodic commit comes in time to help these tests.
ConsumerOptions from_latest(const Site& site) {
  ConsumerOptions options = site.options();
  options.auto_offset_reset = OffsetReset::kLatest;
  options.auto_commit_interval = 2 * kPatience;
  return options;
}

TEST_CASE("under latest a partition that was added later is read from its start") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions options = from_latest(site);
  options.enable_auto_commit = GENERATE(true, false);
  Reader reader(options);
  reader.subscribe({"orders"});
  poll_until({&reader}, [&] { return reader.owned() == 1; });
  REQUIRE(reader.consumer->position(kFirst) == 10);
  const bool restarts = GENERATE(false, true);
  if (restarts) reader.consumer = std::make_unique<Consumer>(options);

  site.admin.create_partitions("orders", 2);
  site.fill(kSecond, 100);
  if (restarts) reader.subscribe({"orders"});
  reader.read(100);
  CHECK(reader.offsets[kSecond] == offsets_from(0, 100));
  CHECK(reader.offsets[kFirst].empty());
}

TEST_CASE("under latest the starting point is committed at once so that a failure skips nothing") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  const auto start_and_fail = [&] {
    Reader doomed(from_latest(site));
    doomed.subscribe({"orders"});
    poll_until({&doomed}, [&] { return doomed.owned() == 1; });
    CHECK(eventually([&] { return site.committed(kFirst) == 10; }));
    site.fill(kFirst, 5);
    throw std::runtime_error("the application failed");
  };
  CHECK_THROWS_AS(start_and_fail(), std::runtime_error);

  Reader successor(from_latest(site));
  successor.subscribe({"orders"});
  successor.read(5);
  CHECK(successor.offsets[kFirst] == offsets_from(10, 15));
}

TEST_CASE("under latest a partition that moves before it delivered anything skips nothing") {
  Site site;
  site.create("orders", 2);
  Reader first(from_latest(site));
  first.subscribe({"orders"}, {.on_partitions_assigned = [&](const Partitions& added) {
                    first.consumer->pause(added);
                    for (const TopicPartition& where : added) first.consumer->position(where);
                  }});
  poll_until({&first}, [&] { return first.owned() == 2; });
  site.fill(kFirst, 5);
  site.fill(kSecond, 5);

  Reader second(from_latest(site));
  second.subscribe({"orders"});
  poll_until({&first, &second}, [&] { return second.records.size() == 5; });
  CHECK(second.offsets.begin()->second == offsets_from(0, 5));
}

TEST_CASE("without automatic commits only what the application commits is stored") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 5);
  ConsumerOptions options = from_latest(site);
  options.enable_auto_commit = false;
  options.auto_commit_interval = 1ms;
  Reader reader(options);
  reader.subscribe({"orders"});
  poll_until({&reader}, [&] { return reader.owned() == 2; });
  CHECK(reader.consumer->position(kFirst) == 5);
  reader.consumer->commit_async({{kSecond, {0, "note"}}});
  reader.consumer->close();
  CHECK(site.committed(kFirst) == kNoOffset);
  CHECK(site.admin.list_consumer_group_offsets("billing").at(kSecond).metadata == "note");
}

TEST_CASE("neither a long poll nor pausing everything costs the membership") {
  Site site;
  site.create("orders", 1);
  ConsumerOptions options = site.options();
  options.max_poll_interval = 2s;
  site.fill(kFirst, 3);
  Reader reader(options);
  const auto pause = [&](const Partitions& added) { reader.consumer->pause(added); };
  reader.subscribe({"orders"}, {.on_partitions_assigned = pause});
  poll_until({&reader}, [&] { return reader.owned() == 1; });
  reader.poll(2500ms);
  CHECK(reader.records.empty());

  reader.consumer->resume({kFirst});
  reader.read(3);
  CHECK(reader.lost.empty());
  CHECK(reader.rebalances == 1);
}

TEST_CASE("a member whose session ran out is told which timeout to raise") {
  Site site;
  site.create("orders", 1);
  sdk::CapturedLog log;
  std::atomic<bool> froze = false;
  ConsumerOptions options = site.options();
  options.session_timeout = 1s;
  // Holding up the I/O thread stops the heartbeats, as a pause of the process would.
  options.log = [&, note = log.hook()](LogLevel level, std::string_view message) {
    note(level, message);
    if (!message.contains("joined g") || froze.exchange(true)) return;
    std::ignore = eventually([&] { return site.broker.log().contains("sent no heartbeat"); });
  };
  Consumer consumer(options);
  consumer.subscribe({"orders"});
  REQUIRE(eventually([&] {
    consumer.poll(5ms);
    return consumer.metrics().rebalances_total >= 2;
  }));
  CHECK(log.has("session.timeout.ms (1000) ran out: raise it"));
}

TEST_CASE("a fetch waits for its minimum of bytes or for its longest wait") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 1);
  ConsumerOptions options = site.options("");
  options.fetch_min_bytes = 10'000;
  options.fetch_max_wait = 50ms;
  Reader hurried(options);
  hurried.consumer->assign({kFirst});
  hurried.read(1);

  options.fetch_max_wait = 2 * kPatience;
  Reader patient(options);
  patient.consumer->assign({kFirst});
  patient.consumer->position(kFirst);
  patient.poll(200ms);
  CHECK(patient.records.empty());
  site.fill(kFirst, 1, std::string(10'000, 'x'));
  patient.read(2);
}

TEST_CASE("records are prefetched without a poll and only up to the byte limits") {
  Site site;
  site.create("orders", 1);
  for (int batch = 0; batch < 30; ++batch) site.fill(kFirst, 1, std::string(1000, 'x'));
  ConsumerOptions options = site.options("");
  options.fetch_max_bytes = 4000;
  options.max_partition_fetch_bytes = 2500;
  Consumer consumer(options);
  consumer.assign({kFirst});
  REQUIRE(eventually([&] { return consumer.metrics().bytes_fetched_total >= 4000; }));
  site.broker.kill();
  CHECK(consumer.poll(0ms).size() == 4);
}

TEST_CASE("a consumer describes its subscription and a topic's partitions") {
  Site site;
  site.create("orders", 3);
  Consumer consumer(site.options());
  consumer.subscribe({"refunds", "orders", "refunds"});
  CHECK(consumer.subscription() == std::vector<std::string>{"orders", "refunds"});
  CHECK(consumer.partitions_for("orders").size() == 3);
  consumer.subscribe({});
  CHECK(consumer.subscription().empty());
  CHECK(code_from([&] { consumer.poll(0ms); }) == ErrorCode::kIllegalState);
}

TEST_CASE("a consumer's metrics count what it did and can be read during a poll") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 10);
  ConsumerOptions options = site.options();
  options.enable_auto_commit = false;
  options.max_poll_records = 1;
  Reader reader(options);
  Consumer& consumer = *reader.consumer;
  reader.subscribe({"orders"});
  reader.read(4);
  consumer.commit_sync();
  CHECK(code_from([&] { consumer.commit_sync({{{"other", 0}, {1}}}); }) == ErrorCode::kCommitFailed);
  consumer.pause({kFirst});

  const std::int64_t polls = consumer.metrics().polls_total;
  auto polled = std::async(std::launch::async, [&] { return code_from([&] { consumer.poll(kPatience); }); });
  CHECK(eventually([&] { return consumer.metrics().polls_total == polls + 1; }));
  const ConsumerMetrics metrics = consumer.metrics();
  consumer.wakeup();
  CHECK(polled.get() == ErrorCode::kWakeup);
  CHECK(metrics.records_consumed_total == 4);
  CHECK(metrics.commits_total == 1);
  CHECK(metrics.commit_failures_total == 1);
  CHECK(metrics.rebalances_total == 1);
  CHECK(metrics.assigned_partitions == 2);
  CHECK(metrics.records_lag == 6);
  CHECK(metrics.by_name().at("records_lag_max") == 6);

  site.admin.remove_members_from_consumer_group("billing", {{site.group().members.at(0).member_id}});
  poll_until({&reader}, [&] { return !reader.lost.empty(); });
  consumer.close();
  CHECK(consumer.metrics().partitions_lost_total == 2);
  CHECK(consumer.metrics().assigned_partitions == 0);
}

TEST_CASE("a producer's metrics count deliveries and failures and retries") {
  Site site;
  site.create("orders", 1, {{"max.message.bytes", "2000"}});
  site.fill(kFirst, 10, std::string(100, 'x'));
  CHECK(code_from([&] { site.fill(kFirst, 1, std::string(3000, 'x')); }) == ErrorCode::kMessageTooLarge);
  const ProducerMetrics metrics = site.producer.metrics();
  CHECK(metrics.records_delivered_total == 10);
  CHECK(metrics.records_failed_total == 1);
  CHECK(metrics.batches_sent_total >= 2);
  CHECK(metrics.bytes_sent_total > 4000);
  CHECK(metrics.buffered_bytes == 0);

  site.broker.kill();
  site.producer.send({.topic = "orders", .value = "late"});
  CHECK(
      eventually([&] { return site.producer.metrics().batch_retries_total > metrics.batch_retries_total; }));
  CHECK(site.producer.metrics().buffered_bytes > 0);
  site.broker.start();
  site.producer.close();
  CHECK(site.producer.metrics().by_name().at("records_delivered_total") == 11);
}

}  // namespace
}  // namespace baton::test::consuming
