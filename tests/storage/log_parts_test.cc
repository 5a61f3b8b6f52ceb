// The parts of a log, each without a store around it.
#include <memory>
#include <string>
#include <thread>

#include "storage/log/shared_log.h"
#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

// A list of segments on a simulated disk.
struct ListOnDisk {
  // Starts a segment at `base` with one record in it.
  void add_segment(Offset base) {
    ok(list.roll(base));
    const std::string bytes = placed(batch_of({{.key = "k"}}), base);
    const BatchView batch = BatchView::trusted(bytes);
    ok(list.active()->append(std::span(&batch, 1), kStartTime));
  }

  SimulatedDisk disk;
  const LogHome home{
      .store = std::make_shared<StoreContext>(disk, "/data", StoreOptions{}, ok(disk.open_volume("/data"))),
      .id = log_id()};
  SegmentList list{home};
};

Offsets base_offsets(SegmentSpan segments) {
  Offsets bases;
  for (const auto& segment : segments) bases.push_back(segment->base());
  return bases;
}

// Reports a write of one record of 100 bytes, and returns how soon the topic's settings want it synced.
std::optional<Millis> write_one(DurabilityState& state, const LogConfig& config = {},
                                const std::shared_ptr<Segment>& segment = nullptr) {
  const Offset offset = state.end_offset();
  const auto position = static_cast<std::uint64_t>(offset) * 100;
  const auto delay = state.add_batch(offset + 1, 1, config);
  state.add_write(segment, position, {.position = position + 100, .offset = offset + 1});
  return delay;
}

Status broken_disk() { return fail(ErrorCode::kKafkaStorageError, "the disk is broken"); }

TEST_CASE_METHOD(ListOnDisk, "A segment list finds the first segment with records from an offset on") {
  CHECK(list.first_from(0) == nullptr);
  CHECK_FALSE(list.has_folder());
  add_segment(5);
  add_segment(6);
  ok(list.roll(7));
  CHECK(list.has_folder());
  CHECK(list.first_from(0)->base() == 5);
  CHECK(list.first_from(6)->base() == 6);
  CHECK(list.first_from(7) == nullptr);
  CHECK(total_bytes(list.all()) == 2 * batch_of({{.key = "k"}}).size());
}

TEST_CASE_METHOD(ListOnDisk, "A segment list keeps its active segment and the files of those it drops") {
  for (const Offset base : {0, 1, 2}) add_segment(base);
  list.drop_before(1);
  CHECK(base_offsets(list.all()) == Offsets{1, 2});
  list.drop_before(3);
  CHECK(base_offsets(list.all()) == Offsets{2});
  CHECK(base_offsets(list.dropped()) == Offsets{0, 1});
  CHECK(ok(disk.list(home.folder())).size() == 3);
  list.forget_dropped(1);
  CHECK(base_offsets(list.dropped()) == Offsets{1});
}

TEST_CASE_METHOD(ListOnDisk, "A segment list drops what compaction replaces and what truncation cuts off") {
  for (const Offset base : {0, 1, 2, 3}) add_segment(base);
  const Segments old = list.all();
  list.replace(std::span(old).first(2), {.base = 0, .end = {.offset = 2}, .revision = 1});
  CHECK(base_offsets(list.all()) == Offsets{0, 2, 3});
  CHECK(list.all().front()->is_swap());
  list.truncate({list.all()[0], list.all()[1]});
  CHECK(list.active() == old[2]);
  CHECK(base_offsets(list.dropped()) == Offsets{0, 1, 3});

  list.clear();
  CHECK(list.empty());
  for (const auto& segment : old) CHECK(segment->is_retired());
}

TEST_CASE_METHOD(ListOnDisk, "A segment list stays empty if its first batch cannot be written") {
  const std::string bytes = placed(batch_of({{.key = "k"}}), 9);
  disk.capacity_bytes = 0;
  CHECK_FALSE(list.start_with(BatchView::trusted(bytes), kStartTime));
  CHECK(list.empty());
  CHECK(ok(disk.list(home.folder())).empty());
  disk.capacity_bytes.reset();
  ok(list.start_with(BatchView::trusted(bytes), kStartTime));
  CHECK(list.active()->summary().end.offset == 10);
}

