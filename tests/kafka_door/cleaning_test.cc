// What retention, compaction and deletion leave, to readers and on the disk.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/support/kafka/door.h"

namespace baton::test {
namespace {

namespace fs = std::filesystem;

struct CleaningNode {
  void create(const Settings& settings) {
    REQUIRE(door.create(placed_on({1}), settings).error_code == ErrorCode::kNone);
  }

  void append_from(int hours_ago, NullableBytes key, std::string_view value) {
    const TimestampMs time = wall_now() - Millis(std::chrono::hours(hours_ago)).count();
    REQUIRE(door.produce(batch_of_records({{time, key, value}})).error_code == ErrorCode::kNone);
  }

  bool any_file_holds(std::string_view text) const {
    std::error_code error;  // The node may be removing folders.
    for (fs::recursive_directory_iterator entry(broker.data_dir(), error); !error && entry != fs::end(entry);
         entry.increment(error)) {
      if (!entry->is_regular_file(error) || entry->path().filename() == "reserve") continue;
      if ((std::ostringstream() << std::ifstream(entry->path(), std::ios::binary).rdbuf())
              .view()
              .contains(text))
        return true;
    }
    return static_cast<bool>(error);
  }

  BrokerProcess broker{{.settings = {{"log.retention.check.interval.ms", "50"},
                                     {"log.flush.offset.checkpoint.interval.ms", "100"},
                                     {"log.journal.bytes", "1048576"}}}};
  Door door{broker};
};

TEST_CASE_METHOD(CleaningNode, "Old records expire although a new one follows them at once") {
  create({{"segment.ms", "3600000"}});
  for (const int hours_ago : {72, 48, 0}) append_from(hours_ago, "k", std::to_string(hours_ago));
  REQUIRE(door.configure("retention.ms", "86400000") == ErrorCode::kNone);
  REQUIRE(eventually([&] { return door.earliest().offset == 2; }));
  CHECK(door.read(2) == Values{"0"});
  CHECK(broker.process().wait_for_err("retention deleted offsets 0 to 1 of orders/0"));
}

TEST_CASE_METHOD(CleaningNode, "Old records are compacted although a new one follows them at once") {
  create({{"segment.ms", "3600000"}, {"cleanup.policy", "compact"}, {"min.cleanable.dirty.ratio", "0"}});
  for (const int hours_ago : {72, 48, 0}) append_from(hours_ago, "k", std::to_string(hours_ago));
  REQUIRE(eventually([&] { return door.read() == Values{"48", "0"}; }));
}

TEST_CASE_METHOD(CleaningNode, "A record without a key goes when its topic comes to be compacted") {
  create({{"segment.ms", "1"}, {"min.cleanable.dirty.ratio", "0"}});
  append_from(0, std::nullopt, "keyless");
  append_from(0, "k", "keyed");
  REQUIRE(door.configure("cleanup.policy", "compact") == ErrorCode::kNone);
  REQUIRE(eventually([&] { return door.read() == Values{"keyed"}; }));
}

TEST_CASE_METHOD(CleaningNode, "An idle topic is compacted within its largest lag") {
  create(
      {{"cleanup.policy", "compact"}, {"max.compaction.lag.ms", "200"}, {"min.cleanable.dirty.ratio", "1"}});
  for (const char* value : {"a", "b", "c"}) append_from(0, "k", value);
  REQUIRE(eventually([&] { return door.read() == Values{"c"}; }));
  append_from(0, "k", "d");
  REQUIRE(eventually([&] { return door.read() == Values{"d"}; }));
}

TEST_CASE_METHOD(CleaningNode, "Deleted records leave every file of the data folder") {
  const std::string secret = "card 4111 1111 1111 1111";
  create({{"min.cleanable.dirty.ratio", "0"}});
  append_from(1, "k", secret);
  REQUIRE(any_file_holds(secret));
  SECTION("with their topic") { REQUIRE(door.remove("orders") == ErrorCode::kNone); }
  SECTION("by retention") { REQUIRE(door.configure("retention.ms", "1") == ErrorCode::kNone); }
  SECTION("by trimming") { REQUIRE(door.delete_before(1).error_code == ErrorCode::kNone); }
  SECTION("by compaction") {
    append_from(1, "k", "redacted");
    REQUIRE(door.configure("cleanup.policy", "compact") == ErrorCode::kNone);
    REQUIRE(door.configure("segment.ms", "1") == ErrorCode::kNone);
  }
  CHECK(eventually([&] { return !any_file_holds(secret); }));
}

TEST_CASE_METHOD(CleaningNode, "A new data folder is private to its owner") {
  create({});
  append_from(0, "k", "v");
  broker.stop();
  std::vector<fs::path> paths{broker.data_dir()};
  paths.insert(paths.end(), fs::recursive_directory_iterator(broker.data_dir()), {});
  for (const fs::path& path : paths) {
    CAPTURE(path);
    CHECK((fs::status(path).permissions() & ~fs::perms::owner_all) == fs::perms::none);
  }
}

}  // namespace
}  // namespace baton::test
