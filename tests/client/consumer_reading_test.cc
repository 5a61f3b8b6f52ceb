#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>

#include "client/consumer/chunk.h"
#include "proto/batch_builder.h"
#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

std::string batch_at(Offset base, int count) {
  BatchBuilder builder;
  for (int index = 0; index < count; ++index) builder.append({.timestamp = 1, .value = "value"});
  std::string batch = std::move(builder).finish();
  stamp_position(batch, base, 4);
  return batch;
}

OffsetList offsets_of(std::span<const Record> records) {
  OffsetList offsets;
  for (const Record& record : records) offsets.push_back(record.offset());
  return offsets;
}

std::atomic<Consumer*> consumer_to_wake = nullptr;

TEST_CASE("consumer options take Kafka's names and refuse contradictions") {
  ConsumerOptions options;
  options.set("auto.offset.reset", "LATEST");
  options.set("partition.assignment.strategy", "Sticky, roundrobin");
  options.set("enable.auto.commit", "false");
  CHECK(options.auto_offset_reset == OffsetReset::kLatest);
  CHECK(options.assignors == std::vector<std::string>{"sticky", "roundrobin"});
  CHECK(options.enable_auto_commit == false);

  const auto refusal_of = [](std::string_view name, std::string_view value) -> std::string {
    const Error error = error_from([&] {
      ConsumerOptions bad;
      bad.set(name, value);
      const Consumer consumer(bad);
    });
    CHECK(error.code() == ErrorCode::kInvalidConfig);
    return error.what();
  };
  CHECK(contains(refusal_of("max.pol.records", "1"), "max.poll.records"));
  CHECK(contains(refusal_of("max.poll.records", "0"), "max.poll.records"));
  CHECK(contains(refusal_of("partition.assignment.strategy", "rnage"), "'range'"));
  CHECK(contains(refusal_of("enable.auto.commit", "true"), "group.id"));
  CHECK(contains(refusal_of("group.instance.id", "a"), "group.id"));
  CHECK(contains(refusal_of("fetch.min.bytes", "9000000"), "fetch.max.bytes"));
  CHECK(contains(refusal_of("session.timeout.ms", "1000"), "heartbeat.interval.ms"));
}

TEST_CASE("a consumer refuses calls that do not fit its state") {
  Site site;
  Consumer alone(site.options(""));
  CHECK(code_from([&] { alone.poll(0ms); }) == ErrorCode::kIllegalState);
  CHECK(code_from([&] { alone.subscribe({"orders"}); }) == ErrorCode::kInvalidGroupId);
  CHECK(code_from([&] { alone.commit_sync(); }) == ErrorCode::kInvalidGroupId);
  CHECK(code_from([&] { alone.assign({{"a/b", 0}}); }) == ErrorCode::kInvalidTopicException);
  CHECK(code_from([&] { alone.seek(kFirst, 1); }) == ErrorCode::kIllegalState);
  CHECK(code_from([&] { alone.end_offsets({kFirst}); }) == ErrorCode::kUnknownTopicOrPartition);
  CHECK(alone.partitions_for("orders").empty());
  alone.close();
  alone.close();
  CHECK(code_from([&] { alone.assignment(); }) == ErrorCode::kClosed);

  site.create("orders", 1);
  Consumer member(site.options());
  member.subscribe({"orders"});
  CHECK(code_from([&] { member.assign({kFirst}); }) == ErrorCode::kIllegalState);
  member.unsubscribe();
  member.assign({kFirst});
  CHECK(code_from([&] { member.subscribe({"orders"}); }) == ErrorCode::kIllegalState);
  CHECK(code_from([&] { member.seek(kFirst, -1); }) == ErrorCode::kInvalidArgument);
  CHECK(code_from([&] { member.commit_sync({{kFirst, {-5}}}); }) == ErrorCode::kInvalidArgument);
  CHECK(code_from([&] { member.commit_sync({{kFirst, {1, "\xff"}}}); }) == ErrorCode::kInvalidArgument);
}