TEST_CASE_METHOD(ListOnDisk, "Only the segments that recovery wrote to need a flush") {
  const RecoveryPoint point{.segments = {{.base = 0, .end = {.position = 100, .offset = 4}},
                                         {.base = 4, .end = {.position = 100, .offset = 8}}}};
  list.restore({.point = point, .unflushed_base = 4});
  const auto ranges = unflushed_ranges(list.all());
  REQUIRE(ranges.size() == 1);
  CHECK(ranges[0].segment == list.active());
}

TEST_CASE_METHOD(ListOnDisk, "A backlog has one range for each segment that was written to") {
  add_segment(0);
  add_segment(1);
  DurabilityState state(Durability::kSync);
  for (const std::size_t segment : {0U, 0U, 1U}) write_one(state, {}, list.all()[segment]);
  const Backlog backlog = state.take_backlog(list.all());
  REQUIRE(backlog.ranges.size() == 2);
  CHECK(backlog.ranges[0].from == 0);
  CHECK(backlog.ranges[0].to.position == 200);
  CHECK(backlog.bytes == 300);
  CHECK(state.take_backlog(list.all()).ranges.empty());
}

TEST_CASE("A sync makes durable only what was written before it began") {
  DurabilityState state(Durability::kSync);
  write_one(state);
  const Backlog backlog = state.take_backlog({});
  write_one(state);
  CHECK(state.durable_offset() == 0);
  state.finish_sync(backlog);
  CHECK(state.durable_offset() == 1);
  CHECK(state.end_offset() == 2);
}

TEST_CASE("Bytes that were cut off before their sync are still handed back to the store") {
  DurabilityState state(Durability::kSync);
  write_one(state);
  state.reset(0);
  const Backlog backlog = state.take_backlog({});
  CHECK(backlog.ranges.empty());
  CHECK(backlog.bytes == 100);
}

TEST_CASE("With the page cache trusted only the write that reaches the flush count waits") {
  DurabilityState state(Durability::kOs);
  const LogConfig config{.flush_records = 3, .flush_delay = Millis(50)};
  CHECK(write_one(state, config) == Millis(50));
  CHECK(write_one(state, config) == std::nullopt);
  const Backlog too_early = state.take_backlog({});
  CHECK_FALSE(too_early.may_be_journaled);
  write_one(state, config);
  write_one(state, config);
  CHECK(write_one(state, config) == Millis::zero());
  state.finish_sync(too_early);
  CHECK(state.durable_offset() == 4);
  state.finish_sync(state.take_backlog({}));
  CHECK(state.durable_offset() == 5);
}

TEST_CASE("A failed log comes back only after it is announced and restored and checkpointed") {
  LogHealth health;
  CHECK(health.go_offline(broken_disk(), 7));
  CHECK_FALSE(health.go_offline(broken_disk(), 9));
  CHECK_FALSE(health.recovery_limit());
  CHECK_FALSE(health.restore());
  CHECK(health.await_recovery());
  CHECK(health.recovery_limit() == 7);
  CHECK_FALSE(health.may_checkpoint());
  CHECK(health.restore());
  CHECK(health.may_checkpoint());
  CHECK_FALSE(health.status());
  CHECK(health.go_online());
  CHECK(health.status());
}

TEST_CASE("An abandoned log never comes back") {
  LogHealth health;
  health.go_offline(broken_disk(), 0);
  health.await_recovery();
  health.abandon(broken_disk());
  CHECK_FALSE(health.restore());
  CHECK_FALSE(health.go_offline(broken_disk(), 0));
  CHECK_FALSE(health.status());
}

TEST_CASE("The holder of the maintenance lock sees that somebody wants to interrupt it") {
  MaintenanceLock maintenance;
  auto held = maintenance.acquire();
  CHECK_FALSE(maintenance.is_interrupted());
  std::thread follower([&] { const auto taken = maintenance.interrupt(); });
  while (!maintenance.is_interrupted()) std::this_thread::yield();
  held.unlock();
  follower.join();
  CHECK_FALSE(maintenance.is_interrupted());
  CHECK(maintenance.try_acquire().owns_lock());
}

}  // namespace
}  // namespace baton::storage::test
