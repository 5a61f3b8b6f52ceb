// Verifying reads, scrubbing, and repairing one replica from others.
#include <algorithm>
#include <array>
#include <random>

#include "storage/segments/reader_marks.h"
#include "tests/storage/test_store.h"

namespace baton::storage::test {
namespace {

using Spans = std::vector<OffsetSpan>;

// Long enough that nothing counts as just written.
constexpr TimestampMs kAMoment = 1000;

std::string stored_bytes(PartitionLog& log) {
  std::string bytes;
  for (const std::string& batch : batches_in(log)) bytes += batch;
  return bytes;
}

void scrub(TestStore& t) {
  t.store().begin_scrub();
  while (t.store().scrub_status().is_running) t.store().scrub_some();
}

// Three copies of one log, in which each batch holds one record.
struct ThreeCopies {
  explicit ThreeCopies(int count, std::size_t value_bytes = 10, Offset stride = 1) {
    for (int index = 0; index < count; ++index) {
      const TestRecord record{.key = fmt::format("{:04}", index), .value = std::string(value_bytes, 'v')};
      batches.push_back(placed(batch_of({record}), index * stride, /*epoch=*/3 + (index / 40)));
      original += batches.back();
    }
    for (TestStore& t : stores) {
      t.options.max_journaled_bytes = 0;
      t.options.looks_for_missing_files = true;
      ok(t.log().append_copy(original));
      t.store().sync();
      ok(t.store().checkpoint());
      t.now += kAMoment;
    }
  }

  PartitionLog& log(std::size_t copy) { return stores.at(copy).log(); }

  // By default, in the record.
  void flip(std::size_t copy, std::size_t batch, std::size_t byte = kBatchHeaderBytes + 8) {
    stores.at(copy).flip_bit(TestStore::segment_path(0), (batch * batches.front().size()) + byte);
  }

  RepairRequest from_others(std::size_t copy) {
    RepairRequest request;
    for (const std::size_t other : {(copy + 1) % 3, (copy + 2) % 3}) {
      request.sources.emplace_back([this, other](OffsetSpan wanted) {
        asked.push_back(wanted);
        return copy_range(log(other), wanted);
      });
    }
    return request;
  }

  RepairOutcome repair(std::size_t copy) { return ok(log(copy).repair(from_others(copy))); }

