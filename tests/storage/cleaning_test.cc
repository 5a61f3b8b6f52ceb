// Rolling, retention, deletion and compaction.
#include <map>

#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

using namespace std::chrono_literals;

constexpr TimestampMs kHourMs = 3'600'000;

TEST_CASE("Segments roll by size and by age") {
  TestStore t;
  t.config = {.segment_bytes = 2500, .segment_age = 1h};
  t.append_many(3, 1000);
  t.append_many(1, 5000);
  t.append_many(1);
  CHECK(t.segment_files() == Offsets{0, 2, 3, 4});
  t.now += kHourMs;
  t.append_many(1);
  t.roll_and_clean();
  t.roll_and_clean();
  CHECK(t.segment_files() == Offsets{0, 2, 3, 4, 5, 6});
}

TEST_CASE("Segments roll by their records' times across restarts") {
  TestStore t;
  t.config = {.retention = -1ms, .segment_age = 1h};
  for (int half_hours = 0; half_hours < 9; ++half_hours) {
    t.append({{.key = "k", .timestamp = kStartTime - (72 * kHourMs) + (half_hours * kHourMs / 2)}});
    if (half_hours == 0) t.close();
  }
  CHECK(t.segment_files() == Offsets{0, 3, 6});
}

TEST_CASE("Jitter makes logs roll at different times within their segment age") {
  TestStore t;
  t.config = {.segment_age = 1h, .segment_jitter = 30min};
  constexpr PartitionIndex kLogs = 20;
  for (PartitionIndex index = 0; index < kLogs; ++index)
    ok(t.log(log_id("orders", index)).append(batch_of({{.key = "k"}}), 0));
  const auto rolled_after = [&](Millis time) {
    t.now = kStartTime + time.count();
    t.store().sync();
    t.store().clean();
    PartitionIndex rolled = 0;
    for (PartitionIndex index = 0; index < kLogs; ++index)
      rolled += ok(t.disk->open(fmt::format("{}/{:020}.log", t.folder(log_id("orders", index)), 1))) ? 1 : 0;
    return rolled;
  };
  CHECK(rolled_after(30min) == 0);
  const PartitionIndex halfway = rolled_after(45min);
  CHECK((halfway > 0 && halfway < kLogs));
  CHECK(rolled_after(1h) == kLogs);
}

TEST_CASE("Retention by time drops whole segments from the start") {
  TestStore t;
  t.config = {.retention = 2h, .segment_bytes = 1};
  for (int hour = 0; hour < 4; ++hour, t.now += kHourMs) t.append_many(1);
  t.close();
  t.store().clean();
  CHECK(t.segment_files() == Offsets{0, 1, 2, 3});
  t.log();
  t.store().clean();
  CHECK(t.segment_files() == Offsets{2, 3});
  CHECK(code_of(t.log().read({.offset = 1})) == ErrorCode::kOffsetOutOfRange);
}

TEST_CASE("Retention by size keeps at least that many bytes") {
  TestStore t;
  t.config = {.retention = -1ms, .retention_bytes = 2500, .segment_bytes = 1};
  t.append_many(6, 1000);
  t.store().sync();
  t.store().clean();
  CHECK(t.segment_files() == Offsets{3, 4, 5});
}

TEST_CASE("Indexes are saved although every round of retention drops a segment") {
  TestStore t;
  t.config = {.retention_bytes = 2'000'000, .segment_bytes = 1};
  for (int round = 0; round < 5; ++round) {
    t.append_many(1, 1'100'000);
    t.store().sync();
    ok(t.store().checkpoint());
    t.store().clean();
  }
  CHECK(t.segment_files() == Offsets{3, 4});
  CHECK(ok(t.disk->open(t.segment_path(3, ".index"))) != nullptr);
  CHECK(ok(t.disk->open(t.segment_path(2, ".index"))) == nullptr);
}

