// Seeded histories of a follower: under power cuts, and behind a leader that compacts.
#include <algorithm>
#include <map>

#include "proto/batch_filter.h"
#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

constexpr int kHistorySteps = 120;

Offset end_of(const std::string& batch) { return BatchView::trusted(batch).next_offset(); }

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int roll(std::int64_t sides) { return static_cast<int>(random_() % static_cast<std::uint64_t>(sides)); }
  std::mt19937* engine() { return &random_; }

  TestRecords records() {
    TestRecords made;
    for (int count = 1 + roll(3); count > 0; --count) {
      made.push_back(
          {.key = "k" + std::to_string(roll(8)),
           .value = std::to_string(++serial_) + std::string(static_cast<std::size_t>(roll(40)), '.')});
      if (roll(5) == 0) made.back().value.reset();
    }
    return made;
  }

  void stop_somehow(TestStore& store) {
    const int choice = roll(3);
    if (choice == 0) return store.close();
    if (choice == 1) return store.kill();
    store.cut_power(engine());
  }

 private:
  std::mt19937 random_;
  int serial_ = 0;
};

// Before every change to the disk, checks what a power cut there would leave.
class PowerCuts {
 public:
  PowerCuts(unsigned seed, bool with_journal) : dice_(seed) {
    live_.options.max_journaled_bytes = with_journal ? 600 : 0;
    live_.options.journal_bytes = 3000;
    live_.options.max_open_files = 2;
    live_.config = {.delete_old = false, .segment_bytes = 900};
  }

  int run() {
    watch_disk();
    for (int step = 0; step < kHistorySteps; ++step) {
      INFO("step " << step);
      take_step();
    }
    check_cut();
    live_.disk->before_change = nullptr;
    return cuts_;
  }

 private:
  void watch_disk() {
    live_.disk->before_change = [this] { check_cut(); };
  }

  void take_step() {
    const int choice = dice_.roll(100);
    if (choice < 45) return copy();
    if (choice < 67) return sync();
    if (choice < 70) return ok(live_.store().checkpoint());
    if (choice < 83) return truncate();
    if (choice < 87) return restart_at(dice_.roll(3) == 0 ? 0 : dice_.roll(live_.log().end_offset() + 300));
    if (choice < 91) return delete_before();
    if (choice < 94) return fail_a_sync();
    dice_.stop_somehow(live_);
    watch_disk();
    accept_recovered_log();
  }

  void copy() {
    PartitionLog& log = live_.log();
    Offset next = log.end_offset();
    std::string bytes;
    for (int count = 1 + dice_.roll(4); count > 0; --count) {
      const TestRecords records = dice_.records();
      if (next == start_ && start_ > 3 && dice_.roll(2) == 0) {
        next -= std::ssize(records) - 1;
      } else if (dice_.roll(4) == 0) {
        next += dice_.roll(40);
      }
      epoch_ += dice_.roll(4) == 0 ? 1 : 0;
      std::string batch = placed(batch_of(records, {7, 0, sequence_}), next, epoch_);
      sequence_ += static_cast<std::int32_t>(records.size());
      if (dice_.roll(10) == 0)
        batch = ok(filter_batch(BatchView::trusted(batch), [](const RecordView&) { return false; }));
      next = end_of(batch);
      bytes += batch;
      sent_.push_back(std::move(batch));
    }
    ok(log.append_copy(bytes));
  }

  // Promises count from the moment that the listener could pass them on.
  void sync() {
    PartitionLog& log = live_.log();
    log.set_listener([this, &log] {
      if (log.status()) durable_end_ = log.durable_offset();
    });
    live_.store().sync();
  }

  void truncate() {
    PartitionLog& log = live_.log();
    const Offset offset = std::max(start_, log.end_offset() - dice_.roll(dice_.roll(3) == 0 ? 80 : 8));
    Offset end = start_;
    for (const std::string& batch : sent_) end = end_of(batch) <= offset ? end_of(batch) : end;
    durable_end_ = std::min(durable_end_, end);
    ok(log.truncate_to(offset));
    REQUIRE(log.end_offset() == end);
    REQUIRE(log.durable_offset() == end);
    accept_recovered_log();
  }

  void restart_at(Offset offset) {
    PartitionLog& log = live_.log();
    durable_end_ = start_;
    coming_restart_ = offset;
    ok(log.restart_at(offset));
    coming_restart_.reset();
    sent_.clear();
    start_ = highest_start_ = durable_end_ = offset;
  }

  void delete_before() {
    PartitionLog& log = live_.log();
    highest_start_ = start_ + dice_.roll(durable_end_ - start_ + 1);
    start_ = ok(log.delete_before(highest_start_));
    std::erase_if(sent_, [this](const std::string& batch) { return end_of(batch) <= start_; });
  }

  void fail_a_sync() {
    copy();
    live_.disk->fail_next_sync_of = "/";
    live_.disk->failed_sync_keeps_bytes = dice_.roll(2) == 0;
    sync();
    live_.disk->fail_next_sync_of.reset();
    ok(live_.store().checkpoint());
    accept_recovered_log();
  }

  void accept_recovered_log() {
    PartitionLog& log = live_.log();
    check(log);
    std::erase_if(sent_, [&](const std::string& batch) { return end_of(batch) > log.end_offset(); });
    durable_end_ = log.durable_offset();
  }

