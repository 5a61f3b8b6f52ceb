// A log's open and aborted transactions, against a model, through seeded histories.
#include <algorithm>
#include <map>

#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

// One entry for each offset.
struct ModelEntry {
  TestRecord record{};
  ProducerId producer = kNoProducer;  // Unless it is outside transactions.
  std::optional<bool> commits{};      // Set for a marker.
};

// What a log must show, worked out from its entries alone.
struct TransactionModel {
  TransactionModel(const std::vector<ModelEntry>& entries, Offset high_watermark) {
    std::map<ProducerId, std::vector<Offset>> open;
    std::vector<bool> is_kept(entries.size());
    for (Offset offset = 0; const ModelEntry& entry : entries) {
      if (entry.commits) {
        for (const Offset each : open[entry.producer]) is_kept[each] = *entry.commits;
        if (offset >= high_watermark && !open[entry.producer].empty())
          first_unstable = std::min(first_unstable, open[entry.producer].front());
        open.erase(entry.producer);
      } else if (entry.producer == kNoProducer) {
        is_kept[offset] = true;
      } else {
        open[entry.producer].push_back(offset);
      }
      ++offset;
    }
    for (const auto& [producer, offsets] : open) first_unstable = std::min(first_unstable, offsets.front());
    for (Offset offset = 0; offset < std::min<Offset>(first_unstable, std::ssize(entries)); ++offset) {
      if (is_kept[offset]) committed.push_back(entries[offset].record);
    }
  }

  Offset first_unstable = kNoLimit;
  TestRecords committed;
};

TestRecords read_committed(PartitionLog& log) {
  TestRecords records;
  const Offset limit = std::min(log.first_unstable_offset(), log.end_offset());
  for (Offset next = log.start_offset(); next < limit;) {
    ReadResult read = ok(log.read({.offset = next, .limit = limit, .aborted = AbortedBatches::kDrop}));
    next = read.next_offset;
    const std::string bytes = ok(std::move(read).take_bytes());
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) {
      if (!batch->is_control())
        std::ranges::move(records_in({.buffer = std::string(batch->bytes())}), std::back_inserter(records));
    }
  }
  return records;
}

class TransactionHistory {
 public:
  TransactionHistory(unsigned seed, bool is_compacted) : random_(seed), is_compacted_(is_compacted) {
    live_.options.aborted_page_size = 3;
    live_.config = is_compacted ? kCompacted : LogConfig{.segment_age = kCompacted.segment_age};
    live_.config.segment_bytes = 400;
    live_.config.delete_retention = Millis(5000);
  }

  void run() {
    live_.log().set_high_watermark(0);
    for (int step = 0; step < 200; ++step) {
      INFO("step " << step);
      live_.now += 1000;
      take_step();
      check();
    }
  }

 private:
  // Each transaction has an epoch of its own, which is also its number.
  struct Writer {
    std::int16_t epoch = 0;
    std::int32_t sequence = 0;
  };

  unsigned roll(unsigned sides) { return static_cast<unsigned>(random_() % sides); }

  void take_step() {
    const unsigned choice = roll(100);
    const ProducerId producer = 1 + roll(3);
    if (choice < 10) return write(kNoProducer);
    if (choice < 45) return write(producer);
    if (choice < 75) return end(producer, roll(2) == 0);
    if (choice < 82) {
      live_.store().sync();
      high_watermark_ = std::max<Offset>(high_watermark_, std::ssize(entries_) - roll(5));
      return live_.log().set_high_watermark(high_watermark_);
    }
    if (choice < 86) return ok(live_.store().checkpoint());
    if (choice < 92) return live_.roll_and_clean();
    if (choice < 94) {
      ok(live_.log().truncate_to(std::max<Offset>(high_watermark_, std::ssize(entries_) - roll(12))));
    } else if (choice < 96) {
      live_.close();
    } else {
      const Offset durable = live_.log().durable_offset();
      choice < 98 ? live_.kill() : live_.cut_power(&random_);
      REQUIRE(live_.log().end_offset() >= durable);
    }
    live_.log().set_high_watermark(high_watermark_);
    entries_.resize(static_cast<std::size_t>(live_.log().end_offset()));
    // As their coordinator would, once they have restarted.
    for (auto& [id, writer] : writers_) end(id, false);
  }

