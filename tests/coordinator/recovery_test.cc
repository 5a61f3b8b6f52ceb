#include <rocksdb/db.h>

#include <fstream>

#include "coordinator/runtime/materializer.h"
#include "tests/coordinator/simulated_node.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

namespace fs = std::filesystem;
using coordinator::Coordinator;
using Commits = std::map<PartitionIndex, Offset>;

// Longer than RocksDB trails the log.
constexpr Millis kUntilSaved = std::chrono::seconds(3);

// A group's first commit also stores how many partitions the topic has.
constexpr int kNotesOfTopics = 1;

class RecoveringNode : public SimulatedNode {
 public:
  RecoveringNode() {
    topics.create("orders", 100);
    start();
  }

  void commit(PartitionIndex partition, Offset offset) {
    ok(ok(call(coordinator::CommitRequest{"billing", {}, {{{"orders", partition}, {}, offset}}})).at(0));
  }

  void erase(PartitionIndex partition) {
    ok(ok(call(coordinator::DeleteOffsetsRequest{"billing", {{"orders", partition}}})).at(0));
  }

  Commits commits() {
    Commits found;
    for (const auto& each : ok(call(coordinator::FetchOffsetsRequest{"billing"})))
      found[each.where.partition] = each.committed.offset;
    return found;
  }

  void save_and_stop() {
    advance(kUntilSaved);
    stop();
  }

  void become_follower() {
    coordinator().runtime().resign(0);
    log.set_leads(false);
    advance(kUntilSaved);
  }

  void follow_until_saved() {
    coordinator().runtime().on_follower_committed(0);
    advance(kUntilSaved);
  }

  void take_over() {
    log.set_leads(true);
    coordinator().runtime().become_leader(0, 100);
    settle();
  }

  Pending<void> when_loaded() {
    auto loaded = std::make_shared<std::optional<Status>>();
    coordinator().runtime().when_loaded([loaded](Status outcome) { *loaded = std::move(outcome); });
    return loaded;
  }
};

std::unique_ptr<rocksdb::DB> open_rocksdb(const fs::path& folder) {
  rocksdb::DB* db = nullptr;
  REQUIRE(rocksdb::DB::Open({}, folder, &db).ok());
  return std::unique_ptr<rocksdb::DB>(db);
}

void replace_folder(const fs::path& target, const fs::path& source) {
  fs::remove_all(target);
  fs::copy(source, target);
}

TEST_CASE("A commit keeps every field across a restart with or without RocksDB") {
  RecoveringNode node;
  ok(node.call(coordinator::CommitRequest{"billing", {}, {{{"orders", 3}, {}, 42, 7, "note"}}}));
  const coordinator::CommittedOffset expected{42, 7, "note", ManualScheduler::kStartTime,
                                              node.topics.find("orders")->id};
  node.save_and_stop();
  if (GENERATE(false, true)) fs::remove_all(node.store_folder());
  node.start();
  CHECK((ok(node.call(coordinator::FetchOffsetsRequest{"billing"})).at(0).committed == expected));
}

TEST_CASE("A restart replays only the tail that RocksDB lacks") {
  RecoveringNode node;
  for (Offset offset = 1; offset <= 200; ++offset) node.commit(0, offset);
  node.commit(1, 1);
  node.advance(kUntilSaved);
  node.erase(1);
  node.commit(2, 2);
  const std::size_t read_before = node.log.batches_read();
  node.restart();
  CHECK(node.commits() == Commits{{0, 200}, {2, 2}});
  CHECK(node.log.batches_read() - read_before == 3);  // The checkpoint's batch, and the two after it.
}

TEST_CASE("A deleted RocksDB is rebuilt from a compacted log") {
  RecoveringNode node;
  Commits expected;
  for (Offset offset = 0; offset < 300; ++offset) {
    const auto partition = static_cast<PartitionIndex>(offset % 70);
    node.commit(partition, expected[partition] = offset);
  }
  node.erase(5);
  expected.erase(5);
  node.commit(99, expected[99] = 1);
  node.save_and_stop();
  node.log.compact();
  REQUIRE(node.log.batch_count() == expected.size() + kNotesOfTopics);

  fs::remove_all(node.store_folder());
  node.start();
  CHECK(node.commits() == expected);
}