TEST_CASE("null and empty stay distinct and copied records outlive their consumer under every codec") {
  Site site;
  site.create("orders", 1);
  for (const char* codec : {"none", "gzip", "snappy", "lz4", "zstd"}) {
    ProducerOptions options{.brokers = {site.broker.address()}};
    options.set("compression.type", codec);
    Producer producer(options);
    producer.send(
        {.topic = "orders", .value = "", .headers = {{"h", ""}, {"h", std::nullopt}}, .timestamp = 7});
    producer.send({.topic = "orders", .key = ""});
    producer.send({.topic = "orders", .key = "k", .value = std::string(1000, 'x')});
  }
  Reader reader(site.options(""));
  reader.consumer->assign({kFirst});
  reader.read(15);
  reader.consumer.reset();

  for (std::size_t first = 0; first < 15; first += 3) {
    const Record* record = &reader.records[first];
    CHECK(record[0].topic_partition() == kFirst);
    CHECK(record[0].timestamp() == 7);
    CHECK((!record[0].has_key() && record[0].has_value() && record[0].value().empty()));
    CHECK(record[0].headers() == std::vector<RecordHeader>{{"h", ""}, {"h", std::nullopt}});
    CHECK(record[0].last_header("h") == RecordHeader{"h", std::nullopt});
    CHECK((record[1].has_key() && record[1].key().empty() && !record[1].has_value()));
    CHECK(record[1].headers().empty());
    CHECK(record[2].key() == "k");
    CHECK(record[2].value() == std::string(1000, 'x'));
  }
}

TEST_CASE("a poll's records can be walked by topic and by partition") {
  client::RecordsBuilder builder;
  const auto add = [&](const TopicPartition& where, Offset base) {
    client::Position position{base};
    client::EpochStarts entered;
    ok(client::Chunk(where, batch_at(base, 2), base + 2, true).read(builder, 100, position, entered));
  };
  add(kSecond, 0);
  add({"audit", 0}, 20);
  add(kFirst, 10);
  add(kSecond, 2);
  const Records records = std::move(builder).finish(nullptr);
  CHECK(records.partitions() == Partitions{{"audit", 0}, kFirst, kSecond});
  CHECK(offsets_of(records.records(kSecond)) == OffsetList{0, 1, 2, 3});
  CHECK(offsets_of(records.records("orders")) == OffsetList{10, 11, 0, 1, 2, 3});
  CHECK(records.records("other").empty());
}

TEST_CASE("the position passes over markers and gaps and stops before damage") {
  std::string marker = batch_at(3, 1);
  store_big_endian(&marker[batch_layout::kAttributes], batch_layout::kControlBit);
  seal_batch(marker);
  std::string batches = batch_at(0, 3) + marker;
  client::RecordsBuilder builder;
  client::Position position{1};
  client::EpochStarts entered;

  SECTION("a gap at the end") {
    ok(client::Chunk(kFirst, batches, 9, true).read(builder, 100, position, entered));
    CHECK(position.offset == 9);
  }
  SECTION("a flipped bit or a missing byte") {
    batches += batch_at(4, 2);
    if (GENERATE(true, false)) {
      batches.back() ^= 1;
    } else {
      batches.pop_back();
    }
    CHECK(code_of(client::Chunk(kFirst, batches, 6, true).read(builder, 100, position, entered)) ==
          ErrorCode::kCorruptMessage);
    CHECK(position.offset == 4);
  }
  CHECK(offsets_of(std::move(builder).finish(nullptr)) == OffsetList{1, 2});
}

TEST_CASE("a seek discards what was prefetched and any pending reset") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 100);
  ConsumerOptions options = site.options();
  options.max_poll_records = 10;
  Reader reader(options);
  Consumer& consumer = *reader.consumer;
  consumer.assign({kFirst});
  reader.read(1);
  consumer.commit_sync();
  CHECK(site.committed(kFirst) == std::ssize(reader.records));

  for (Offset target = 5; target < 100; target += 7) {
    if (target % 2 == 0) consumer.seek_to_end();
    consumer.seek(kFirst, target);
    CHECK(consumer.position(kFirst) == target);
    reader.records.clear();
    reader.read(1);
    CHECK(reader.records.front().offset() == target);
    CHECK(reader.records.size() <= 10);
  }
  consumer.seek_to_end();
  CHECK(consumer.position(kFirst) == 100);
  consumer.seek_to_beginning({kFirst});
  CHECK(consumer.position(kFirst) == 0);
  CHECK(consumer.current_lag(kFirst) == 100);
}

