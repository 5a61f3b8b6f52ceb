// Crashes, damage, failing syncs and full disks.
#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

TEST_CASE("A torn tail is cut off at every position and later records survive a second crash") {
  const bool zero_filled = GENERATE(false, true);
  for (std::size_t kept = 0; kept < 2 * kSmallBatchBytes; ++kept) {
    CAPTURE(zero_filled, kept);
    TestStore t;
    t.append_many(2);
    t.store().sync();
    t.append_many(2);
    t.kill();
    std::string bytes = t.disk->contents(t.segment_path(0));
    const std::string whole = bytes;
    bytes.resize((2 * kSmallBatchBytes) + kept);
    if (zero_filled) bytes.resize(whole.size() + 100);
    t.disk->set_contents(t.segment_path(0), bytes);

    // A batch that ends in a zero byte is whole again once it is filled up.
    const auto same_bytes = std::ranges::mismatch(bytes, whole).in1 - bytes.begin();
    const Offset end = same_bytes / static_cast<Offset>(kSmallBatchBytes);
    REQUIRE(t.log().end_offset() == end);
    REQUIRE(t.disk->contents(t.segment_path(0)).size() == static_cast<std::size_t>(end) * kSmallBatchBytes);
    REQUIRE(t.append({{.key = "after"}}).base_offset == end);
    t.store().sync();
    t.cut_power();
    const TestRecords records = read_all(t.log());
    REQUIRE(offsets_of(records) == offset_range(0, end + 1));
    REQUIRE(records.back().key == "after");
  }
}

TEST_CASE("Bytes added to a segment after a clean stop are never served") {
  TestStore t;
  t.append_many(2);
  t.close();
  t.disk->set_contents(t.segment_path(0), t.disk->contents(t.segment_path(0)) + std::string(500, 'x'));
  t.append_many(1);
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
  CHECK(t.disk->contents(t.segment_path(0)).size() == 3 * kSmallBatchBytes);
}

TEST_CASE("A flipped bit in a synced batch is reported and the records around it are kept") {
  const bool clean_stop = GENERATE(true, false);
  const Offset damaged = GENERATE(0, 2, 4);
  for (std::size_t byte = 0; byte < kSmallBatchBytes; ++byte) {
    // A wrong leader epoch is corrected without another replica.
    if (byte >= batch_layout::kLeaderEpoch && byte < batch_layout::kMagic) continue;
    CAPTURE(clean_stop, damaged, byte);
    TestStore t;
    t.options.max_journaled_bytes = 0;
    t.append_many(5);
    t.store().sync();
    clean_stop ? t.close() : t.kill();
    t.flip_bit(t.segment_path(0), (static_cast<std::size_t>(damaged) * kSmallBatchBytes) + byte);

    PartitionLog& log = t.log();
    REQUIRE(log.end_offset() == 5);
    if (damaged > 0) REQUIRE(offsets_of(records_in(ok(log.read({.offset = 0})))) == offset_range(0, damaged));
    const auto read = log.read({.offset = damaged});
    REQUIRE(code_of(read) == ErrorCode::kCorruptMessage);
    REQUIRE(contains(read.error().message, fmt::format("offsets {0} to {0} are damaged", damaged)));
    t.append_many(1);
    REQUIRE(offsets_of(read_all(log, damaged + 1)) == offset_range(damaged + 1, 6));
  }
}

TEST_CASE("Damage behind an intact index file is found before it is served") {
  TestStore t;
  t.append_many(200, 8000);
  t.close();
  const std::size_t batch_bytes = t.disk->contents(t.segment_path(0)).size() / 200;
  t.flip_bit(t.segment_path(0), (100 * batch_bytes) + 500);

  CHECK(ok(t.log().read({.offset = 0, .max_bytes = 10 << 20})).next_offset == 100);
  CHECK(code_of(t.log().read({.offset = 100})) == ErrorCode::kCorruptMessage);
  CHECK(offsets_of(read_all(t.log(), 101)) == offset_range(101, 200));
  CHECK(ok(t.log().delete_before(101)) == 101);
}

TEST_CASE("A missing or shortened segment is reported and its offsets are not used again") {
  TestStore t;
  t.config.segment_bytes = static_cast<std::int64_t>(2 * kSmallBatchBytes);
  t.append_many(6);
  t.close();
  ok(t.disk->remove(t.segment_path(0)));
  t.disk->set_contents(t.segment_path(4), t.disk->contents(t.segment_path(4)).substr(0, kSmallBatchBytes));

  CHECK(code_of(t.log().read({.offset = 1})) == ErrorCode::kCorruptMessage);
  CHECK(ok(t.log().read({.offset = 2})).next_offset == 4);
  CHECK(ok(t.log().read({.offset = 4})).next_offset == 5);
  CHECK(code_of(t.log().read({.offset = 5})) == ErrorCode::kCorruptMessage);
  CHECK(t.append({{.key = "next"}}).base_offset == 6);
}