  void write(ProducerId producer) {
    const TestRecord record{std::to_string(roll(6)), std::to_string(++written_), live_.now,
                            std::ssize(entries_)};
    if (producer == kNoProducer) {
      live_.append({record});
    } else {
      Writer& writer = writers_[producer];
      ok(live_.log().append(batch_of({record}, {producer, writer.epoch, writer.sequence++, true}), 0,
                            {.verified = writer.epoch}));
    }
    entries_.push_back({record, producer});
  }

  void end(ProducerId producer, bool is_commit) {
    check();
    Writer& writer = writers_[producer];
    const TransactionNumber number = writer.epoch;
    writer = {.epoch = static_cast<std::int16_t>(writer.epoch + 1)};
    const std::string marker = marker_batch({producer, writer.epoch, is_commit, number}, live_.now);
    REQUIRE_FALSE(ok(live_.log().append(marker, 0)).duplicate);
    CHECK(ok(live_.log().append(marker, 0)).duplicate);
    entries_.push_back({.producer = producer, .commits = is_commit});
  }

  void check() {
    const TransactionModel model(entries_, high_watermark_);
    REQUIRE(live_.log().first_unstable_offset() == model.first_unstable);
    const TestRecords found = read_committed(live_.log());
    if (!is_compacted_) {
      REQUIRE(found == model.committed);
      return;
    }
    const auto latest_in = [](const TestRecords& records) {
      std::map<std::string, Offset> latest;
      for (const TestRecord& record : records) latest[record.key] = record.offset;
      return latest;
    };
    REQUIRE(std::ranges::includes(offsets_of(model.committed), offsets_of(found)));
    REQUIRE(latest_in(found) == latest_in(model.committed));
  }

  std::mt19937 random_;
  const bool is_compacted_;
  TestStore live_;
  std::vector<ModelEntry> entries_;
  std::map<ProducerId, Writer> writers_;
  Offset high_watermark_ = 0;
  int written_ = 0;
};

TEST_CASE("Only committed records are read through cuts and compaction and power cuts") {
  const bool is_compacted = GENERATE(false, true);
  for (unsigned seed = 1; seed <= seed_count(8); ++seed) {
    CAPTURE(is_compacted, seed);
    TransactionHistory(seed, is_compacted).run();
  }
}

TEST_CASE("A transaction stays unstable until its marker is below the high watermark") {
  TestStore node;
  PartitionLog& log = node.log();
  log.set_high_watermark(0);
  ok(log.append(batch_of({{"k"}}, {1, 0, 0, true}), 0, {.verified = 0}));
  ok(log.append(marker_batch({1, 0, true, 0}, node.now), 0));
  log.set_high_watermark(1);
  CHECK(log.first_unstable_offset() == 0);
  log.set_high_watermark(2);
  CHECK(log.first_unstable_offset() == kNoLimit);
}

TEST_CASE("Neither a delayed write nor a delayed marker touches the next transaction") {
  TestStore node;
  PartitionLog& log = node.log();
  const auto write = [&](std::int32_t sequence, TransactionNumber verified) {
    return code_of(log.append(batch_of({{"k"}}, {1, 0, sequence, true}), 0, {.verified = verified}));
  };
  CHECK(write(0, kNoTransaction) == ErrorCode::kInvalidTxnState);
  REQUIRE(write(0, 0) == ErrorCode::kNone);
  const std::string abort = marker_batch({1, 0, false, 0}, node.now);
  ok(log.append(abort, 0));
  CHECK(write(1, 0) == ErrorCode::kInvalidTxnState);
  REQUIRE(write(1, 1) == ErrorCode::kNone);
  CHECK(ok(log.append(abort, 0)).duplicate);
  log.set_high_watermark(log.end_offset());
  CHECK(log.first_unstable_offset() == 2);
}

// Two transactions of one record each, of which one commits. All is synced.
void write_two_transactions(TestStore& node, TransactionNumber committed = 1) {
  node.options.max_journaled_bytes = 0;
  for (const TransactionNumber number : {0, 1}) {
    ok(node.log().append(batch_of({{"k", std::to_string(number)}}, {1, 0, number, true}), 0,
                         {.verified = number}));
    ok(node.log().append(marker_batch({1, 0, number == committed, number}, node.now), 0));
  }
  node.store().sync();
  node.log().set_high_watermark(4);
  node.now += 1000;
}