TEST_CASE("a consumer finds offsets by time and at both ends") {
  Site site;
  site.create("orders", 2, {{"retention.ms", "-1"}});
  for (const TimestampMs time : {100, 200, 300, 400}) {
    site.producer.send({.topic = "orders", .value = "v", .partition = 0, .timestamp = time}).get();
  }
  site.admin.delete_records({{kFirst, 1}});
  Consumer consumer(site.options(""));
  using Ends = std::map<TopicPartition, Offset>;
  CHECK(consumer.partitions_for("orders").size() == 2);
  CHECK(consumer.beginning_offsets({kFirst, kSecond}) == Ends{{kFirst, 1}, {kSecond, 0}});
  CHECK(consumer.end_offsets({kFirst, kSecond}) == Ends{{kFirst, 4}, {kSecond, 0}});
  CHECK(consumer.end_offsets({}).empty());
  const auto found = consumer.offsets_for_times({{kFirst, 250}, {kSecond, 250}});
  REQUIRE(found.size() == 1);
  CHECK(found.at(kFirst).offset == 2);
  CHECK(found.at(kFirst).timestamp == 300);
}

TEST_CASE("auto offset reset applies to a missing offset and to one out of range") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  site.admin.delete_records({{kFirst, 4}});
  ConsumerOptions options = site.options("");
  options.auto_offset_reset = GENERATE(OffsetReset::kEarliest, OffsetReset::kLatest, OffsetReset::kNone);
  Reader reader(options);
  Consumer& consumer = *reader.consumer;
  consumer.assign({kFirst});

  if (options.auto_offset_reset == OffsetReset::kNone) {
    CHECK(reader.poll_to_error().code() == ErrorCode::kNoOffset);
    CHECK(code_from([&] { consumer.position(kFirst); }) == ErrorCode::kNoOffset);
    consumer.seek(kFirst, 2);
    CHECK(reader.poll_to_error().code() == ErrorCode::kOffsetOutOfRange);
    CHECK(reader.poll_to_error().code() == ErrorCode::kOffsetOutOfRange);
    consumer.seek(kFirst, 8);
    reader.read(2);
    CHECK(reader.offsets[kFirst] == OffsetList{8, 9});
    return;
  }
  const Offset start = options.auto_offset_reset == OffsetReset::kEarliest ? 4 : 10;
  CHECK(consumer.position(kFirst) == start);
  CHECK(reader.warnings() == 0);
  consumer.seek(kFirst, 2);
  poll_until({&reader}, [&] { return consumer.position(kFirst) == 10; });
  site.fill(kFirst, 1);
  reader.read(11 - start);
  CHECK(reader.offsets[kFirst] == offsets_from(start, 11));
  CHECK(reader.warnings("out of range") == 1);
}

TEST_CASE("a paused partition is silent and does not hold up others and resumes without a gap") {
  Site site;
  site.create("orders", 2);
  for (int batch = 0; batch < 20; ++batch) site.fill(kFirst, 10, std::string(100, 'x'));
  ConsumerOptions options = site.options("");
  options.max_poll_records = 3;
  options.fetch_max_bytes = 3000;
  options.max_partition_fetch_bytes = 1;
  Reader reader(options);
  reader.consumer->assign({kFirst, kSecond});
  reader.read(1);
  reader.consumer->pause({kFirst});
  CHECK(reader.consumer->paused() == Partitions{kFirst});
  const std::size_t before_pause = reader.records.size();

  site.fill(kSecond, 200, std::string(100, 'x'));
  reader.read(before_pause + 200);
  CHECK(reader.offsets[kFirst].size() == before_pause);
  reader.consumer->resume({kFirst});
  reader.read(400);
  CHECK(reader.offsets[kFirst] == offsets_from(0, 200));
}