TEST_CASE("Compaction may advance only as far as RocksDB has stored") {
  RecoveringNode node;
  node.commit(0, 1);
  node.commit(1, 1);
  CHECK(node.log.compaction_limit() == 0);
  node.advance(kUntilSaved);
  CHECK(node.log.compaction_limit() == 1 + kNotesOfTopics);

  node.erase(0);
  node.commit(1, 2);
  node.log.compact();
  node.restart();
  CHECK(node.commits() == Commits{{1, 2}});
}

TEST_CASE("An old copy of RocksDB does not resurrect a commit whose tombstone was compacted") {
  RecoveringNode node;
  const TempDir backup;
  node.commit(0, 1);
  node.commit(1, 1);
  node.save_and_stop();
  replace_folder(backup.path(), node.store_folder());

  node.start();
  node.erase(0);
  node.commit(2, 2);
  node.save_and_stop();
  node.log.compact();
  replace_folder(node.store_folder(), backup.path());
  node.start();
  CHECK(node.commits() == Commits{{1, 1}, {2, 2}});
}

TEST_CASE("A RocksDB that is ahead of the log is rebuilt") {
  RecoveringNode node;
  const TempDir ahead;
  node.commit(0, 1);
  node.commit(0, 2);
  node.commit(1, 2);
  node.save_and_stop();
  replace_folder(ahead.path(), node.store_folder());
  node.log.keep_batches(1);
  node.start();
  CHECK(node.commits() == Commits{{0, 1}});

  // Even once the log has grown past its position again.
  for (const PartitionIndex partition : {7, 8, 9}) node.commit(partition, 3);
  node.stop();
  replace_folder(node.store_folder(), ahead.path());
  node.start();
  CHECK(node.commits() == Commits{{0, 1}, {7, 3}, {8, 3}, {9, 3}});
}

TEST_CASE("A damaged RocksDB is rebuilt") {
  RecoveringNode node;
  node.commit(0, 1);
  node.save_and_stop();
  node.start();  // Opening moves the first commit into a table file.
  node.commit(1, 2);
  node.save_and_stop();

  const std::string victim = GENERATE("CURRENT", "MANIFEST", ".sst", ".log");
  const std::string damage = GENERATE("overwrite", "truncate", "remove");
  CAPTURE(victim, damage);
  int damaged = 0;
  for (const auto& file : fs::directory_iterator(node.store_folder())) {
    if (!contains(file.path().filename().string(), victim)) continue;
    ++damaged;
    if (damage == "overwrite") std::fstream(file.path()).seekp(8) << "garbage";
    if (damage == "truncate") fs::resize_file(file, file.file_size() / 2);
    if (damage == "remove") fs::remove(file);
  }
  REQUIRE(damaged > 0);
  node.start();
  CHECK(node.commits() == Commits{{0, 1}, {1, 2}});
}

TEST_CASE("A RocksDB that has silently lost a record is rebuilt") {
  RecoveringNode node;
  node.commit(0, 1);
  node.commit(1, 2);
  node.save_and_stop();
  {
    const std::unique_ptr<rocksdb::DB> db = open_rocksdb(node.store_folder());
    const std::unique_ptr<rocksdb::Iterator> entry(db->NewIterator({}));
    entry->SeekToLast();
    REQUIRE(db->Delete({}, entry->key()).ok());
  }
  node.start();
  CHECK(node.commits() == Commits{{0, 1}, {1, 2}});
}

TEST_CASE("A store that has moved to memory serves without its folder") {
  RecoveringNode node;
  node.commit(0, 1);
  node.commit(1, 2);
  node.stop();
  auto store = std::make_unique<coordinator::StateStore>(node.store_folder());
  ok(store->open());
  ok(store->reset(coordinator::StateStore::Medium::kMemory));
  fs::remove_all(node.store_folder());

  coordinator::Materializer materializer(std::string(kOffsetsTopic), std::move(store), node.log);
  CHECK(ok(materializer.load(0)).size() == 2 + kNotesOfTopics);
  ok(materializer.save({0}));
  CHECK(node.log.compaction_limit() == 1 + kNotesOfTopics);
  CHECK(!fs::exists(node.store_folder()));
}

