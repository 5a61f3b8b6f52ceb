// The calls that replication makes: copies, truncation, restarts, and what a replica reports.
#include <atomic>
#include <thread>

#include "proto/batch_filter.h"
#include "tests/storage/test_store.h"
#include "tests/support/temp_dir.h"

namespace baton::storage::test {
namespace {

using namespace std::chrono_literals;
using Batches = std::vector<std::string>;

std::string one_at(Offset base, LeaderEpoch epoch = 0, const ProducerStamp& producer = {}) {
  return placed(batch_of({{.key = "k"}}, producer), base, epoch);
}

std::string three_at(Offset base, LeaderEpoch epoch = 0) {
  return placed(batch_of({{.key = "a"}, {.key = "b"}, {.key = "c"}}), base, epoch);
}

std::string joined(const Batches& batches) {
  std::string bytes;
  for (const std::string& batch : batches) bytes += batch;
  return bytes;
}

Result<Appended> produce(TestStore& t, const ProducerStamp& producer) {
  return t.log().append(batch_of({{.key = "k"}}, producer), 9);
}

TEST_CASE("A copy is stored byte for byte in one write and its sync is announced") {
  TestStore t;
  int announcements = 0;
  t.log().set_listener([&] { ++announcements; });
  Batches batches{three_at(0, 2)};
  ok(t.log().append_copy(batches[0]));
  for (Offset offset = 3; offset < 100; ++offset) batches.push_back(one_at(offset, 5));
  const std::uint64_t calls = t.disk->calls;
  ok(t.log().append_copy(joined({batches.begin() + 1, batches.end()})));
  CHECK(t.disk->calls == calls + 1);
  CHECK(t.log().durable_offset() == 0);

  t.store().sync();
  CHECK(announcements == 1);
  t.cut_power();
  CHECK(batches_in(t.log()) == batches);
  CHECK(t.log().end_of_epoch(4, GapOwner::kLaterEpoch) == EpochEnd{2, 3});
}

TEST_CASE("A copy that is damaged or overlaps or meets back-pressure stores nothing") {
  TestStore t;
  t.options.max_unsynced_bytes = 1;
  ok(t.log().append_copy(three_at(0)));
  CHECK(code_of(t.log().append_copy(one_at(3))) == ErrorCode::kRequestTimedOut);
  t.store().sync();

  std::string flipped = one_at(4);
  flipped[flipped.size() - 2] ^= 1;
  CHECK(code_of(t.log().append_copy(one_at(3) + flipped)) == ErrorCode::kCorruptMessage);
  CHECK(code_of(t.log().append_copy(one_at(3) + one_at(4).substr(0, 65))) == ErrorCode::kCorruptMessage);
  CHECK(code_of(t.log().append_copy(one_at(3) + std::string(100, 'x'))) == ErrorCode::kCorruptMessage);
  CHECK(code_of(t.log().append_copy(three_at(2))) == ErrorCode::kOffsetOutOfRange);
  CHECK(code_of(t.log().append_copy(three_at(3) + one_at(5))) == ErrorCode::kOffsetOutOfRange);
  ok(t.log().append_copy(""));
  CHECK(t.log().end_offset() == 3);
}

TEST_CASE("Copies with gaps and empty batches survive a power cut and cost one checkpoint") {
  TestStore t;
  t.options.max_journaled_bytes = GENERATE(0U, 100'000U);
  Batches batches;
  for (Offset offset = 1000; offset < 3000; offset += 10) batches.push_back(three_at(offset));
  batches[7] = ok(filter_batch(BatchView::trusted(batches[7]), [](const RecordView&) { return false; }));
  CHECK(t.log().copy_would_block(batches[0]));
  ok(t.log().append_copy(batches[0]));
  const std::uint64_t syncs = t.disk->syncs;
  for (std::size_t i = 1; i < batches.size(); ++i) {
    CHECK_FALSE(t.log().copy_would_block(batches[i]));
    ok(t.log().append_copy(batches[i]));
  }
  CHECK(t.disk->syncs == syncs);
  CHECK(t.segment_files() == Offsets{0});

  t.store().sync();
  t.cut_power();
  CHECK(batches_in(t.log()) == batches);
  CHECK(t.log().damage().first() == std::nullopt);
}

TEST_CASE("A batch whose torn base offset could pass for a smaller gap begins a segment") {
  TestStore t;
  ok(t.log().append_copy(one_at(1) + one_at(0x0105) + one_at(0x0305)));
  CHECK(t.segment_files() == Offsets{0, 2});
}

TEST_CASE("A follower that comes to lead recognises the retries of what it copied") {
  TestStore t;
  for (int i = 0; i < 7; ++i) ok(t.log().append_copy(one_at(i, 0, {7, 0, i})));
  t.store().sync();
  if (GENERATE(true, false)) t.cut_power();
  for (int i = 2; i < 7; ++i) {
    const Appended retried = ok(produce(t, {7, 0, i}));
    CHECK((retried.duplicate && retried.base_offset == i));
  }
  CHECK(code_of(produce(t, {7, 0, 8})) == ErrorCode::kOutOfOrderSequenceNumber);
  CHECK(code_of(produce(t, {8, 0, 1})) == ErrorCode::kUnknownProducerId);
}

TEST_CASE("After a gap producers may skip sequences once and either epoch can be taken to own it") {
  TestStore t;
  ok(t.log().append_copy(one_at(0, 1, {1, 0, 10}) + one_at(1, 1, {2, 0, 0}) + one_at(50, 3, {3, 0, 5})));
  t.store().sync();
  GENERATE(true, false) ? t.cut_power() : t.close();
  CHECK(t.log().end_of_epoch(2, GapOwner::kLaterEpoch) == EpochEnd{1, 2});
  CHECK(t.log().end_of_epoch(2, GapOwner::kEarlierEpoch) == EpochEnd{1, 50});
  CHECK(ok(produce(t, {1, 0, 10})).duplicate);
  CHECK(code_of(produce(t, {1, 0, 4})) == ErrorCode::kOutOfOrderSequenceNumber);
  CHECK(!ok(produce(t, {1, 0, 30})).duplicate);
  CHECK(code_of(produce(t, {1, 0, 40})) == ErrorCode::kOutOfOrderSequenceNumber);
  ok(produce(t, {2, 1, 6}));
  ok(produce(t, {4, 0, 6}));
  CHECK(code_of(produce(t, {3, 0, 7})) == ErrorCode::kOutOfOrderSequenceNumber);
}

TEST_CASE("The first batch of an empty log may begin before its start") {
  TestStore t;
  if (GENERATE(true, false)) {
    ok(t.log().restart_at(11));
  } else {
    t.append_many(11);
    t.store().sync();
    ok(t.log().delete_before(11));
  }
  CHECK(code_of(t.log().append_copy(three_at(8))) == ErrorCode::kOffsetOutOfRange);
  ok(t.log().append_copy(three_at(10, 4) + one_at(13, 4)));
  t.store().sync();
  t.cut_power();
  CHECK(t.log().start_offset() == 11);
  CHECK(batches_in(t.log()) == Batches{three_at(10, 4), one_at(13, 4)});
  CHECK(t.log().epoch_at(11) == 4);

  ok(t.log().truncate_to(12));
  CHECK((t.log().start_offset() == 11 && t.log().end_offset() == 11));
}

TEST_CASE("Truncation removes every batch that ends after the offset for good") {
  const Batches batches{three_at(0, 1), three_at(3, 1), three_at(6, 2), three_at(12, 3), three_at(15, 3)};
  for (Offset offset = 0; offset <= 19; ++offset) {
    for (const bool synced : {false, true}) {
      CAPTURE(offset, synced);
      TestStore t;
      t.config.segment_bytes = 2 * std::ssize(batches[0]);
      ok(t.log().append_copy(joined(batches)));
      if (synced) t.store().sync();
      t.log().set_high_watermark(18);
      ok(t.log().truncate_to(offset));

      Batches kept = batches;
      std::erase_if(
          kept, [&](const std::string& batch) { return BatchView::trusted(batch).next_offset() > offset; });
      const Offset end = kept.empty() ? 0 : BatchView::trusted(kept.back()).next_offset();
      const LeaderEpoch epoch =
          kept.empty() ? kNoEpoch : LeaderEpoch{BatchView::trusted(kept.back()).leader_epoch()};
      REQUIRE(t.log().durable_offset() == end);
      REQUIRE(t.log().epoch_at(end) == epoch);
      t.cut_power();
      REQUIRE(batches_in(t.log()) == kept);
      REQUIRE(t.append({{.key = "next"}}).base_offset == end);
      REQUIRE(t.log().committed_offset() <= end);
    }
  }
}

TEST_CASE("Truncation below the start and restarts leave an empty log at that offset") {
  TestStore t;
  t.config.segment_bytes = 1;
  for (int i = 0; i < 6; ++i) ok(produce(t, {7, 0, i}));
  t.store().sync();
  ok(t.log().delete_before(3));
  const Offset offset = GENERATE(2, 4, 100);
  ok(offset == 2 ? t.log().truncate_to(offset) : t.log().restart_at(offset));
  t.cut_power();

  PartitionLog& log = t.log();
  CHECK(Offsets{log.start_offset(), log.end_offset(), log.committed_offset()} == Offsets(3, offset));
  CHECK(log.epoch_at(offset) == kNoEpoch);
  CHECK(t.segment_files().empty());
  const std::uint64_t calls = t.disk->calls;
  ok(log.restart_at(offset));
  ok(log.truncate_to(offset));
  CHECK(t.disk->calls == calls);
  const Appended again = ok(produce(t, {7, 0, 2}));
  CHECK((!again.duplicate && again.base_offset == offset));
}

TEST_CASE("A restart at zero leaves no folder and costs nothing the next time") {
  TestStore t;
  t.append_many(3);
  t.store().sync();
  ok(t.log().restart_at(0));
  t.cut_power();
  CHECK(t.log().end_offset() == 0);
  CHECK(ok(t.disk->list(t.folder().substr(0, t.folder().rfind('/')))).empty());
  const std::uint64_t calls = t.disk->calls;
  ok(t.log().restart_at(0));
  ok(t.log(log_id("never-written")).restart_at(0));
  CHECK(t.disk->calls == calls);
  CHECK(t.append({{.key = "back"}}).base_offset == 0);
}

TEST_CASE("After truncation only surviving batches are duplicates and only the tail has been read") {
  TestStore t;
  t.append_many(100, 100'000);
  for (int i = 0; i < 3; ++i) ok(produce(t, {1, 0, i}));  // Loses more than is remembered.
  ok(produce(t, {2, 0, 0}));                              // Loses a new epoch.
  ok(produce(t, {3, 0, 0}));                              // Loses one batch.
  const Offset cut = t.log().end_offset();
  for (int i = 3; i < 10; ++i) ok(produce(t, {1, 0, i}));
  for (const ProducerStamp& stamp : {ProducerStamp{2, 1, 0}, {3, 0, 1}, {4, 0, 0}}) ok(produce(t, stamp));
  t.store().sync();
  const std::uint64_t bytes_read = t.disk->bytes_read;
  ok(t.log().truncate_to(cut));
  ok(t.log().read({.offset = cut - 1}));
  CHECK(t.disk->bytes_read - bytes_read < 500'000);

  if (GENERATE(true, false)) t.cut_power();
  for (const ProducerStamp& stamp : {ProducerStamp{1, 0, 1}, {1, 0, 2}, {2, 0, 0}, {3, 0, 0}}) {
    CHECK(ok(produce(t, stamp)).duplicate);
  }
  CHECK(code_of(produce(t, {1, 0, 9})) == ErrorCode::kOutOfOrderSequenceNumber);
  CHECK(code_of(produce(t, {4, 0, 1})) == ErrorCode::kUnknownProducerId);
  for (const ProducerStamp& stamp : {ProducerStamp{1, 0, 3}, {2, 1, 0}, {3, 0, 1}, {4, 0, 0}}) {
    CHECK(!ok(produce(t, stamp)).duplicate);
  }
}

TEST_CASE("A slice of truncated batches never shows their successors") {
  TestStore t;
  t.append_many(2, 50'000);
  ReadResult held = ok(t.log().read({.offset = 1}));
  ok(t.log().truncate_to(1));
  t.append_many(2, 50'000);
  CHECK(code_of(std::move(held).take_bytes()) == ErrorCode::kKafkaStorageError);
}

TEST_CASE("A truncation whose sync fails keeps what stays and can be repeated") {
  TestStore t;
  t.append_many(5);
  t.store().sync();
  t.disk->fail_next_sync_of = GENERATE("recovery-points", ".log");
  t.disk->failed_sync_keeps_bytes = GENERATE(true, false);
  CHECK(code_of(t.log().truncate_to(3)) == ErrorCode::kKafkaStorageError);
  t.store().sync();
  ok(t.store().checkpoint());
  ok(t.log().truncate_to(3));
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 1, 2});
}

TEST_CASE("What a restart finds of a truncation that was killed survives a power cut") {
  struct Killed {};
  const Offset offset = GENERATE(0, 2, 3);
  bool finished = false;
  for (int changes = 0; !finished; ++changes) {
    CAPTURE(offset, changes);
    TestStore t;
    t.config.segment_bytes = static_cast<std::int64_t>(2 * kSmallBatchBytes);
    t.append_many(6);
    t.close();
    PartitionLog& log = t.log();
    t.disk->before_change = [left = changes]() mutable {
      if (left-- == 0) throw Killed{};
    };
    try {
      finished = log.truncate_to(offset).has_value();
    } catch (const Killed&) {
      finished = false;
    }
    t.disk->before_change = nullptr;
    t.kill();
    const Batches found = batches_in(t.log());
    REQUIRE(std::ssize(found) >= offset);
    t.cut_power();
    REQUIRE(batches_in(t.log()) == found);
  }
}

TEST_CASE("The committed offset is exact after a clean stop and never too high after a crash") {
  TestStore t;
  t.append_many(5);
  t.store().sync();
  CHECK(t.log().committed_offset() == 0);
  ok(t.store().checkpoint());
  t.log().set_high_watermark(3);
  t.close();
  CHECK(t.log().committed_offset() == 3);

  const std::uint64_t calls = t.disk->calls;
  t.log().set_high_watermark(3);
  ok(t.store().checkpoint());
  CHECK(t.disk->calls == calls);

  t.log().set_high_watermark(100);
  CHECK(t.log().committed_offset() == 5);
  t.close();
  t.append_many(2);
  CHECK(t.log().committed_offset() == 5);
}

TEST_CASE("A tombstone at the limit stays without further rewrites and goes once the limit passes it") {
  TestStore t;
  t.config = kCompacted;
  t.append({{.key = "gone"}, {.key = "gone", .value = std::nullopt}, {.key = "kept"}});
  const auto offsets_after_cleaning = [&](Offset limit) {
    t.log().set_tombstone_limit(limit);
    t.now += 2 * t.config.delete_retention.count();
    t.roll_and_clean();
    return offsets_of(read_all(t.log()));
  };
  CHECK(t.log().compacted_offset() == 0);
  CHECK(offsets_after_cleaning(0) == Offsets{1, 2});
  CHECK(offsets_after_cleaning(0) == Offsets{1, 2});
  t.cut_power();
  CHECK(t.log().compacted_offset() == 3);
  const std::uint64_t syncs = t.disk->syncs;
  CHECK(offsets_after_cleaning(1) == Offsets{1, 2});
  CHECK(t.disk->syncs == syncs);
  CHECK(offsets_after_cleaning(2) == Offsets{2});

  ok(t.log().truncate_to(2));
  CHECK(t.log().compacted_offset() == 0);
}

TEST_CASE("Damage is announced and remembered and goes with a truncation") {
  TestStore t;
  t.options.max_journaled_bytes = 0;
  t.config = kCompacted;
  t.config.segment_bytes = static_cast<std::int64_t>(3 * kSmallBatchBytes);
  t.append_many(9);
  t.store().sync();
  const Batches original = batches_in(t.log());
  const auto flip = [&] { t.flip_bit(t.segment_path(3), (2 * kSmallBatchBytes) - 3); };
  Offset damaged = 4;

  SECTION("by a read or by compaction") {
    t.close();
    flip();
    std::optional<Offset> heard;
    t.log().set_listener([&heard, log = &t.log()] { heard = log->damage().first(); });
    CHECK(t.log().damage().first() == std::nullopt);
    if (GENERATE(true, false)) {
      ok(t.log().read({.offset = 3}));
    } else {
      t.store().clean();
    }
    t.store().sync();
    CHECK(heard == damaged);
    t.log().set_listener(nullptr);
  }
  SECTION("by recovery") {
    t.kill();
    flip();
  }
  SECTION("in a last segment that has shrunk") {
    ok(t.store().checkpoint());
    t.kill();
    t.disk->set_contents(t.segment_path(6), original[6]);
    damaged = 7;
  }
  SECTION("in a missing file") {
    t.options.looks_for_missing_files = true;
    if (GENERATE(true, false)) ok(t.store().checkpoint());
    GENERATE(true, false) ? t.close() : t.kill();
    damaged = GENERATE(0, 3, 6);
    ok(t.disk->remove(t.segment_path(damaged)));
  }
  SECTION("in a missing folder") {
    t.close();
    ok(t.disk->remove("/data/logs/orders"));
    damaged = 0;
  }

  CHECK(t.log().damage().first() == damaged);
  t.close();
  REQUIRE(t.log().damage().first() == damaged);
  ok(t.log().truncate_to(damaged));
  CHECK(t.log().damage().first() == std::nullopt);
  ok(t.log().append_copy(joined({original.begin() + damaged, original.end()})));
  t.store().sync();
  t.cut_power();
  CHECK(batches_in(t.log()) == original);
  CHECK(t.log().damage().first() == std::nullopt);
}

TEST_CASE("Deleting damaged records clears the report") {
  TestStore t;
  t.append_many(4);
  t.close();
  t.flip_bit(t.segment_path(0), (2 * kSmallBatchBytes) - 3);
  CHECK(code_of(t.log().read({.offset = 1})) == ErrorCode::kCorruptMessage);
  ok(t.log().delete_before(1));
  CHECK(t.log().damage().first() == 1);
  ok(t.log().delete_before(2));
  ok(t.log().read({.offset = 2}));
  CHECK(t.log().damage().first() == std::nullopt);
}

// Reads and deletes until told to stop. Offsets may leave the log at any time; nothing else may go wrong.
Status disturb(PartitionLog& log, const std::atomic<bool>& stop) {
  const auto tolerate = [](const auto& outcome) -> Status {
    if (outcome || outcome.error().code == ErrorCode::kOffsetOutOfRange) return {};
    return std::unexpected(outcome.error());
  };
  for (int round = 0; !stop; ++round, std::this_thread::yield()) {
    const auto read = log.read({.offset = (log.start_offset() + log.end_offset()) / 2, .max_bytes = 2000});
    BATON_TRY(tolerate(read));
    BatchSplitter batches(read ? std::string_view(read->buffer) : "");
    while (const auto batch = batches.next()) BATON_TRY(batch->verify_checksum());
    const Offset old = log.end_offset() - 60;
    if (round % 50 == 0 && old > log.start_offset()) BATON_TRY(tolerate(log.delete_before(old)));
  }
  return {};
}

TEST_CASE("Copies and truncations run alongside reads and deletion and the store's threads on real files") {
  const baton::test::TempDir dir;
  const StoreOptions options{
      .cleaning_interval = 2ms, .checkpoint_interval = 5ms, .journal_bytes = 20'000, .max_open_files = 3};
  const auto config = std::make_shared<LogConfig>(kCompacted);
  config->segment_bytes = 1000;
  auto store = ok(LogStore::open(local_file_system(), dir.path(), options));
  auto log = store->open_log(log_id(), config);
  std::atomic<bool> stop = false;
  Status disturbed;
  std::thread other([&] { disturbed = disturb(*log, stop); });
  const auto follow = [&]() -> Status {
    for (int round = 0; round < 60; ++round) {
      const Offset end = log->end_offset();
      BATON_TRY(log->append_copy(three_at(end, round) + three_at(end + 5, round) + three_at(end + 8, round)));
      BATON_TRY(round % 25 == 24 ? log->restart_at(end + 20) : log->truncate_to(end + 9));
      log->set_high_watermark(log->end_offset());
    }
    return {};
  };
  const Status followed = follow();
  stop = true;
  other.join();
  ok(followed);
  ok(disturbed);

  const Offset end = log->end_offset();
  store.reset();
  store = ok(LogStore::open(local_file_system(), dir.path(), options));
  log = store->open_log(log_id(), config, /*cleaning_limit=*/0);
  CHECK(log->end_offset() == end);
  CHECK(read_all(*log).back().offset == end - 1);
  CHECK(log->damage().first() == std::nullopt);
}

}  // namespace
}  // namespace baton::storage::test
