// Runs a seeded workload, and before every change to the disk checks what a power cut there would leave.
#include <algorithm>
#include <map>
#include <set>

#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

constexpr int kSteps = 120;
constexpr TimestampMs kStepMs = 1000;

// What has been asked of one log, and what it has promised.
struct Expectation {
  LogId id;
  bool compacted = false;
  // By offset; the last few may not have been stored.
  TestRecords sent;
  Offset acknowledged_end = 0;
  Offset acknowledged_start = 0;
  // A deletion that is under way may have got this far.
  Offset highest_start = 0;
  std::set<Offset> compacted_away;
  enum class Life : std::uint8_t { kAlive, kBeingRemoved, kRemoved } life = Life::kAlive;
};

// Each key must have its latest value, or none if that is a tombstone.
void check_latest_values(const Expectation& expected, const TestRecords& found, Offset end) {
  const auto values_after = [](auto first, auto last) {
    std::map<std::string, std::optional<std::string>> values;
    for (; first != last; ++first) values[first->key] = first->value;
    std::erase_if(values, [](const auto& entry) { return !entry.second; });
    return values;
  };
  REQUIRE(values_after(found.begin(), found.end()) ==
          values_after(expected.sent.begin(), expected.sent.begin() + end));
}

void check_log(PartitionLog& log, const Expectation& expected) {
  const Offset start = log.start_offset();
  const Offset end = log.end_offset();
  INFO("log " << expected.id.topic << "/" << expected.id.partition << " from " << start << " to " << end);
  REQUIRE(end >= expected.acknowledged_end);
  REQUIRE(end <= std::ssize(expected.sent));
  REQUIRE(start >= expected.acknowledged_start);
  REQUIRE(start <= expected.highest_start);

  const TestRecords found = read_all(log);
  for (const TestRecord& record : found) {
    if (record != expected.sent.at(static_cast<std::size_t>(record.offset))) FAIL("wrong record " << record);
    if (expected.compacted_away.contains(record.offset)) FAIL("resurrected record " << record);
  }
  if (expected.compacted) {
    check_latest_values(expected, found, end);
  } else {
    REQUIRE(offsets_of(found) == offset_range(start, end));
  }
}

class Workload {
 public:
  Workload(unsigned seed, bool with_journal) : random_(seed) {
    // Small limits bring every path into play: both kinds of sync, a full journal, the file cache.
    live_.options.max_journaled_bytes = with_journal ? 400 : 0;
    live_.options.journal_bytes = 3000;
    live_.options.max_open_files = 3;
    live_.options.max_separate_syncs = 6;
    live_.options.compaction_memory_bytes = 300;
    logs_ = {{.id = log_id("plain", 0)},
             {.id = log_id("plain", 1)},
             {.id = log_id("compacted"), .compacted = true},
             {.id = log_id("doomed")}};
  }

  int run() {
    watch_disk();
    for (int step = 0; step < kSteps; ++step) {
      INFO("step " << step);
      live_.now += kStepMs;
      take_step();
    }
    check_cut();
    live_.disk->before_change = nullptr;
    return cuts_;
  }

 private:
  unsigned roll(unsigned sides) { return static_cast<unsigned>(random_() % sides); }

  void watch_disk() {
    live_.disk->before_change = [this] { check_cut(); };
  }

  static PartitionLog& open(TestStore& store, const Expectation& expected) {
    store.config = {.delete_old = !expected.compacted,
                    .compact = expected.compacted,
                    .retention = Millis(40 * kStepMs),
                    .segment_bytes = 350,
                    .segment_age = Millis(15 * kStepMs),
                    .min_cleanable_dirty_ratio = 0.1,
                    .delete_retention = Millis(5 * kStepMs)};
    return store.log(expected.id);
  }

  void take_step() {
    const unsigned choice = roll(100);
    if (choice < 50) return append(logs_[roll(3) == 0 ? 2 : roll(4)]);
    if (choice < 72) return sync();
    if (choice < 76) return ok(live_.store().checkpoint());
    if (choice < 86) return clean();
    if (choice < 90) return delete_before(logs_[roll(2)]);
    if (choice < 92) return remove_and_replace(logs_[3]);
    if (choice < 95) return fail_a_sync();
    restart();
  }

  void append(Expectation& expected) {
    PartitionLog& log = open(live_, expected);
    for (unsigned batches = 1 + roll(3); batches > 0; --batches) {
      TestRecords records;
      for (unsigned count = 1 + roll(3); count > 0; --count) {
        TestRecord record{.key = "k" + std::to_string(roll(8)),
                          .value = std::to_string(++serial_) + std::string(roll(40), '.'),
                          .timestamp = live_.now,
                          .offset = std::ssize(expected.sent)};
        if (roll(5) == 0) record.value.reset();
        expected.sent.push_back(record);
        records.push_back(record);
      }
      REQUIRE(ok(log.append(batch_of(records), 0)).base_offset == records.front().offset);
    }
  }

