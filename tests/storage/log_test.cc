// Appends, reads, look-ups and idempotence.
#include "storage/log/producer_table.h"
#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

std::string sequenced(ProducerId producer, std::int16_t epoch, std::int32_t sequence, std::size_t count = 1,
                      TimestampMs timestamp = kStartTime) {
  return batch_of(TestRecords(count, {.key = "k", .timestamp = timestamp}), {producer, epoch, sequence});
}

TEST_CASE("A segment holds the batches byte for byte with their offsets and epoch") {
  TestStore t;
  std::string expected;
  for (const Compression codec : {Compression::kNone, Compression::kGzip, Compression::kSnappy,
                                  Compression::kLz4, Compression::kZstd}) {
    std::string batch = batch_of({{.key = "a"}, {.key = "b", .value = std::nullopt}}, {}, codec);
    const Appended appended = ok(t.log().append(batch, 3));
    CHECK(appended.end_offset == appended.base_offset + 2);
    stamp_position(batch, appended.base_offset, 3);
    expected += batch;
  }
  CHECK(t.disk->contents(t.segment_path(0)) == expected);
  CHECK(ok(ok(t.log().read({.offset = 0})).take_bytes()) == expected);
  CHECK(t.log().size_bytes() == expected.size());
  CHECK(t.log().end_offset() == 10);
}

TEST_CASE("An append takes exactly one batch") {
  TestStore t;
  const std::string batch = batch_of({{.key = "a"}});
  CHECK(code_of(t.log().append(batch + batch, 0)) == ErrorCode::kInvalidRecord);
  CHECK(code_of(t.log().append(batch.substr(0, batch.size() - 1), 0)) == ErrorCode::kCorruptMessage);
  CHECK(t.log().end_offset() == 0);
}

TEST_CASE("A read outside the log fails and one at its end is empty") {
  TestStore t;
  CHECK(ok(t.log().read({.offset = 0})).next_offset == 0);
  t.append_many(3);
  CHECK(ok(t.log().read({.offset = 3})).size() == 0);
  CHECK(ok(t.log().read({.offset = 2, .limit = 1})).next_offset == 2);
  CHECK(code_of(t.log().read({.offset = 4})) == ErrorCode::kOffsetOutOfRange);
  CHECK(code_of(t.log().read({.offset = -1})) == ErrorCode::kOffsetOutOfRange);
}