TEST_CASE("A RocksDB folder that cannot be used is reported and left alone") {
  RecoveringNode node;
  const auto open = [&](const fs::path& folder) {
    return Coordinator::open(folder, node.options, node.topics, node.dependencies());
  };

  SECTION("locked") {
    CHECK(code_of(open(node.store_folder())) == ErrorCode::kKafkaStorageError);
    CHECK(fs::exists(node.store_folder() / "CURRENT"));
  }
  SECTION("not a folder") {
    const auto opened = open(node.store_folder() / "CURRENT" / "inside");
    REQUIRE(code_of(opened) == ErrorCode::kKafkaStorageError);
    CHECK(contains(opened.error().message, "inside"));
  }
  SECTION("newer") {
    node.stop();
    REQUIRE(open_rocksdb(node.store_folder())->Put({}, "format", "2").ok());
    CHECK(code_of(open(node.store_folder())) == ErrorCode::kUnsupportedVersion);
  }
}

TEST_CASE("While a partition loads an offset fetch is told to retry and never that there is no offset") {
  RecoveringNode node;
  node.commit(0, 1);
  node.stop();
  fs::remove_all(node.store_folder());
  node.open();
  const Pending<void> loaded = node.when_loaded();
  const auto fetched = node.send(coordinator::FetchOffsetsRequest{"billing"});
  node.groups_thread.run_ready();
  CHECK(code_of(fetched->value()) == ErrorCode::kCoordinatorLoadInProgress);
  CHECK(!loaded->has_value());

  node.settle();
  ok(loaded->value());
  CHECK(node.commits() == Commits{{0, 1}});
}

TEST_CASE("A failure to load is reported and retried") {
  RecoveringNode node;
  node.commit(0, 1);
  node.stop();
  node.log.set_readable(false);
  node.open();
  const Pending<void> loaded = node.when_loaded();
  CHECK(code_of(node.call(coordinator::FetchOffsetsRequest{"billing"})) ==
        ErrorCode::kCoordinatorLoadInProgress);
  REQUIRE(code_of(loaded->value()) == ErrorCode::kCoordinatorNotAvailable);
  CHECK(contains(loaded->value().error().message, "the disk cannot be read"));
  CHECK(code_of(node.call(coordinator::FetchOffsetsRequest{"billing"})) ==
        ErrorCode::kCoordinatorNotAvailable);

  node.log.set_readable(true);
  node.advance(std::chrono::seconds(1));
  CHECK(node.commits() == Commits{{0, 1}});
}

TEST_CASE("RocksDB never holds a commit that was truncated") {
  RecoveringNode node;
  node.commit(0, 1);
  node.log.hold();
  const auto lost = node.send(coordinator::CommitRequest{"billing", {}, {{{"orders", 0}, {}, 2}}});
  node.advance(kUntilSaved);
  node.coordinator().runtime().resign(0);
  node.settle();
  CHECK(code_of(lost->value()) == ErrorCode::kNotCoordinator);
  CHECK(code_of(node.call(coordinator::FetchOffsetsRequest{"billing"})) == ErrorCode::kNotCoordinator);

  node.log.lose_held(ErrorCode::kNotLeaderOrFollower);
  node.coordinator().runtime().become_leader(0, 9);
  node.settle();
  node.commit(1, 3);
  node.save_and_stop();
  node.start();
  CHECK(node.commits() == Commits{{0, 1}, {1, 3}});
}