TEST_CASE("a batch above the fetch limits arrives whole beside a busy partition") {
  Site site;
  site.create("orders", 2, {{"max.message.bytes", "3000000"}});
  site.fill(kFirst, 20'000, std::string(1000, 'x'));
  site.fill(kSecond, 1, std::string(2'000'000, 'y'));
  ConsumerOptions options = site.options("");
  options.fetch_max_bytes = 1 << 20;
  Reader reader(options);
  reader.consumer->assign({kFirst, kSecond});
  reader.read(20'001);

  const auto large = std::ranges::find(reader.records, 1, &Record::partition);
  CHECK(large->value() == std::string(2'000'000, 'y'));
  CHECK(large - reader.records.begin() < 10'000);
  CHECK(reader.offsets[kFirst] == offsets_from(0, 20'000));
}

TEST_CASE("a consumer inside a gap left by compaction goes on to the next record and reaches no lag") {
  Site site(Settings{{"log.retention.check.interval.ms", "50"}});
  site.create("orders", 1,
              {{"cleanup.policy", "compact"}, {"segment.ms", "1"}, {"min.cleanable.dirty.ratio", "0"}});
  const auto send = [&](const std::string& key) {
    return site.producer.send({.topic = "orders", .key = key, .value = "v"}).get().offset;
  };
  send("kept");
  for (int count = 0; count < 20; ++count) send("replaced");
  Reader reader(site.options(""));
  reader.consumer->assign({kFirst});
  Offset end = 0;
  REQUIRE(eventually([&] {
    end = send("later") + 1;
    reader.consumer->seek(kFirst, 5);
    reader.records.clear();
    reader.read(1);
    return reader.records.front().offset() == 20;
  }));
  poll_until({&reader}, [&] { return reader.consumer->position(kFirst) == end; });
  CHECK(reader.consumer->current_lag(kFirst) == 0);
  CHECK(reader.warnings() == 0);
}

TEST_CASE("a consumer goes back to where a new leader's log diverges") {
  namespace fs = std::filesystem;
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  const TempDir shorter_log;
  site.broker.process().signal(SIGSTOP);
  fs::copy(site.broker.data_dir(), shorter_log.path(), fs::copy_options::recursive);
  site.broker.process().signal(SIGCONT);
  site.fill(kFirst, 10, "lost");

  ConsumerOptions options = site.options("");
  options.auto_offset_reset = GENERATE(OffsetReset::kEarliest, OffsetReset::kNone);
  Reader reader(options);
  reader.consumer->assign({kFirst});
  reader.consumer->seek(kFirst, 0);
  reader.read(20);
  reader.consumer->pause({kFirst});
  site.broker.kill();
  fs::remove_all(site.broker.data_dir());
  fs::copy(shorter_log.path(), site.broker.data_dir(), fs::copy_options::recursive);
  site.broker.start();
  site.producer = Producer({.brokers = {site.broker.address()}});
  site.fill(kFirst, 15, "new");

  reader.offsets.clear();
  reader.consumer->resume({kFirst});
  if (options.auto_offset_reset == OffsetReset::kNone) {
    const Error error = reader.poll_to_error();
    CHECK(error.code() == ErrorCode::kOffsetOutOfRange);
    CHECK(contains(error.what(), "offsets 10 to 19"));
  } else {
    reader.read(35);
    CHECK(reader.offsets[kFirst] == offsets_from(10, 25));
    CHECK(reader.warnings("offsets 10 to 19") == 1);
  }
}

TEST_CASE("a signal handler can wake a poll and no other call may overlap it") {
  Site site;
  site.create("orders", 1);
  Consumer consumer(site.options(""));
  consumer.assign({kFirst});
  consumer.wakeup();
  CHECK(code_from([&] { consumer.poll(kPatience); }) == ErrorCode::kWakeup);
  CHECK(consumer.poll(0ms).empty());

  auto polled = std::async(std::launch::async, [&] {
    ErrorCode code = ErrorCode::kConcurrentUse;
    while (code == ErrorCode::kConcurrentUse) code = code_from([&] { consumer.poll(Millis::max()); });
    return code;
  });
  CHECK(eventually([&] { return code_from([&] { consumer.assignment(); }) == ErrorCode::kConcurrentUse; }));
  consumer_to_wake = &consumer;
  const auto earlier_handler = std::signal(SIGUSR1, [](int) { consumer_to_wake.load()->wakeup(); });
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, earlier_handler);
  CHECK(polled.get() == ErrorCode::kWakeup);
}

TEST_CASE("a consumer gives up on a silent fetch and goes on once the broker answers") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 5);
  ConsumerOptions options = site.options("");
  options.request_timeout = 1s;
  Reader reader(options);
  reader.consumer->assign({kFirst});
  reader.read(5);
  site.broker.process().signal(SIGSTOP);
  poll_until({&reader}, [&] { return reader.warnings(site.broker.address()) > 0; });
  site.broker.process().signal(SIGCONT);

  // Moving a consumer disturbs nothing that is under way.
  reader.consumer = std::make_unique<Consumer>(std::move(*reader.consumer));
  site.fill(kFirst, 5);
  reader.read(10);
  CHECK(reader.offsets[kFirst] == offsets_from(0, 10));
}

}  // namespace
}  // namespace baton::test::consuming