TEST_CASE("A record stamped years ahead ages by the broker's clock and offsets go on after retention") {
  TestStore t;
  t.config.retention = 1h;
  t.append({{.key = "now"}, {.key = "future", .timestamp = kStartTime + (100'000 * kHourMs)}});
  t.store().sync();
  t.now += kHourMs;
  t.store().clean();
  CHECK(t.log().start_offset() == 0);
  t.now += 1;
  t.store().clean();
  CHECK(t.log().size_bytes() == 0);

  GENERATE(true, false) ? t.close() : t.cut_power();
  CHECK(t.log().start_offset() == 2);
  CHECK(t.append({{.key = "next"}}).base_offset == 2);
}

TEST_CASE("Cleaning passes neither the durable offset nor the high watermark nor the cleaning limit") {
  TestStore t;
  t.config = {.retention = 0ms, .segment_bytes = 1};
  t.config.compact = GENERATE(true, false);
  t.config.delete_old = !t.config.compact;
  t.config.min_cleanable_dirty_ratio = 0;
  t.append_many(10);
  t.now += 1;
  const auto log = t.store().open_log(log_id(), std::make_shared<LogConfig>(t.config), 3);
  const auto first_after_cleaning = [&] {
    t.store().clean();
    // Compaction keeps the last record that it may look at.
    return read_all(*log).front().offset + (t.config.compact ? 1 : 0);
  };
  t.store().clean();
  CHECK(read_all(*log).size() == 10);
  t.store().sync();
  CHECK(first_after_cleaning() == 3);
  log->set_high_watermark(6);
  log->set_cleaning_limit(kNoLimit);
  CHECK(first_after_cleaning() == 6);
}

TEST_CASE("Deleting before an offset is durable and stops at what is committed") {
  TestStore t;
  CHECK(ok(t.log().delete_before(0)) == 0);
  t.config.segment_bytes = 1;
  for (int i = 0; i < 3; ++i) t.append({{.key = "a"}, {.key = "b"}});
  CHECK(code_of(t.log().delete_before(3)) == ErrorCode::kOffsetOutOfRange);
  t.store().sync();
  CHECK(code_of(t.log().delete_before(-1)) == ErrorCode::kOffsetOutOfRange);
  CHECK(ok(t.log().delete_before(3)) == 3);
  CHECK(ok(t.log().delete_before(1)) == 3);
  t.cut_power();
  CHECK(offsets_of(read_all(t.log())) == Offsets{3, 4, 5});
  CHECK(t.segment_files() == Offsets{2, 4});
}

TEST_CASE("A read inside a gap leads to the next surviving record") {
  TestStore t;
  t.config = kCompacted;
  t.append({{.key = "a"}, {.key = "x"}});  // Loses its tail.
  t.append({{.key = "x"}});                // Goes whole.
  t.append({{.key = "b"}});
  t.append({{.key = "x"}});  // The end of a segment.
  t.config.segment_bytes = 1;
  t.append({{.key = "x"}});  // A whole segment.
  t.append({{.key = "x"}});
  t.roll_and_clean();
  if (GENERATE(true, false)) t.cut_power();

  const Offsets survivors{0, 3, 6};
  for (Offset offset = 0; offset <= 7; ++offset) {
    CAPTURE(offset);
    CHECK(offsets_of(read_all(t.log(), offset)) ==
          Offsets(std::ranges::lower_bound(survivors, offset), survivors.end()));
  }
  CHECK(offsets_of(records_in(ok(t.log().read({.offset = 2})))) == Offsets{3});
  CHECK(offsets_of(records_in(ok(t.log().read({.offset = 4})))) == Offsets{6});
  CHECK(ok(t.log().read({.offset = 2, .limit = 3})).next_offset == 3);
  CHECK(ok(t.log().read({.offset = 4, .limit = 6})).next_offset == 6);
}

TEST_CASE("A tombstone stays for its retention and a reader still reaches the end") {
  TestStore t;
  t.config = kCompacted;
  t.append({{.key = "kept"}, {.key = "gone"}});
  t.append({{.key = "gone", .value = std::nullopt}});
  t.roll_and_clean();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 2});
  t.close();
  t.now += kHourMs - 1;
  t.log();
  t.store().clean();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0, 2});

  t.now += 1;
  t.store().clean();
  CHECK(offsets_of(read_all(t.log())) == Offsets{0});
  const ReadResult last = ok(t.log().read({.offset = 2}));
  CHECK(last.size() == kBatchHeaderBytes);
  CHECK(last.next_offset == t.log().end_offset());
}

TEST_CASE("Compaction waits for the dirty ratio and for the lag") {
  TestStore t;
  t.config = kCompacted;
  t.config.min_cleanable_dirty_ratio = 0.5;
  t.config.min_compaction_lag = 1h;
  const auto count_after = [&](TimestampMs wait_ms) {
    t.now += wait_ms;
    t.roll_and_clean();
    return read_all(t.log()).size();
  };
  t.append_many(3, 1000);
  CHECK(count_after(0) == 3);
  CHECK(count_after(kHourMs) == 1);
  t.append_many(1, 500);
  CHECK(count_after(kHourMs) == 2);
  t.append_many(1, 500);
  CHECK(count_after(kHourMs) == 1);
}

TEST_CASE("Compaction with little memory takes several passes and merges small segments") {
  std::mt19937 random(3);
  TestStore t;
  t.options.compaction_memory_bytes = 2000;
  t.config = kCompacted;
  t.config.segment_bytes = 4000;
  std::map<std::string, Offset> latest;
  for (int i = 0; i < 300; ++i) {
    const TestRecords records{{.key = std::to_string(random() % 50)}, {.key = std::to_string(random() % 50)}};
    const Offset base =
        ok(t.log().append(batch_of(records, {}, static_cast<Compression>(i % 5)), 0)).base_offset;
    latest[records[0].key] = base;
    latest[records[1].key] = base + 1;
  }
  t.roll_and_clean();
  CHECK(read_all(t.log()).size() > latest.size());
  for (int pass = 0; pass < 30; ++pass) t.store().clean();

  Offsets expected;
  for (const auto& [key, offset] : latest) expected.push_back(offset);
  std::ranges::sort(expected);
  CHECK(offsets_of(read_all(t.log())) == expected);
  CHECK(t.segment_files().size() <= 4);
}

TEST_CASE("Compaction leaves a log alone if it is damaged or the disk is full") {
  TestStore t;
  t.config = kCompacted;
  t.append_many(4);
  t.close();
  SECTION("damaged") { t.flip_bit(t.segment_path(0), t.disk->contents(t.segment_path(0)).size() - 3); }
  SECTION("full") { t.disk->capacity_bytes = 0; }
  const std::string before = t.disk->contents(t.segment_path(0));
  t.log();
  t.roll_and_clean();
  CHECK(t.disk->contents(t.segment_path(0)) == before);
  CHECK(ok(t.disk->list(t.folder())).size() == 2);
  CHECK(t.log().status().has_value());
}

}  // namespace
}  // namespace baton::storage::test