  // Promises count from the moment that the listener could pass them on.
  void sync() {
    for (Expectation& expected : logs_) {
      PartitionLog& log = open(live_, expected);
      log.set_listener([&log, &expected] {
        if (log.status()) expected.acknowledged_end = log.durable_offset();
      });
    }
    live_.store().sync();
  }

  void clean() {
    for (Expectation& expected : logs_) {
      open(live_, expected);
      const auto first_young = std::ranges::find_if(expected.sent, [this](const TestRecord& record) {
        return live_.now - record.timestamp <= 40 * kStepMs;
      });
      if (expected.compacted) continue;
      expected.highest_start = std::max<Offset>(expected.highest_start, first_young - expected.sent.begin());
    }
    live_.store().clean();
    for (Expectation& expected : logs_) note_removals(expected);
  }

  void note_removals(Expectation& expected) {
    PartitionLog& log = open(live_, expected);
    expected.acknowledged_start = log.start_offset();
    const Offsets present = offsets_of(read_all(log));
    for (Offset offset = 0; offset < log.end_offset(); ++offset) {
      if (!std::ranges::binary_search(present, offset)) expected.compacted_away.insert(offset);
    }
  }

  void delete_before(Expectation& expected) {
    const Offset offset = roll(static_cast<unsigned>(expected.acknowledged_end) + 1);
    expected.highest_start = std::max(expected.highest_start, offset);
    expected.acknowledged_start = ok(open(live_, expected).delete_before(offset));
  }

  // The new topic has the same name.
  void remove_and_replace(Expectation& expected) {
    expected.life = Expectation::Life::kBeingRemoved;
    ok(live_.store().remove_topic(expected.id.topic, expected.id.topic_id));
    expected.life = Expectation::Life::kRemoved;
    removed_.push_back(expected);
    LogId successor = expected.id;
    ++successor.topic_id.bytes.back();
    expected = {.id = successor};
  }

  // Whichever file is synced next fails, in a round of syncs or in a checkpoint.
  void fail_a_sync() {
    append(logs_[roll(3)]);
    live_.disk->fail_next_sync_of = "/";
    live_.disk->failed_sync_keeps_bytes = roll(2) == 0;
    if (roll(2) == 0) std::ignore = live_.store().checkpoint();
    sync();
    live_.disk->fail_next_sync_of.reset();
    ok(live_.store().checkpoint());
    accept_recovered_logs();
  }

  void restart() {
    const unsigned choice = roll(3);
    if (choice == 0) {
      live_.close();
    } else if (choice == 1) {
      live_.kill();
    } else {
      live_.cut_power(&random_);
      watch_disk();
    }
    live_.store();
    accept_recovered_logs();
  }

  void accept_recovered_logs() {
    for (Expectation& expected : logs_) {
      PartitionLog& log = open(live_, expected);
      check_log(log, expected);
      expected.sent.resize(static_cast<std::size_t>(log.end_offset()));
      expected.acknowledged_end = log.durable_offset();
    }
  }

  void check_cut() {
    INFO("cut " << ++cuts_);
    TestStore survivor;
    survivor.disk = live_.disk->after_power_cut(&random_);
    survivor.now = live_.now;
    for (const Expectation& expected : logs_) {
      if (expected.life == Expectation::Life::kAlive) check_log(open(survivor, expected), expected);
    }
    const std::vector<StoredTopic> topics = ok(survivor.store().stored_topics());
    for (const Expectation& gone : removed_) {
      REQUIRE(std::ranges::count(topics, StoredTopic{gone.id.topic, gone.id.topic_id}) == 0);
    }
  }

  std::mt19937 random_;
  std::vector<Expectation> logs_;
  std::vector<Expectation> removed_;
  TestStore live_;
  int serial_ = 0;
  int cuts_ = 0;
};

void run_seeds(bool with_journal) {
  for (unsigned seed = 1; seed <= seed_count(3); ++seed) {
    INFO("seed " << seed);
    CHECK(Workload(seed, with_journal).run() > kSteps);
  }
}

TEST_CASE("No power cut loses an acknowledged record or resurrects a deleted one with the journal") {
  run_seeds(/*with_journal=*/true);
}

TEST_CASE("No power cut loses an acknowledged record or resurrects a deleted one without the journal") {
  run_seeds(/*with_journal=*/false);
}

}  // namespace
}  // namespace baton::storage::test