TEST_CASE("Random reads return exactly the whole batches that fit their limits") {
  struct Stored {
    Offset end = 0;
    std::string bytes;
  };
  std::mt19937 random(1);
  TestStore t;
  std::vector<Stored> stored;
  for (int i = 0; i < 500; ++i) {
    const std::size_t value_bytes = random() % (i % 10 == 0 ? 30'000 : 600);
    std::string batch =
        batch_of(TestRecords(1 + (random() % 3), {.key = "k", .value = std::string(value_bytes, 'v')}));
    const Appended appended = ok(t.log().append(batch, 0));
    stamp_position(batch, appended.base_offset, 0);
    stored.push_back({appended.end_offset, batch});
    if (i == 450) t.close();
  }

  for (int i = 0; i < 1000; ++i) {
    const auto offset = static_cast<Offset>(random() % static_cast<std::size_t>(stored.back().end));
    const ReadRequest request{.offset = offset,
                              .limit = i % 2 == 0 ? kNoLimit : offset + static_cast<int>(random() % 100),
                              .max_bytes = random() % (i % 3 == 0 ? 200'000 : 3000),
                              .at_least_one_batch = i % 5 != 0};
    std::string expected;
    Offset next_offset = offset;
    for (auto batch = std::ranges::upper_bound(stored, offset, {}, &Stored::end); batch != stored.end();
         ++batch) {
      const bool fits = expected.size() + batch->bytes.size() <= request.max_bytes;
      if (batch->end > request.limit || (!fits && !(expected.empty() && request.at_least_one_batch))) break;
      expected += batch->bytes;
      next_offset = batch->end;
    }
    CAPTURE(i, offset);
    ReadResult read = ok(t.log().read(request));
    REQUIRE(read.next_offset == next_offset);
    REQUIRE((ok(std::move(read).take_bytes()) == expected));
  }
}

TEST_CASE("A read that may not block says when it would") {
  TestStore t;
  t.append_many(3);
  const ReadRequest quick{.offset = 0, .may_block = false};
  CHECK(ok(t.log().read(quick)).next_offset == 3);
  t.now += 1000;  // What was written moments ago is taken to be in memory.
  t.disk->pages_are_cached = false;
  CHECK(ok(t.log().read(quick)).would_block);
  t.disk->pages_are_cached = true;

  t.close();
  t.append_many(1);
  CHECK(ok(t.log().read({.offset = 3, .may_block = false})).next_offset == 4);
  const std::uint64_t calls = t.disk->calls;
  CHECK(ok(t.log().read(quick)).would_block);
  CHECK(t.disk->calls == calls);
  CHECK(ok(t.log().read({.offset = 0})).next_offset == 4);
  CHECK(ok(t.log().read(quick)).next_offset == 4);
}

TEST_CASE("A reader that follows the tail reads little more than it gets") {
  TestStore t;
  t.store();
  const std::uint64_t before = t.disk->bytes_read;
  for (Offset offset = 0; offset < 500; ++offset) {
    t.append_many(1);
    REQUIRE(ok(t.log().read({.offset = offset, .may_block = false})).next_offset == offset + 1);
  }
  CHECK(t.disk->bytes_read - before <= 2 * t.log().size_bytes());
}

TEST_CASE("An index file spares a later run the scan of a segment") {
  TestStore t;
  t.append_many(400, 10'000);
  t.close();
  PartitionLog& log = t.log();
  const std::uint64_t before = t.disk->bytes_read;
  CHECK(ok(log.read({.offset = 390, .max_bytes = 1})).next_offset == 391);
  CHECK(t.disk->bytes_read - before < 100'000);
}

TEST_CASE("A slice stays readable after its segment is deleted") {
  TestStore t;
  t.append_many(10, 10'000);
  t.store().sync();
  const ReadResult read = ok(t.log().read({.offset = 0}));
  REQUIRE(read.slice.size == t.log().size_bytes());
  ok(t.log().delete_before(10));
  REQUIRE(t.segment_files() == Offsets{10});
  CHECK(offsets_of(records_in(read)) == offset_range(0, 10));
}

TEST_CASE("Look-ups by time agree with a scan of the records") {
  std::mt19937 random(2);
  TestStore t;
  t.config.segment_bytes = 100'000;
  for (int i = 0; i < 300; ++i) {
    TestRecords records(3, {.key = "k", .value = std::string(400, 'v')});
    for (TestRecord& record : records) record.timestamp = (i * 10) + static_cast<TimestampMs>(random() % 500);
    t.append(records);
    if (i == 200) t.close();
  }
  t.store().sync();
  ok(t.log().delete_before(100));
  const TestRecords records = read_all(t.log());

  for (int i = 0; i < 100; ++i) {
    const auto time = static_cast<TimestampMs>(random() % 3700);
    const auto limit = static_cast<Offset>(random() % 1000);
    CAPTURE(time, limit);
    const auto end = std::ranges::lower_bound(records, limit, {}, &TestRecord::offset);
    const auto offset_of = [&](auto found) { return found == end ? kNoOffset : found->offset; };
    const auto first = std::find_if(records.begin(), end, [&](const auto& r) { return r.timestamp >= time; });
    const auto largest = std::ranges::max_element(records.begin(), end, {}, &TestRecord::timestamp);
    REQUIRE(ok(t.log().offset_for_time(time, limit)).value_or(TimedOffset{}).offset == offset_of(first));
    REQUIRE(ok(t.log().offset_of_max_timestamp(limit)).value_or(TimedOffset{}).offset == offset_of(largest));
  }
}

TEST_CASE("The history of leader epochs survives restarts") {
  TestStore t;
  CHECK(t.log().end_of_epoch(3, GapOwner::kLaterEpoch) == EpochEnd{3, 0});
  for (const LeaderEpoch epoch : {2, 2, 5, 7}) ok(t.log().append(batch_of({{.key = "k"}}), epoch));
  t.store().sync();
  GENERATE(true, false) ? t.close() : t.cut_power();

  CHECK(t.log().end_of_epoch(kNoEpoch, GapOwner::kLaterEpoch) == EpochEnd{});
  CHECK(t.log().end_of_epoch(1, GapOwner::kLaterEpoch) == EpochEnd{1, 0});
  CHECK(t.log().end_of_epoch(2, GapOwner::kLaterEpoch) == EpochEnd{2, 2});
  CHECK(t.log().end_of_epoch(4, GapOwner::kLaterEpoch) == EpochEnd{2, 2});
  CHECK(t.log().end_of_epoch(5, GapOwner::kLaterEpoch) == EpochEnd{5, 3});
  CHECK(t.log().end_of_epoch(7, GapOwner::kLaterEpoch) == EpochEnd{7, 4});
  CHECK(t.log().epoch_at(2) == 5);
  ok(t.log().delete_before(2));
  CHECK(t.log().end_of_epoch(2, GapOwner::kLaterEpoch) == EpochEnd{2, 2});
  CHECK(t.log().epoch_at(1) == kNoEpoch);
}

TEST_CASE("Five batches that are sent again after a restart are stored once and keep their offsets") {
  TestStore t;
  for (int i = 0; i < 6; ++i) {
    ok(t.log().append(sequenced(7, 0, 2 * i, 2, kStartTime + i), 0));
    t.store().sync();
    if (i == 3) ok(t.store().checkpoint());
  }
  GENERATE(true, false) ? t.close() : t.cut_power();

  for (int i = 1; i < 6; ++i) {
    const Appended again = ok(t.log().append(sequenced(7, 0, 2 * i, 2, kStartTime + 100), 1));
    CHECK(again.duplicate);
    CHECK(again.base_offset == 2 * i);
    CHECK(again.end_offset == (2 * i) + 2);
    CHECK(again.max_timestamp == kStartTime + i);
  }
  CHECK(code_of(t.log().append(sequenced(7, 0, 0, 2), 1)) == ErrorCode::kOutOfOrderSequenceNumber);
  CHECK(ok(t.log().append(sequenced(7, 0, 12), 1)).base_offset == 12);
}

TEST_CASE("A batch that a power cut took is not mistaken for a duplicate") {
  TestStore t;
  ok(t.log().append(sequenced(7, 0, 0), 0));
  t.store().sync();
  ok(t.log().append(sequenced(7, 0, 1), 0));
  t.cut_power();
  CHECK_FALSE(ok(t.log().append(sequenced(7, 0, 1), 0)).duplicate);
  CHECK(t.log().end_offset() == 2);
}

TEST_CASE("A second batch cannot overtake a failed first one on a new partition") {
  TestStore t;
  t.store();
  t.disk->capacity_bytes = 0;
  CHECK(code_of(t.log().append(sequenced(7, 0, 0), 0)) == ErrorCode::kKafkaStorageError);
  t.disk->capacity_bytes.reset();
  CHECK(code_of(t.log().append(sequenced(7, 0, 1), 0)) == ErrorCode::kUnknownProducerId);
  CHECK(ok(t.log().append(sequenced(7, 0, 0), 0)).base_offset == 0);
  CHECK(ok(t.log().append(sequenced(7, 0, 1), 0)).base_offset == 1);
}

TEST_CASE("A higher producer epoch starts at zero and fences the lower") {
  TestStore t;
  ok(t.log().append(sequenced(7, 1, 0), 0));
  CHECK(code_of(t.log().append(sequenced(7, 2, 1), 0)) == ErrorCode::kOutOfOrderSequenceNumber);
  CHECK_FALSE(ok(t.log().append(sequenced(7, 2, 0), 0)).duplicate);
  CHECK(code_of(t.log().append(sequenced(7, 1, 1), 0)) == ErrorCode::kInvalidProducerEpoch);
}

TEST_CASE("A log that has forgotten something accepts any first sequence") {
  TestStore t;
  t.options.max_producers_per_log = 10;
  ok(t.log().append(sequenced(1, 0, 0), 0));
  t.store().sync();
  SECTION("records") { ok(t.log().delete_before(1)); }
  SECTION("a quiet producer") {
    t.now += t.options.producer_expiry.count();
    t.store().clean();
  }
  SECTION("the oldest of too many producers") {
    for (ProducerId id = 10; id < 20; ++id) ok(t.log().append(sequenced(id, 0, 0), 0));
    CHECK(ok(t.log().append(sequenced(19, 0, 0), 0)).duplicate);
    CHECK_FALSE(ok(t.log().append(sequenced(1, 0, 0), 0)).duplicate);
  }
  t.close();

  // Sequences wrap.
  ok(t.log().append(sequenced(2, 0, INT32_MAX - 1, 2), 0));
  CHECK(code_of(t.log().append(sequenced(2, 0, 1), 0)) == ErrorCode::kOutOfOrderSequenceNumber);
  ok(t.log().append(sequenced(2, 0, 0), 0));
}

TEST_CASE("Idempotency keys are kept for their lifetime and push no producer out") {
  TestStore t;
  t.options.max_producers_per_log = 10;
  ok(t.log().append(sequenced(1, 0, 0), 0));
  for (ProducerId key = 0; key < 50; ++key)
    ok(t.log().append(sequenced(kLeastKeyedProducer + key, 0, 77), 0));
  t.store().sync();
  t.kill();
  t.now += ProducerTable::kKeyLifetime.count() - 1;
  t.store().clean();
  CHECK(ok(t.log().append(sequenced(kLeastKeyedProducer, 0, 77), 0)).duplicate);
  CHECK(code_of(t.log().append(sequenced(kLeastKeyedProducer, 0, 78), 0)) ==
        ErrorCode::kDuplicateSequenceNumber);

  t.now += 2 * ProducerTable::kKeyLifetime.count();
  t.store().clean();
  CHECK_FALSE(ok(t.log().append(sequenced(kLeastKeyedProducer, 0, 77), 0)).duplicate);
  CHECK(ok(t.log().append(sequenced(1, 0, 0), 0)).duplicate);
  CHECK(code_of(t.log().append(sequenced(2, 0, 5), 0)) == ErrorCode::kUnknownProducerId);
}

TEST_CASE("Appends are refused while too many bytes await a sync") {
  TestStore t;
  t.options.max_unsynced_bytes = 1000;
  t.append_many(1, 1000);
  CHECK(code_of(t.log().append(batch_of({{.key = "k"}}), 0)) == ErrorCode::kRequestTimedOut);
  t.store().sync();
  CHECK(t.append({{.key = "k"}}).base_offset == 1);
}

}  // namespace
}  // namespace baton::storage::test
