// The data folder, many partitions, and the store's own threads on real files.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "proto/record_reader.h"
#include "storage/durability/syncer.h"
#include "storage/files/file_io.h"
#include "storage/log/shared_log.h"
#include "tests/storage/test_store.h"
#include "tests/support/eventually.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace baton::storage::test {
namespace {

using namespace std::chrono_literals;
using baton::test::TempDir;

std::string failure_to_open(const std::string& folder) {
  const auto store = LogStore::open(local_file_system(), folder);
  REQUIRE_FALSE(store.has_value());
  return store.error().message;
}

TEST_CASE("A data folder that is locked or unwritable or newer is refused") {
  const TempDir dir;
  const std::string folder = dir.path() / "a" / "data";
  auto store = ok(LogStore::open(local_file_system(), folder));
  CHECK(contains(failure_to_open(folder), "locked by another batond"));
  CHECK(contains(failure_to_open(folder + "/lock/below-a-file"), "is not writable"));
  store.reset();
  ok(LogStore::open(local_file_system(), folder));

  const auto version = ok(create_empty(local_file_system(), folder + "/format-version"));
  ok(write_at(*version, 0, "3\n"));
  CHECK(contains(failure_to_open(folder), "has format 3, from a newer Baton"));
  ok(write_at(*version, 0, "x\n"));
  CHECK(contains(failure_to_open(folder), "should hold a version number"));
}

TEST_CASE("Idle partitions cost no file access") {
  TestStore t;
  for (int partition = 0; partition < 500; ++partition) {
    ok(t.log(log_id("orders", partition)).append(batch_of({{.key = "k"}}), 0));
  }
  t.close();
  std::uint64_t calls = t.disk->calls;
  t.store();
  CHECK(t.disk->calls - calls < 30);

  calls = t.disk->calls;
  Offset total = 0;
  for (int partition = 0; partition < 20'000; ++partition)
    total += t.log(log_id("orders", partition)).end_offset();
  t.store().clean();
  ok(t.store().checkpoint());
  CHECK(total == 500);
  CHECK(t.disk->calls == calls);
  CHECK(t.disk->open_files == 1);
}

TEST_CASE("One sync covers small writes to many partitions and few files stay open") {
  TestStore t;
  t.options.max_open_files = 10;
  t.append_many(1);
  t.store().sync();
  const std::uint64_t syncs = t.disk->syncs;
  for (int partition = 0; partition < 200; ++partition) {
    ok(t.log(log_id("many", partition)).append(batch_of({{.key = "k"}}), 0));
  }
  t.store().sync();
  CHECK(t.disk->syncs == syncs + 1);
  // The journal and the recovery points are open too.
  CHECK(t.disk->open_files == 12);
  for (int pass = 0; pass < 5; ++pass) t.store().clean();
  CHECK(t.disk->open_files == 2);

  t.cut_power();
  for (int partition = 0; partition < 200; ++partition) {
    REQUIRE(read_all(t.log(log_id("many", partition))).size() == 1);
  }
}

// Passes a log's requests for syncs to a syncer, and ignores those for checkpoints.
class SyncOnly final : public BackgroundJobs {
 public:
  explicit SyncOnly(Syncer& syncer) : syncer_(syncer) {}

  void request_sync(std::shared_ptr<SharedLog> log, Millis delay) override {
    syncer_.add(std::move(log), delay);
  }
  void request_checkpoint(std::shared_ptr<SharedLog> /*log*/, Millis /*delay*/) override {}
  Status checkpoint_now(std::shared_ptr<SharedLog> /*log*/) override { return {}; }

 private:
  Syncer& syncer_;
};

TEST_CASE("A full journal file asks for a checkpoint but a checkpoint under way does not") {
  SimulatedDisk disk;
  const auto context =
      std::make_shared<StoreContext>(disk, "/data", StoreOptions{}, ok(disk.open_volume("/data")));
  Journal journal(disk, "/data", /*file_bytes=*/4000, /*retired=*/0);
  int requests = 0;
  ForkJoinPool no_helpers;
  Syncer syncer(*context, journal, nullptr, no_helpers, [&] { ++requests; });
  SyncOnly jobs(syncer);
  context->jobs = &jobs;
  const auto log = make_partition_log(std::make_shared<SharedLog>(LogHome{.store = context, .id = log_id()}));
  log->reconfigure(std::make_shared<LogConfig>());
  const auto write_over_half_a_file = [&] {
    ok(log->append(batch_of({{.key = "k", .value = std::string(2500, 'v')}}), 0));
    syncer.sync();
  };

  write_over_half_a_file();
  journal.seal();
  write_over_half_a_file();
  CHECK(requests == 0);
  write_over_half_a_file();
  CHECK(requests == 1);
}

TEST_CASE("The recovery points do not grow without bound") {
  TestStore t;
  for (ProducerId id = 0; id < 2000; ++id) ok(t.log().append(batch_of({{.key = "k"}}, {id, 0, 0}), 0));
  for (int i = 0; i < 80; ++i) {
    t.append_many(1);
    ok(t.store().checkpoint());
  }
  CHECK(t.disk->contents("/data/recovery-points").size() < 1'500'000);
  t.cut_power();
  CHECK(t.log().end_offset() == 2080);
  CHECK(ok(t.log().append(batch_of({{.key = "k"}}, {5, 0, 0}), 0)).duplicate);
}

TEST_CASE("Removing a topic takes all its logs and nothing else") {
  TestStore t;
  const LogId old = log_id();
  LogId namesake = old;
  namesake.topic_id = Uuid::random();
  ok(t.disk->create_folder("/data/logs/orders/notes"));
  for (const LogId& id : {old, log_id("orders", 1), namesake})
    ok(t.log(id).append(batch_of({{.key = "k"}}), 0));
  t.close();
  const auto held = t.store().open_log(old, std::make_shared<LogConfig>());
  t.append_many(1);
  t.store().sync();
  CHECK(ok(t.store().stored_topics()).size() == 2);

  ok(t.store().remove_topic(old.topic, old.topic_id));
  ok(t.store().remove_topic(old.topic, old.topic_id));
  ok(t.store().remove_topic("never-written", Uuid::random()));
  CHECK(code_of(t.store().remove_topic("..", old.topic_id)) == ErrorCode::kInvalidTopicException);
  CHECK(code_of(held->append(batch_of({{.key = "k"}}), 0)) == ErrorCode::kKafkaStorageError);
  t.cut_power();
  CHECK((ok(t.store().stored_topics()) == std::vector<StoredTopic>{{"orders", namesake.topic_id}}));
  CHECK(ok(t.disk->list("/data/logs/orders")).size() == 2);
  CHECK(t.log(namesake).end_offset() == 1);
}

TEST_CASE("A log that outlives its store fails") {
  TestStore t;
  t.append_many(1);
  const auto held = t.store().open_log(log_id(), std::make_shared<LogConfig>());
  t.kill();
  CHECK(code_of(held->append(batch_of({{.key = "k"}}), 0)) == ErrorCode::kKafkaStorageError);
  CHECK(code_of(held->read({.offset = 0})) == ErrorCode::kKafkaStorageError);
  CHECK(code_of(held->delete_before(0)) == ErrorCode::kKafkaStorageError);
}

// Appends one record at a time, waits until it is durable and reads it back. Catch2 is not thread-safe.
Status write_and_read_back(PartitionLog& log, int count) {
  struct Signal {
    std::mutex mutex;
    std::condition_variable changed;
  };
  const auto signal = std::make_shared<Signal>();
  log.set_listener([signal] {
    const std::scoped_lock lock(signal->mutex);
    signal->changed.notify_all();
  });
  for (int i = 0; i < count; ++i) {
    const std::string value(i % 20 == 0 ? 50'000 : 100, 'v');
    BATON_ASSIGN(const Appended appended,
                 log.append(batch_of({{.key = std::to_string(i % 7), .value = value}}), 0));
    std::unique_lock lock(signal->mutex);
    if (!signal->changed.wait_for(lock, 120s, [&] { return log.durable_offset() >= appended.end_offset; })) {
      return fail(ErrorCode::kRequestTimedOut, "offset {} never became durable", appended.base_offset);
    }
    lock.unlock();
    BATON_ASSIGN(ReadResult read, log.read({.offset = std::max<Offset>(0, appended.base_offset - (i % 50))}));
    BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());
    BATON_ASSIGN(const BatchView batch, BatchView::parse(bytes));
    BATON_TRY(batch.verify_checksum());
  }
  return {};
}

TEST_CASE("Many new segments bring the next checkpoint forward") {
  const TempDir dir;
  const auto store = ok(LogStore::open(local_file_system(), dir.path(),
                                       {.checkpoint_interval = 1h, .new_segments_per_checkpoint = 3}));
  for (int partition = 0; partition < 3; ++partition)
    ok(write_and_read_back(*store->open_log(log_id("orders", partition), std::make_shared<LogConfig>()), 1));
  CHECK(baton::test::eventually([&] {
    return baton::test::run_program({"grep", "-qF", "orders", dir.path() / "recovery-points"}).exit_code == 0;
  }));
}

TEST_CASE("Writers and readers run alongside syncs and checkpoints and compaction on real files") {
  constexpr int kRecords = 150;
  const TempDir dir;
  const StoreOptions options{.cleaning_interval = 5ms,
                             .checkpoint_interval = 20ms,
                             .journal_bytes = 20'000,
                             .max_journaled_bytes = 5000,
                             .max_open_files = 4};
  const auto config_of = [](int partition) {
    return std::make_shared<LogConfig>(LogConfig{.delete_old = false,
                                                 .compact = partition % 2 == 1,
                                                 .segment_bytes = 60'000,
                                                 .min_cleanable_dirty_ratio = 0});
  };
  auto store = ok(LogStore::open(local_file_system(), dir.path(), options));
  std::array<Status, 4> outcomes;
  {
    std::vector<std::jthread> writers;
    for (int partition = 0; partition < std::ssize(outcomes); ++partition) {
      writers.emplace_back([&, partition] {
        const auto log = store->open_log(log_id("orders", partition), config_of(partition));
        outcomes.at(static_cast<std::size_t>(partition)) = write_and_read_back(*log, kRecords);
      });
    }
  }
  for (const Status& outcome : outcomes) ok(outcome);
  if (GENERATE(true, false)) ok(store->close());
  store.reset();

  store = ok(LogStore::open(local_file_system(), dir.path(), options));
  for (int partition = 0; partition < std::ssize(outcomes); ++partition) {
    const auto log = store->open_log(log_id("orders", partition), config_of(partition));
    const Offset first_certain = partition % 2 == 1 ? kRecords - 7 : 0;
    CHECK(offsets_of(read_all(*log, first_certain)) == offset_range(first_certain, kRecords));
  }
}

// Every third record has a key of its own, which only retention can remove.
bool has_own_key(Offset offset) { return offset % 3 == 0; }
std::string value_at(Offset offset) { return std::to_string(offset) + std::string(500, 'v'); }

// Checks that a read from `offset` holds the right values, and lacks no record with a key of its own.
// Returns whether it lacks others.
Result<bool> check_survivors(ReadResult read, Offset offset, const PartitionLog& log) {
  BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());
  bool has_gap = false;
  BatchSplitter batches(bytes);
  while (const auto batch = batches.next()) {
    BATON_ASSIGN(auto records, RecordReader::open(*batch));
    const RecordView* record = records.next();
    if (record == nullptr || record->value != value_at(record->offset)) {
      return fail(ErrorCode::kCorruptMessage, "offset {} holds the wrong record", batch->base_offset());
    }
    for (offset = std::max(offset, log.start_offset()); offset < record->offset; ++offset) {
      if (has_own_key(offset)) return fail(ErrorCode::kCorruptMessage, "offset {} is lost", offset);
      has_gap = true;
    }
    offset = record->offset + 1;
  }
  return has_gap;
}

// Reads the log over and over, until compaction has left a gap and retention has passed `goal`.
Status read_until_cleaned(PartitionLog& log, Offset goal, bool may_block) {
  const auto deadline = std::chrono::steady_clock::now() + 120s;
  bool saw_gap = false;
  for (Offset offset = 0; !saw_gap || log.start_offset() < goal; std::this_thread::yield()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return fail(ErrorCode::kRequestTimedOut, "cleaning stopped at offset {}", log.start_offset());
    }
    if (offset < log.start_offset() || offset == log.end_offset()) offset = log.start_offset();
    auto read = log.read({.offset = offset, .may_block = may_block});
    if (read && read->would_block) read = log.read({.offset = offset});
    if (!read && offset < log.start_offset() && read.error().code == ErrorCode::kOffsetOutOfRange) continue;
    BATON_TRY(read);
    const Offset first = std::exchange(offset, read->next_offset);
    BATON_ASSIGN(const bool has_gap, check_survivors(std::move(*read), first, log));
    saw_gap |= has_gap;
    BATON_TRY(log.offset_of_max_timestamp(kNoLimit));
  }
  return {};
}