TEST_CASE("A deposed coordinator never shows a truncated commit once the high watermark has passed it") {
  RecoveringNode node;
  RecoveringNode successor;
  successor.topics = node.topics;
  node.commit(0, 1);
  successor.log.copy_from(node.log);
  successor.take_over();

  node.log.hold();
  const auto lost = node.send(coordinator::CommitRequest{"billing", {}, {{{"orders", 0}, {}, 2}}});
  node.become_follower();
  node.follow_until_saved();
  node.log.lose_held(ErrorCode::kNotLeaderOrFollower);
  successor.commit(1, 3);
  successor.commit(2, 4);
  node.log.copy_from(successor.log);
  node.follow_until_saved();
  CHECK(code_of(lost->value()) == ErrorCode::kNotCoordinator);

  const std::size_t read_before = node.log.batches_read();
  node.take_over();
  CHECK(node.commits() == Commits{{0, 1}, {1, 3}, {2, 4}});
  CHECK(node.log.batches_read() - read_before == 1);  // So all of that came from RocksDB.
}

TEST_CASE("A follower keeps RocksDB and compaction up to date and takes over with the tail alone") {
  RecoveringNode leader;
  RecoveringNode node;
  node.topics = leader.topics;
  node.become_follower();
  const std::size_t calls_before = node.log.bounds_calls();
  for (Offset offset = 1; offset <= 100; ++offset) {
    leader.commit(0, offset);
    node.log.copy_from(leader.log);
    node.coordinator().runtime().on_follower_committed(0);
  }
  node.advance(kUntilSaved);
  CHECK(node.log.bounds_calls() - calls_before == 1);
  CHECK(node.log.compaction_limit() == 99 + kNotesOfTopics);
  CHECK(code_of(node.call(coordinator::FetchOffsetsRequest{"billing"})) == ErrorCode::kNotCoordinator);

  leader.commit(1, 7);
  node.log.copy_from(leader.log);
  const std::size_t read_before = node.log.batches_read();
  node.take_over();
  CHECK(node.commits() == Commits{{0, 100}, {1, 7}});
  CHECK(node.log.batches_read() - read_before == 2);
}

TEST_CASE("A stale high watermark on a follower causes no rebuild") {
  RecoveringNode node;
  for (Offset offset = 1; offset <= 50; ++offset) node.commit(0, offset);
  node.advance(kUntilSaved);
  node.become_follower();
  const std::size_t read_before = node.log.batches_read();
  node.log.set_high_watermark(GENERATE(0, 20, 49));
  node.follow_until_saved();
  CHECK(node.log.compaction_limit() == 49 + kNotesOfTopics);
  node.log.set_high_watermark(50 + kNotesOfTopics);
  node.follow_until_saved();
  CHECK(node.log.batches_read() - read_before == 1);
}

TEST_CASE("Loading waits until the log leads and asks less often as time passes") {
  using namespace std::chrono_literals;
  RecoveringNode node;
  node.commit(0, 1);
  node.become_follower();
  node.coordinator().runtime().become_leader(0, 9);
  const auto asks_during = [&](Millis time) {
    const std::size_t before = node.log.bounds_calls();
    node.advance(time);
    return node.log.bounds_calls() - before;
  };
  CHECK(asks_during(100ms) == 11);
  asks_during(10s);
  CHECK(asks_during(60s) == 120);
  CHECK(code_of(node.call(coordinator::FetchOffsetsRequest{"billing"})) ==
        ErrorCode::kCoordinatorLoadInProgress);

  node.log.set_leads(true);
  node.advance(500ms);
  CHECK(node.commits() == Commits{{0, 1}});
}

TEST_CASE("A commit too large for one batch is split and no part follows a refused one") {
  RecoveringNode node;
  node.topics.create("wide", 5000);
  coordinator::CommitRequest request{.group_id = "wide"};
  for (PartitionIndex partition = 0; partition < 5000; ++partition) {
    request.offsets.push_back(
        {.where = {"wide", partition}, .offset = 1, .metadata = std::string(4096, 'm')});
  }
  node.log.refuse_appends(1);
  CHECK(code_of(node.call(request)) == ErrorCode::kCoordinatorNotAvailable);
  CHECK(node.log.batch_count() == 0);

  ok(node.call(request));
  CHECK(node.log.batch_count() == 2);
  node.restart();
  CHECK(ok(node.call(coordinator::FetchOffsetsRequest{"wide"})).size() == 5000);
}

}  // namespace
}  // namespace baton::test