TEST_CASE("A failed sync acknowledges nothing and keeps the log offline until it is revalidated") {
  const bool through_journal = GENERATE(true, false);
  CAPTURE(through_journal);
  TestStore t;
  t.options.max_journaled_bytes = 1000;
  // These two are durable only in the journal.
  t.append_many(2);
  t.store().sync();
  PartitionLog& log = t.log();
  std::vector<bool> heard_online;
  log.set_listener([&] { heard_online.push_back(log.status().has_value()); });

  t.append_many(1, through_journal ? 10 : 2000);
  t.disk->fail_next_sync_of = through_journal ? "journal" : ".log";
  t.store().sync();
  const std::uint64_t syncs = t.disk->syncs;
  t.store().sync();
  CHECK(t.disk->syncs == syncs);
  CHECK(log.durable_offset() == 2);
  CHECK(heard_online.front() == false);
  CHECK(contains(log.status().error().message, "Input/output error"));
  CHECK(code_of(log.append(batch_of({{.key = "refused"}}), 0)) == ErrorCode::kKafkaStorageError);
  CHECK(code_of(log.read({.offset = 0})) == ErrorCode::kKafkaStorageError);

  ok(t.store().checkpoint());
  t.store().sync();
  CHECK(heard_online.back() == true);
  CHECK(offsets_of(read_all(log)) == Offsets{0, 1});
  CHECK(t.append({{.key = "new"}}).base_offset == 2);
  t.store().sync();
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
  CHECK(read_all(t.log()).back().key == "new");
}

TEST_CASE("The journal is kept for a log whose segment failed to sync at a checkpoint") {
  TestStore t;
  t.append_many(3);
  ok(t.log(log_id("other")).append(batch_of({{.key = "k"}}), 0));
  t.store().sync();
  t.disk->fail_next_sync_of = "orders";
  CHECK(code_of(t.store().checkpoint()) == ErrorCode::kKafkaStorageError);
  CHECK(t.log(log_id("other")).status().has_value());
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
}

TEST_CASE("A journal entry whose sync failed is never replayed over the records that took its place") {
  TestStore t;
  t.options.max_journaled_bytes = 1000;
  t.disk->failed_sync_keeps_bytes = true;
  t.append({{.key = "never acknowledged"}});
  t.disk->fail_next_sync_of = "journal";
  t.store().sync();

  // Another log's failure keeps the journal from being retired as this one comes back.
  ok(t.log(log_id("other")).append(batch_of({{.key = "k"}}), 0));
  t.disk->fail_next_sync_of = "other";
  CHECK(code_of(t.store().checkpoint()) == ErrorCode::kKafkaStorageError);
  t.append_many(1, 2000);
  t.store().sync();
  t.cut_power();
  CHECK(read_all(t.log()) == TestRecords{{.key = "k", .value = std::string(2000, 'v'), .offset = 0}});
}