TEST_CASE("Readers lose nothing while one log is appended to and compacted and trimmed at once") {
  const TempDir dir;
  const StoreOptions options{
      .cleaning_interval = 2ms, .checkpoint_interval = 10ms, .journal_bytes = 20'000, .max_open_files = 3};
  auto store = ok(LogStore::open(local_file_system(), dir.path(), options));
  auto log =
      store->open_log(log_id(), std::make_shared<LogConfig>(LogConfig{.compact = true,
                                                                      .retention = -1ms,
                                                                      .retention_bytes = 60'000,
                                                                      .segment_bytes = 8000,
                                                                      .min_cleanable_dirty_ratio = 0}));
  std::array<Status, 2> outcomes;
  std::atomic<std::size_t> finished = 0;
  Offset end = 0;
  {
    std::vector<std::jthread> readers;
    readers.reserve(outcomes.size());
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      readers.emplace_back([&, i] {
        outcomes.at(i) = read_until_cleaned(*log, /*goal=*/300, /*may_block=*/i == 0);
        ++finished;
      });
    }
    for (; finished < outcomes.size(); ++end) {
      const std::string key = has_own_key(end) ? std::to_string(end) : "shared";
      ok(log->append(batch_of({{.key = key, .value = value_at(end)}}), 0));
      // Holds the writer to the disk's pace.
      if (end % 4 == 0) store->sync();
    }
  }
  for (const Status& outcome : outcomes) ok(outcome);

  store.reset();
  store = ok(LogStore::open(local_file_system(), dir.path(), options));
  log = store->open_log(log_id(), std::make_shared<LogConfig>(LogConfig{.delete_old = false}));
  CHECK(log->end_offset() == end);
  const Offsets kept = offsets_of(read_all(*log));
  for (Offset offset = log->start_offset(); offset < end; ++offset) {
    if (has_own_key(offset)) REQUIRE(std::ranges::binary_search(kept, offset));
  }
}

}  // namespace
}  // namespace baton::storage::test