  std::vector<std::string> batches;
  std::string original;
  std::array<TestStore, 3> stores;
  Spans asked;
};

TEST_CASE("A bit that flips anywhere in a running log reaches no reader and is repaired") {
  const std::size_t value_bytes = GENERATE(10U, 20'000U);
  for (std::size_t byte = 0; byte < kBatchHeaderBytes + 20; ++byte) {
    CAPTURE(value_bytes, byte);
    ThreeCopies copies(5, value_bytes);
    copies.flip(0, 2, byte);
    const std::string served = ok(ok(copies.log(0).read({.offset = 0})).take_bytes());
    REQUIRE(copies.original.starts_with(served));

    // The log's own history tells it the leader epoch.
    const bool is_epoch = byte >= batch_layout::kLeaderEpoch && byte < batch_layout::kMagic;
    REQUIRE(copies.log(0).damage().ranges() == (is_epoch ? Spans{} : Spans{{2, 3}}));
    copies.repair(0);
    REQUIRE(copies.asked == (is_epoch ? Spans{} : Spans{{2, 3}}));
    REQUIRE(copies.stores[0].disk->contents(TestStore::segment_path(0)) == copies.original);
  }
}

TEST_CASE("A slice that has waited is verified again before it is used") {
  ThreeCopies copies(5, 20'000);
  ReadResult read = ok(copies.log(0).read({.offset = 0}));
  REQUIRE(read.slice.size == copies.original.size());
  read.slice.verified_at -= FileSlice::kLongestTrust;
  ok(read.slice.refresh());

  copies.flip(0, 3);
  read.slice.verified_at -= FileSlice::kLongestTrust;
  CHECK(code_of(std::move(read).take_bytes()) == ErrorCode::kKafkaStorageError);
}

TEST_CASE("Reading ahead vouches for no damaged batch and for no second read") {
  ThreeCopies copies(5, 20'000);
  const bool flips_first = GENERATE(true, false);
  if (flips_first) copies.flip(0, 3);
  ok(copies.log(0).read({.offset = 0, .is_ahead = true}));
  if (!flips_first) {
    CHECK(ok(copies.log(0).read({.offset = 0})).slice.size == copies.original.size());
    copies.flip(0, 3);
  }
  CHECK(ok(copies.log(0).read({.offset = 0})).next_offset == 3);
}

TEST_CASE("A reader's mark serves one read at its place and only for a moment") {
  ReaderMarks marks;
  const Instant now = steady_now();
  marks.add({.position = 10, .verified_to = 20, .time = now});
  marks.add({.position = 30, .verified_to = 40, .time = now});
  CHECK_FALSE(marks.take(11, now));
  CHECK(marks.take(10, now + ReaderMarks::kLongestAge).value().verified_to == 20);
  CHECK_FALSE(marks.take(10, now));
  CHECK_FALSE(marks.take(30, now + ReaderMarks::kLongestAge + Millis(1)));
}

TEST_CASE("A wrong base offset is not believed after damage or in a log with gaps") {
  // Either way, the flip moves a batch four offsets on.
  const Offset stride = GENERATE(1, 2);
  ThreeCopies copies(20, 10, stride);
  if (stride == 1) copies.flip(0, 7);
  copies.flip(0, 8, batch_layout::kLength - 1);
  for (Offset offset = 0; offset < copies.log(0).end_offset(); ++offset) {
    if (auto read = copies.log(0).read({.offset = offset, .max_bytes = 1})) {
      const auto index = static_cast<std::size_t>((offset + stride - 1) / stride);
      REQUIRE(ok(std::move(*read).take_bytes()) == copies.batches.at(index));
    }
  }
  copies.repair(0);
  CHECK(stored_bytes(copies.log(0)) == copies.original);
}

TEST_CASE("A batch whose range of offsets has shrunk is not passed over in a log with gaps") {
  TestStore t;
  const std::string five = placed(batch_of({{"a"}, {"b"}, {"c"}, {"d"}, {"e"}}), 2);
  ok(t.log().append_copy(five + placed(batch_of({{"f"}}), 7)));
  t.flip_bit(t.segment_path(0), batch_layout::kBaseTimestamp - 1);
  std::ignore = t.log().read({.offset = 5, .may_block = false});
  CHECK(code_of(t.log().read({.offset = 5})) == ErrorCode::kCorruptMessage);
}

TEST_CASE("Damage that recovery finds at the start of an epoch is repaired") {
  std::array<TestStore, 2> stores;
  const std::string batch = batch_of({{"k"}});
  for (TestStore& t : stores) {
    t.options.max_journaled_bytes = 0;
    for (const int epoch : {1, 2, 2}) ok(t.log().append(batch, epoch));
    t.store().sync();
  }
  auto& [hurt, other] = stores;
  hurt.kill();
  hurt.flip_bit(hurt.segment_path(0), (2 * batch.size()) - 2);
  ok(hurt.log().repair({.sources = {std::bind_front(copy_range, std::cref(other.log()))}}));
  CHECK(batches_in(hurt.log()) == batches_in(other.log()));
}

TEST_CASE("A hundred flipped bits in three replicas give no wrong byte and are all repaired") {
  for (unsigned seed = 0; seed < seed_count(20); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    ThreeCopies copies(120);
    const std::size_t batch_bytes = copies.batches.front().size();
    for (int flips = 0; flips < 100; ++flips) {
      // Batch n stays sound in copy n % 3.
      const std::size_t batch = random() % copies.batches.size();
      const std::size_t copy = (batch + 1 + (random() % 2)) % 3;
      copies.flip(copy, batch, random() % batch_bytes);
      const std::size_t first = random() % copies.batches.size();
      if (auto read = copies.log(copy).read({.offset = static_cast<Offset>(first)}))
        REQUIRE(copies.original.substr(first * batch_bytes).starts_with(ok(std::move(*read).take_bytes())));
    }
    for (TestStore& t : copies.stores) scrub(t);
    // A replica may have to mend a batch's neighbours before it can vouch for that batch.
    for (std::size_t copy = 0; copy < 3; ++copy) copies.repair(copy);
    for (std::size_t copy = 0; copy < 3; ++copy) {
      REQUIRE(copies.repair(copy).lost.empty());
      REQUIRE(copies.stores.at(copy).disk->contents(TestStore::segment_path(0)) == copies.original);
    }
  }
}

TEST_CASE("Damage that the scrub finds while a repair waits for another replica is repaired next") {
  ThreeCopies copies(8);
  copies.flip(0, 2);
  scrub(copies.stores[0]);
  const auto scrub_and_answer = [&](OffsetSpan wanted) {
    copies.flip(0, 3);
    scrub(copies.stores[0]);
    return copy_range(copies.log(1), wanted);
  };
  ok(copies.log(0).repair({.sources = {scrub_and_answer}}));
  CHECK(copies.log(0).damage().ranges() == Spans{{3, 4}});
  copies.repair(0);
  CHECK(copies.stores[0].disk->contents(TestStore::segment_path(0)) == copies.original);
}

TEST_CASE("A scrub checks a segment again if a repair replaces it meanwhile") {
  ThreeCopies copies(8);
  copies.flip(0, 2);
  scrub(copies.stores[0]);
  copies.flip(0, 0);
  copies.stores[0].disk->before_next_read = [&] { copies.repair(0); };
  scrub(copies.stores[0]);
  CHECK(copies.log(0).rewrite_count() == 1);
  CHECK(copies.log(0).damage().ranges() == Spans{{0, 1}});
}

TEST_CASE("A repair restores a shortened file and a missing file and a missing folder") {
  ThreeCopies copies(50);
  TestStore& t = copies.stores[0];
  t.close();
  SECTION("shortened") { t.disk->set_contents(t.segment_path(0), copies.original.substr(0, 1000)); }
  SECTION("file") { ok(t.disk->remove(t.segment_path(0))); }
  SECTION("folder") { ok(t.disk->remove("/data/logs/orders")); }
  scrub(t);
  const std::string later = placed(batch_of({{.key = "later"}}), 50, 4);
  ok(t.log().append_copy(later));
  t.store().sync();

  CHECK_FALSE(copies.repair(0).repaired.empty());
  t.cut_power();
  CHECK(t.log().damage().empty());
  CHECK(stored_bytes(t.log()) == copies.original + later);
}

TEST_CASE("A repair that is cut short anywhere loses no sound record") {
  for (int changes = 0;; ++changes) {
    CAPTURE(changes);
    ThreeCopies copies(5);
    TestStore& t = copies.stores[0];
    copies.flip(0, 2);
    scrub(t);
    std::unique_ptr<SimulatedDisk> after_cut;
    t.disk->before_change = [&, left = changes]() mutable {
      if (left-- == 0) after_cut = t.disk->after_power_cut(nullptr);
    };
    copies.repair(0);
    t.kill();
    if (!after_cut) break;

    t.disk = std::move(after_cut);
    REQUIRE(ok(t.log().read({.offset = 0})).next_offset >= 2);
    REQUIRE(offsets_of(read_all(t.log(), 3)) == Offsets{3, 4});
    copies.repair(0);
    REQUIRE(stored_bytes(t.log()) == copies.original);
  }
}

TEST_CASE("A repair takes nothing from a replica that differs and calls nothing lost while one is silent") {
  ThreeCopies copies(5);
  ok(copies.log(1).truncate_to(2));
  ok(copies.log(1).append_copy(placed(batch_of({{.key = "other"}}), 2, 9)));
  copies.flip(0, 2);
  scrub(copies.stores[0]);

  RepairRequest request = copies.from_others(0);
  request.sources.back() = [](OffsetSpan) { return fail(ErrorCode::kBrokerNotAvailable, "it is down"); };
  CHECK(ok(copies.log(0).repair(request)).lost.empty());
  CHECK(copies.log(0).damage().ranges() == Spans{{2, 3}});
  CHECK(copies.repair(0).repaired.ranges() == Spans{{2, 3}});
}

TEST_CASE("What no replica has stays damaged until it is given up and then readers pass it") {
  ThreeCopies copies(8);
  for (const std::size_t batch : {2U, 3U, 4U}) copies.flip(0, batch);
  for (const std::size_t copy : {1U, 2U}) copies.flip(copy, 3);
  scrub(copies.stores[0]);
  CHECK(copies.repair(0).lost.ranges() == Spans{{3, 4}});
  copies.stores[0].cut_power();
  CHECK(code_of(copies.log(0).read({.offset = 3})) == ErrorCode::kCorruptMessage);
  CHECK(ok(copies.log(0).read({.offset = 0})).next_offset == 3);
  CHECK(copies.repair(0).lost.ranges() == Spans{{3, 4}});
  CHECK(copies.log(0).rewrite_count() == 0);

  RepairRequest request = copies.from_others(0);
  request.expendable.add(0, 8);
  CHECK(ok(copies.log(0).repair(request)).given_up.ranges() == Spans{{3, 4}});
  const std::vector<std::string> after = batches_in(copies.log(0));
  REQUIRE(after.size() == 8);
  CHECK(BatchView::trusted(after[3]).is_control());
  copies.batches[3] = after[3];
  CHECK(after == copies.batches);

  SECTION("another replica copies the marker") {
    copies.repair(2);
    CHECK(batches_in(copies.log(2)) == after);
  }
  SECTION("unless a third has the records after all") {
    copies.stores[1].disk->set_contents(TestStore::segment_path(0), copies.original);
    copies.stores[1].close();
    copies.repair(2);
    CHECK(stored_bytes(copies.log(2)) == copies.original);
  }
}

TEST_CASE("A repair from a replica that has compacted less or more brings no deleted key back") {
  std::array<TestStore, 2> stores;
  for (TestStore& t : stores) {
    t.config = kCompacted;
    for (const TestRecord& record : TestRecords{{"a"}, {"b"}, {"b", std::nullopt}, {"c"}}) t.append({record});
    t.store().sync();
  }
  auto& [compacted, whole] = stores;
  compacted.roll_and_clean();
  const bool hurts_compacted = GENERATE(true, false);
  TestStore& hurt = hurts_compacted ? compacted : whole;
  TestStore& other = hurts_compacted ? whole : compacted;
  hurt.close();
  ok(hurt.disk->remove(hurt.segment_path(0)));
  scrub(hurt);
  ok(hurt.log().repair({.sources = {std::bind_front(copy_range, std::cref(other.log()))}}));
  CHECK(offsets_of(read_all(hurt.log())) == offsets_of(read_all(other.log())));

  for (int pass = 0; pass < 3; ++pass) {
    hurt.now += kCompacted.delete_retention.count();
    hurt.roll_and_clean();
  }
  CHECK(offsets_of(read_all(hurt.log())) == Offsets{0, 3});
}

TEST_CASE("A scrub comes by itself once a week and resumes after a restart") {
  TestStore t;
  t.append_many(50, 100'000);
  ok(t.log(log_id("refunds")).append(batch_of({{.key = "k"}}), 0));
  t.store().sync();
  const std::uint64_t total = t.log().size_bytes() + t.log(log_id("refunds")).size_bytes();
  t.store().scrub_some();
  t.store().scrub_some();
  const ScrubStatus begun = t.store().scrub_status();
  REQUIRE(begun.is_running);
  CHECK(begun.total_bytes == total);

  t.close();
  CHECK(t.store().scrub_status().checked_bytes == begun.checked_bytes);
  while (t.store().scrub_status().is_running) t.store().scrub_some();
  CHECK(t.store().scrub_status().checked_bytes == total);
  CHECK(t.store().scrub_status().last_completed == t.now);

  t.flip_bit(t.segment_path(0), 4'550'000);
  t.kill();
  t.now += t.options.scrub_interval.count() - 1;
  t.store().scrub_some();
  CHECK_FALSE(t.store().scrub_status().is_running);
  t.now += 1;
  t.store().scrub_some();
  while (t.store().scrub_status().is_running) t.store().scrub_some();
  CHECK(t.log().damage().ranges() == Spans{{45, 46}});
}

TEST_CASE("A replica gives a sound batch whichever bit has flipped in the header of a neighbour") {
  const std::size_t neighbour = GENERATE(0, 1, 3);
  for (std::size_t bit = 0; bit < kBatchHeaderBytes * 8; ++bit) {
    CAPTURE(neighbour, bit);
    TestStore node;
    for (int count = 0; count < 8; ++count) node.append({{"k", "v"}});
    const std::string sound = ok(copy_range(node.log(), {2, 3})).batches;
    ok(node.store().checkpoint());
    node.flip_bit(TestStore::segment_path(0), (neighbour * sound.size()) + (bit / 8),
                  static_cast<int>(bit % 8));
    REQUIRE(ok(copy_range(node.log(), {2, 3})).batches == sound);
  }
}

}  // namespace
}  // namespace baton::storage::test