TEST_CASE("A full disk refuses an append whole and allows reads and restarts and deletion") {
  const bool clean_stop = GENERATE(true, false);
  TestStore t;
  const LogId bulky = log_id("bulky");
  ok(t.log(bulky).append(batch_of({{.key = "k", .value = std::string(100'000, 'b')}}), 0));
  t.append_many(2);
  t.store().sync();
  t.disk->capacity_bytes = t.disk->used_bytes() + 500;

  const std::string batch = batch_of({{.key = "k", .value = std::string(1000, 'v')}}, {7, 0, 0});
  const auto refused = t.log().append(batch, 0);
  CHECK(code_of(refused) == ErrorCode::kKafkaStorageError);
  CHECK(contains(refused.error().message, "No space left"));
  CHECK(t.disk->contents(t.segment_path(0)).size() == 2 * kSmallBatchBytes);

  t.disk->capacity_bytes = t.disk->used_bytes();
  clean_stop ? t.close() : t.kill();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1});
  CHECK(code_of(t.log().append(batch, 0)) == ErrorCode::kKafkaStorageError);

  ok(t.store().remove_topic(bulky.topic, bulky.topic_id));
  CHECK(ok(t.log().append(batch, 0)).base_offset == 2);
  t.store().sync();
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
}

TEST_CASE("Retention frees a full disk") {
  TestStore t;
  t.append_many(5, 1000);
  t.store().sync();
  t.disk->capacity_bytes = t.disk->used_bytes();
  t.now += t.config.retention.count() + 1;
  t.store().clean();
  CHECK(t.segment_files() == Offsets{5});
  CHECK(t.append({{.key = "k"}}).base_offset == 5);
}

// Their recovery point is several times the spare room of its file.
void append_from_many_producers(TestStore& t, ProducerId count) {
  for (ProducerId id = 1; id <= count; ++id) ok(t.log().append(batch_of({{.key = "k"}}, {id, 0, 0}), 0));
  t.store().sync();
}

TEST_CASE("Retention and trimming free a full disk that has no room for a recovery point") {
  TestStore t;
  t.disk->copies_on_write = GENERATE(false, true);
  t.options.producer_expiry = std::chrono::days(30);
  t.config.segment_bytes = 100'000;
  ok(t.store().raise_format());
  append_from_many_producers(t, 15'000);
  t.disk->capacity_bytes = t.disk->used_bytes();
  if (GENERATE(false, true)) {
    t.now += t.config.retention.count() + 1;
    t.store().clean();
  } else {
    CHECK(ok(t.log().delete_before(15'000)) == 15'000);
  }
  CHECK(t.disk->list(t.folder()).value() == std::vector<std::string>{"00000000000000015000.log"});
  CHECK(t.append({{.key = "k"}}).base_offset == 15'000);
}

TEST_CASE("Segments that went before their recovery point are not missed after a crash") {
  TestStore t;
  t.config.segment_bytes = static_cast<std::int64_t>(2 * kSmallBatchBytes);
  ok(t.store().raise_format());
  t.append_many(GENERATE(0, 1, 3, 7));
  ok(t.store().checkpoint());
  t.append_many(static_cast<int>(7 - t.log().end_offset()));
  t.store().sync();
  t.disk->copies_on_write = true;
  t.disk->capacity_bytes = 0;
  CHECK(code_of(t.log().delete_before(4)) == ErrorCode::kKafkaStorageError);
  CHECK(t.segment_files() == Offsets{4, 6});

  GENERATE(false, true) ? t.kill() : t.cut_power();
  CHECK(t.log().damage().empty());
  CHECK(offsets_of(read_all(t.log())) == Offsets{4, 5, 6});

  // The mark is void once the log has been cut back past it.
  t.disk->capacity_bytes.reset();
  ok(t.log().restart_at(1));
  t.append_many(2);
  t.store().sync();
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{1, 2});
}

TEST_CASE("A log restarts online on a full disk that cannot overwrite") {
  TestStore t;
  t.append_many(3);
  t.store().sync();
  t.disk->copies_on_write = true;
  t.disk->capacity_bytes = t.disk->used_bytes();
  t.kill();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
}

TEST_CASE("Compacting many small segments writes little more than what they hold") {
  TestStore t;
  t.config = kCompacted;
  t.config.segment_bytes = 1000;
  for (int key = 0; key < 500; ++key)
    t.append({{.key = std::to_string(key), .value = std::string(900, 'v')}});
  t.store().sync();
  ok(t.store().checkpoint());
  const std::uint64_t written_before = t.disk->bytes_written;
  t.store().clean();
  CHECK(t.log().compacted_offset() == 499);
  CHECK(t.disk->bytes_written - written_before < 2 * t.log().size_bytes());
}

TEST_CASE("A sync goes to the segment when there is no room for the journal") {
  TestStore t;
  t.append_many(1);
  t.disk->capacity_bytes = t.disk->used_bytes();
  t.store().sync();
  CHECK(t.log().durable_offset() == 1);
  t.cut_power();
  CHECK(t.log().end_offset() == 1);
}

TEST_CASE("Synced records survive a power cut just after a roll") {
  TestStore t;
  t.options.max_journaled_bytes = GENERATE(0U, 100'000U);
  t.config.segment_bytes = static_cast<std::int64_t>(2 * kSmallBatchBytes);
  t.store();
  const std::uint64_t syncs = t.disk->syncs;
  t.append_many(3);
  CHECK(t.disk->syncs == syncs);
  CHECK(t.log().durable_offset() == 0);
  t.store().sync();
  CHECK(t.log().durable_offset() == 3);
  t.append_many(2);
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
  CHECK(t.segment_files() == Offsets{0, 2});
}

TEST_CASE("Trusting the page cache survives a kill and a checkpoint bounds what a power cut loses") {
  TestStore t;
  t.options.durability = Durability::kOs;
  t.append_many(2);
  CHECK(t.log().durable_offset() == 2);
  t.kill();
  t.append_many(1);
  ok(t.store().checkpoint());
  t.append_many(1);
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
}

TEST_CASE("A missing or bad index is rebuilt and changes neither reads nor retention") {
  TestStore t;
  t.config.segment_bytes = 1'200'000;
  for (int i = 0; i < 200; ++i)
    t.append({{.key = "k", .value = std::string(8000, 'v'), .timestamp = kStartTime + i}});
  const TestRecords before = read_all(t.log());
  t.close();
  const std::string path = t.segment_path(0, ".index");
  const std::string index = t.disk->contents(path);

  SECTION("missing") { ok(t.disk->remove(path)); }
  SECTION("zero-padded") { t.disk->set_contents(path, index + std::string(4096, '\0')); }
  SECTION("all zeros") { t.disk->set_contents(path, std::string(index.size(), '\0')); }
  SECTION("cut short") { t.disk->set_contents(path, index.substr(0, index.size() / 2)); }
  SECTION("from another log") {
    // The first points past the segment, and the second into the middle of batches.
    TestStore other;
    other.append_many(GENERATE(400, 220), 5000);
    other.close();
    t.disk->set_contents(path, other.disk->contents(path));
  }

  t.log();
  t.store().clean();
  CHECK(t.log().start_offset() == 0);
  CHECK((read_all(t.log()) == before));
  CHECK(ok(t.log().offset_for_time(kStartTime + 77, kNoLimit))->offset == 77);
}

TEST_CASE("Lost or damaged recovery points are rebuilt from the segments") {
  TestStore t;
  t.config = {.delete_old = false, .compact = true, .segment_bytes = 200};
  for (int i = 0; i < 10; ++i) t.append({{.key = i % 3 == 0 ? std::to_string(i) : "same"}});
  t.roll_and_clean();
  t.append({{.key = "last"}});
  const TestRecords before = read_all(t.log());
  REQUIRE(before.size() == 6);
  t.close();

  SECTION("missing") { ok(t.disk->remove("/data/recovery-points")); }
  SECTION("damaged") { t.flip_bit("/data/recovery-points", GENERATE(2U, 25U, 100U)); }
  SECTION("cut short") {
    t.disk->set_contents("/data/recovery-points", t.disk->contents("/data/recovery-points").substr(0, 200));
  }

  CHECK(read_all(t.log()) == before);
  CHECK(t.append({{.key = "next"}}).base_offset == 11);
  t.close();
  CHECK(read_all(t.log()).size() == 7);
}

TEST_CASE("Recovery scans only what follows the last checkpoint") {
  TestStore t;
  t.append_many(300, 10'000);
  t.store().sync();
  ok(t.store().checkpoint());
  t.append_many(1);
  t.store().sync();
  t.cut_power();
  CHECK(t.log().end_offset() == 301);
  CHECK(t.disk->bytes_read < 500'000);
}

TEST_CASE("A failed write that another process was told of first loses no acknowledged record") {
  TestStore t;
  t.options.max_separate_syncs = GENERATE(2, 256);
  t.options.max_open_files = GENERATE(2, 4096);
  CAPTURE(t.options.max_separate_syncs, t.options.max_open_files);
  constexpr PartitionIndex kLogs = 8;
  for (PartitionIndex index = 0; index < kLogs; ++index)
    ok(t.log(log_id("orders", index)).append(batch_of({{.key = "acknowledged"}}), 0));
  t.store().sync();

  t.disk->fail_writeback(t.segment_path(0));
  for (int round = 0; round < 3; ++round) std::ignore = t.store().checkpoint();
  t.cut_power();
  for (PartitionIndex index = 0; index < kLogs; ++index)
    CHECK(read_all(t.log(log_id("orders", index))).at(0).key == "acknowledged");
}

TEST_CASE("A node that trusts the page cache still syncs as often as a topic's flush settings ask") {
  TestStore t;
  t.options.durability = Durability::kOs;
  t.config.flush_records = 3;
  t.append_many(2);
  CHECK(t.log().durable_offset() == 2);
  t.append_many(1);
  CHECK(t.log().durable_offset() == 2);
  t.store().sync();
  CHECK(t.log().durable_offset() == 3);
  t.append_many(1);
  t.cut_power();
  CHECK(t.log().end_offset() == 3);

  t.kill();
  t.config = {.flush_delay = Millis::zero()};
  t.append_many(1);
  t.store().sync();
  t.cut_power();
  CHECK(t.log().end_offset() == 4);
}

}  // namespace
}  // namespace baton::storage::test