void damage_the_first_marker(const TestStore& node) {
  node.flip_bit(TestStore::segment_path(0), batch_of({{"k", "0"}}).size() + kBatchHeaderBytes + 4);
}

TEST_CASE("A transaction whose marker is given up keeps its outcome on a replica that copies the log") {
  const auto [committed, is_hidden_from_recovery] =
      GENERATE(std::pair(0, false), std::pair(1, false), std::pair(1, true));
  TestStore node;
  write_two_transactions(node, committed);
  is_hidden_from_recovery ? node.kill() : ok(node.store().checkpoint());
  damage_the_first_marker(node);
  node.log().set_high_watermark(4);
  REQUIRE(code_of(node.log().read({.offset = 1})) == ErrorCode::kCorruptMessage);
  RepairRequest request;
  request.expendable.add(0, 4);
  REQUIRE_FALSE(ok(node.log().repair(request)).given_up.empty());
  CHECK(offsets_of(read_committed(node.log())) == Offsets{2 * committed});

  TestStore replica;
  for (const std::string& batch : batches_in(node.log())) ok(replica.log().append_copy(batch));
  replica.log().set_high_watermark(4);
  CHECK(offsets_of(read_committed(replica.log())) == Offsets{2 * committed});
}

TEST_CASE("Damage from before the first transaction of a log does not hold its readers back") {
  TestStore node;
  node.append({{"k", "0"}});
  node.append({{"k", "1"}});
  ok(node.store().checkpoint());
  node.flip_bit(TestStore::segment_path(0), kBatchHeaderBytes + 4);
  REQUIRE(code_of(node.log().read({.offset = 0})) == ErrorCode::kCorruptMessage);
  ok(node.store().checkpoint());
  node.kill();
  REQUIRE_FALSE(node.log().damage().empty());
  ok(node.log().append(batch_of({{"k"}}, {1, 0, 0, true}), 0, {.verified = 0}));
  ok(node.log().append(marker_batch({1, 0, true, 0}, node.now), 0));
  node.log().set_high_watermark(4);
  CHECK(node.log().first_unstable_offset() == kNoLimit);
}

TEST_CASE("Retention stops at an open transaction that follows damage") {
  TestStore node;
  write_two_transactions(node);
  node.kill();
  damage_the_first_marker(node);
  node.roll_and_clean();
  ok(node.log().append(batch_of({{"k", "open", node.now}}, {2, 0, 0, true}), 0, {.verified = 0}));
  node.log().set_high_watermark(5);
  node.now += 2 * node.config.retention.count();
  node.roll_and_clean();
  CHECK(node.log().start_offset() <= 4);
}

TEST_CASE("Damage that hides a marker from recovery holds readers back until retention removes it") {
  TestStore node;
  write_two_transactions(node);
  node.kill();
  damage_the_first_marker(node);
  node.log().set_high_watermark(4);
  REQUIRE_FALSE(node.log().damage().empty());
  CHECK(read_committed(node.log()).empty());

  node.now += 2 * node.config.retention.count();
  node.roll_and_clean();
  node.append({{"k", "new", node.now}});
  node.log().set_high_watermark(5);
  node.store().clean();
  CHECK(offsets_of(read_committed(node.log())) == Offsets{4});
}

TEST_CASE("Compaction removes aborted records and in time the markers that nothing needs") {
  TestStore node;
  node.config = kCompacted;
  for (std::int32_t number = 0; number < 10; ++number) {
    ok(node.log().append(batch_of({{"k", std::to_string(number)}}, {1, 0, number, true}), 0,
                         {.verified = number}));
    ok(node.log().append(marker_batch({1, 0, number % 2 == 0, number}, node.now), 0));
  }
  for (int pass = 0; pass < 3; ++pass) {
    node.append({{"other", "v", node.now}});
    node.log().set_high_watermark(node.log().end_offset());
    node.roll_and_clean();
    node.now += 2 * kCompacted.delete_retention.count();
  }
  CHECK(read_committed(node.log()).at(0).value == "8");
  const auto is_marker = [](const std::string& batch) { return BatchView::trusted(batch).is_control(); };
  CHECK(std::ranges::count_if(batches_in(node.log()), is_marker) == 1);
}

}  // namespace
}  // namespace baton::storage::test