  // The log must hold the batches that were sent, in order, up to its end.
  void check(PartitionLog& log) const {
    const Offset start = log.start_offset();
    const Offset end = log.end_offset();
    INFO("from " << start << " to " << end);
    REQUIRE(log.damage().first() == std::nullopt);
    if (start == coming_restart_ && end == start) return;
    REQUIRE((start == start_ || start == highest_start_));
    REQUIRE(end >= durable_end_);

    std::vector<std::string> expected = sent_;
    std::erase_if(expected,
                  [&](const std::string& batch) { return end_of(batch) <= start || end_of(batch) > end; });
    REQUIRE((batches_in(log) == expected));
    REQUIRE(end == (expected.empty() ? start : end_of(expected.back())));
    for (const std::string& batch : expected) {
      if (log.epoch_at(end_of(batch) - 1) != BatchView::trusted(batch).leader_epoch()) FAIL("wrong epoch");
    }
  }

  // Were the log to lead now, its last batch would be a duplicate and the one after it would not.
  void check_retries(PartitionLog& log) const {
    const Offset end = log.end_offset();
    if (end == log.start_offset()) return;
    const auto last = std::ranges::find(sent_, end, end_of);
    const Appended retried = ok(log.append(*last, epoch_));
    REQUIRE((retried.duplicate && retried.end_offset == end));
    if (last + 1 == sent_.end()) return;
    const Result<Appended> lost = log.append(*(last + 1), epoch_);
    REQUIRE(!(lost && lost->duplicate));
  }

  void check_cut() {
    INFO("cut " << ++cuts_);
    TestStore survivor;
    survivor.disk = live_.disk->after_power_cut(dice_.engine());
    check(survivor.log());
    check_retries(survivor.log());
  }

  Dice dice_;
  // From the start on; the last few may not have been stored.
  std::vector<std::string> sent_;
  Offset start_ = 0;
  // A deletion that is under way may have got this far.
  Offset highest_start_ = 0;
  Offset durable_end_ = 0;
  std::optional<Offset> coming_restart_;
  LeaderEpoch epoch_ = 0;
  std::int32_t sequence_ = 0;
  int cuts_ = 0;
  TestStore live_;
};

TEST_CASE("No power cut loses a durable copy or resurrects a truncated one") {
  const bool with_journal = GENERATE(true, false);
  for (unsigned seed = 1; seed <= seed_count(4); ++seed) {
    CAPTURE(with_journal, seed);
    CHECK(PowerCuts(seed, with_journal).run() > kHistorySteps);
  }
}

// A leader and a follower that both compact, under the tombstone limit that they share.
class Replicas {
 public:
  explicit Replicas(unsigned seed) : dice_(seed) {
    for (TestStore* node : {&leader_, &follower_}) {
      node->config = {.delete_old = false,
                      .compact = true,
                      .segment_bytes = 300 + dice_.roll(600),
                      .min_cleanable_dirty_ratio = 0,
                      .delete_retention = Millis(3)};
    }
  }

  void run() {
    for (int step = 0; step < 4 * kHistorySteps; ++step) take_step();
    while (follower_.log().end_offset() < leader_.log().end_offset()) fetch();
    REQUIRE(values_in(leader_) == values_);
    REQUIRE(values_in(follower_) == values_);

    for (int round = 0; round < 4; ++round) {
      for (TestStore* node : {&leader_, &follower_}) clean(*node, node->config.segment_age);
    }
    REQUIRE(read_all(follower_.log()) == read_all(leader_.log()));
    REQUIRE(read_all(follower_.log()).size() == values_.size());
  }

 private:
  using Values = std::map<std::string, std::string>;

  static void apply(const TestRecords& records, Values& values) {
    for (const TestRecord& record : records) {
      values.erase(record.key);
      if (record.value) values.emplace(record.key, *record.value);
    }
  }

  static Values values_in(TestStore& node) {
    Values values;
    apply(read_all(node.log()), values);
    return values;
  }

  void take_step() {
    const int choice = dice_.roll(100);
    if (choice < 55) return produce();
    if (choice < 70) return fetch();
    if (choice < 85) return clean(leader_, Millis(2));
    if (choice < 93) return clean(follower_, Millis(2));
    if (choice < 96) return dice_.stop_somehow(follower_);
    // As if it had found damage.
    ok(follower_.log().truncate_to(dice_.roll(follower_.log().end_offset() + 1)));
  }

  void produce() {
    const TestRecords records = dice_.records();
    leader_.append(records);
    apply(records, values_);
  }

  void fetch() {
    const Offset end = follower_.log().end_offset();
    const auto max_bytes = static_cast<std::size_t>(dice_.roll(1000));
    const std::string bytes =
        ok(ok(leader_.log().read({.offset = end, .max_bytes = max_bytes})).take_bytes());
    REQUIRE(bytes.empty() == (end == leader_.log().end_offset()));
    ok(follower_.log().append_copy(bytes));
    if (!bytes.empty())
      REQUIRE(ok(ok(follower_.log().read({.offset = end, .max_bytes = 0})).take_bytes()) ==
              BatchView::trusted(bytes).bytes());
  }

  void clean(TestStore& node, Millis wait) {
    leader_.now = follower_.now += wait.count();
    node.log().set_tombstone_limit(
        std::min(leader_.log().compacted_offset(), follower_.log().compacted_offset()));
    node.store().sync();
    node.store().clean();
  }

  Dice dice_;
  TestStore leader_;
  TestStore follower_;
  Values values_;
};

TEST_CASE("A follower fed by random reads of a compacting leader ends with the same records") {
  for (unsigned seed = 1; seed <= seed_count(10); ++seed) {
    CAPTURE(seed);
    Replicas(seed).run();
  }
}

}  // namespace
}  // namespace baton::storage::test
