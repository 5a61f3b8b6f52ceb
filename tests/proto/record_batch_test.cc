#include "proto/record_batch.h"

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "proto/batch_builder.h"
#include "proto/batch_filter.h"
#include "proto/compression.h"
#include "proto/record_reader.h"
#include "tests/proto/batches.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

namespace layout = batch_layout;
using Lines = std::vector<std::string>;

std::string filtered(std::string_view batch, const RecordPredicate& keep,
                     std::optional<TimestampMs> delete_horizon = std::nullopt) {
  return ok(filter_batch(ok(BatchView::parse(batch)), keep, delete_horizon));
}

bool keep_all(const RecordView& /*record*/) { return true; }
bool keep_none(const RecordView& /*record*/) { return false; }

void check_sample_identity(BatchView batch) {
  CHECK(batch.last_offset_delta() == 2);
  CHECK(batch.producer_id() == 77);
  CHECK(batch.producer_epoch() == 3);
  CHECK(batch.base_sequence() == 40);
  CHECK(batch.last_sequence() == 42);
}

TEST_CASE("Batches from another client read back in every codec with null and empty distinct") {
  for (const Compression codec : kAllCodecs) {
    CAPTURE(codec);
    const std::string bytes = python_sample_batch(codec);
    const BatchView batch = ok(BatchView::parse(bytes));
    check_sample_identity(batch);
    CHECK(batch.size_bytes() == bytes.size());
    CHECK(batch.compression() == codec);
    CHECK(batch.record_count() == 3);
    CHECK(batch.base_timestamp() == kSampleTime + 500);
    CHECK(batch.max_timestamp() == kSampleTime + 900);
    CHECK(batch.timestamp_type() == TimestampType::kCreateTime);
    CHECK(batch.delete_horizon() == std::nullopt);
    CHECK_FALSE(batch.is_control());
    CHECK_FALSE(batch.is_transactional());
    CHECK(ok(describe_records(bytes)) == sample_records());
  }
}

TEST_CASE("The builder writes the same bytes as another client") {
  std::string batch = sample_batch();
  CHECK(BatchView::trusted(batch).leader_epoch() == kNoEpoch);
  stamp_position(batch, 0, 0);  // kafka-python sends leader epoch 0.
  CHECK(batch == python_sample_batch(Compression::kNone));
}

TEST_CASE("Built batches read back in every codec") {
  for (const Compression codec : kAllCodecs) {
    const std::string batch = sample_batch(codec);
    CHECK(BatchView::trusted(batch).compression() == codec);
    CHECK(ok(describe_records(batch)) == sample_records());
  }
}

TEST_CASE("The builder predicts its size exactly") {
  BatchBuilder builder;
  for (int i = 0; i < 200; ++i) {
    const std::string value(static_cast<std::size_t>(i) * 50, 'v');
    const std::vector<HeaderView> headers(i % 70, {"name", value});
    const NewRecord record{
        .timestamp = kSampleTime - (TimestampMs{i} * 997), .value = value, .headers = headers};
    const std::size_t predicted = builder.size_with(record);
    builder.append(record);
    REQUIRE(builder.size_bytes() == predicted);
  }
  const std::size_t size = builder.size_bytes();
  const std::string batch = std::move(builder).finish();
  CHECK(batch.size() == size);
  CHECK_FALSE(BatchView::trusted(batch).has_producer());
  CHECK(BatchView::trusted(batch).last_sequence() == -1);
}

TEST_CASE("The most distant timestamps can share a batch") {
  using Limits = std::numeric_limits<TimestampMs>;
  BatchBuilder builder;
  builder.append({.timestamp = Limits::max()});
  builder.append({.timestamp = Limits::min()});
  const std::string batch = std::move(builder).finish();
  RecordReader records = ok(RecordReader::open(BatchView::trusted(batch)));
  CHECK(records.next()->timestamp == Limits::max());
  CHECK(records.next()->timestamp == Limits::min());
}

TEST_CASE("A finished batch takes a new producer stamp and sequences wrap") {
  std::string bytes = sample_batch(Compression::kLz4);
  stamp_producer(bytes, {.id = 9, .epoch = 4, .base_sequence = std::numeric_limits<std::int32_t>::max()});
  const BatchView batch = BatchView::trusted(bytes);
  CHECK(batch.producer_id() == 9);
  CHECK(batch.producer_epoch() == 4);
  CHECK(batch.last_sequence() == 1);
  CHECK(ok(describe_records(bytes)) == sample_records());
}

TEST_CASE("A stamped header places the records and keeps the checksum valid") {
  const std::string produced = sample_batch();
  const BatchView batch = BatchView::trusted(produced);
  const auto header = batch.stamped_header(100, 5);
  const std::string stored = std::string(header.data(), header.size()).append(batch.payload());

  const BatchHeaderView placed = ok(BatchHeaderView::parse({header.data(), header.size()}));
  CHECK(placed.leader_epoch() == 5);
  CHECK(placed.base_offset() == 100);
  CHECK(placed.last_offset() == 102);
  CHECK(placed.next_offset() == 103);
  CHECK(ok(batch_size_from_prefix(stored.substr(0, kBatchPrefixBytes))) == stored.size());
  CHECK(ok(describe_records(stored)).back() == "102 +100 '' null");
}

TEST_CASE("Under LogAppendTime every record has the batch's time") {
  const Lines lines =
      ok(describe_records(with_field(sample_batch(), layout::kAttributes, layout::kLogAppendTimeBit)));
  for (const std::string& line : lines) CHECK(contains(line, " +900 "));
}

TEST_CASE("Views of records survive moving their reader") {
  const std::string batch = sample_batch(Compression::kZstd);
  auto first = std::make_unique<RecordReader>(ok(RecordReader::open(BatchView::trusted(batch))));
  const RecordView record = *first->next();
  RecordReader second = std::move(*first);
  first.reset();
  CHECK(second.next()->offset == 1);
  CHECK(record.key == "user-7");
  CHECK(record.headers.size() == 3);
  CHECK(*record.headers.begin() == HeaderView{"type", "order"});
}

TEST_CASE("A run of batches cut at any byte yields the whole ones") {
  const std::string first = sample_batch();
  const std::string run = first + sample_batch(Compression::kGzip);
  for (std::size_t size = 0; size <= run.size(); ++size) {
    const std::string cut = run.substr(0, size);
    BatchSplitter batches(cut);
    std::string whole;
    while (const auto batch = batches.next()) whole += batch->bytes();
    CHECK(whole == (size == run.size() ? run : size >= first.size() ? first : ""));
    CHECK(batches.rest().size() == size - whole.size());
    CHECK(code_of(batches.status()) == ErrorCode::kNone);
  }
}

TEST_CASE("Splitting stops with an error at zeros") {
  const std::string run = sample_batch() + std::string(100, '\0');
  BatchSplitter batches(run);
  CHECK(batches.next().has_value());
  CHECK_FALSE(batches.next().has_value());
  CHECK(code_of(batches.status()) == ErrorCode::kCorruptMessage);
  CHECK(batches.rest().size() == 100);
}

TEST_CASE("A header whose offsets would overflow is refused") {
  const std::string batch =
      with_field(sample_batch(), layout::kBaseOffset, std::numeric_limits<Offset>::max() - 2);
  CHECK(code_of(BatchView::parse(batch)) == ErrorCode::kInvalidRecord);
}

TEST_CASE("Filtering keeps offsets and timestamps and the batch's identity") {
  for (const Compression codec : kAllCodecs) {
    CAPTURE(codec);
    const auto attributes = static_cast<std::uint16_t>(static_cast<int>(codec) | layout::kTransactionalBit);
    std::string original = with_field(sample_batch(codec), layout::kAttributes, attributes);
    stamp_position(original, 0, 5);
    const Lines records = sample_records();
    for (unsigned wanted = 1; wanted < 8; ++wanted) {
      const auto is_wanted = [wanted](Offset offset) { return ((wanted >> offset) & 1) != 0; };
      const std::string bytes =
          filtered(original, [&](const RecordView& record) { return is_wanted(record.offset); });
      Lines expected;
      for (int offset = 0; offset < 3; ++offset) {
        if (is_wanted(offset)) expected.push_back(records[offset]);
      }
      CHECK(ok(describe_records(bytes)) == expected);

      const BatchView batch = BatchView::trusted(bytes);
      check_sample_identity(batch);
      CHECK(batch.attributes() == attributes);
      CHECK(batch.leader_epoch() == 5);
      CHECK(batch.max_timestamp() - kSampleTime == (is_wanted(1) ? 900 : is_wanted(0) ? 500 : 100));
    }
  }
}

TEST_CASE("Filtering that changes nothing copies the bytes and asks once per record") {
  const std::string original = python_sample_batch(Compression::kGzip);
  int calls = 0;
  CHECK(filtered(original, [&calls](const RecordView&) { return ++calls > 0; }) == original);
  CHECK(calls == 3);
}

TEST_CASE("Filtering out every record leaves a bare header that spans the same offsets") {
  std::string original = sample_batch(Compression::kSnappy);
  stamp_position(original, 100, 5);
  const std::string bytes = filtered(original, keep_none, kSampleTime);
  const BatchView batch = ok(BatchView::parse(bytes));
  check_sample_identity(batch);
  CHECK(bytes.size() == kBatchHeaderBytes);
  CHECK(batch.next_offset() == 103);
  CHECK(batch.attributes() == 0);
  CHECK(batch.max_timestamp() == kSampleTime + 900);
  CHECK(ok(describe_records(bytes)).empty());
  CHECK(filtered(bytes, keep_all, kSampleTime) == bytes);
}

TEST_CASE("A delete horizon is set once and only for a surviving tombstone") {
  constexpr TimestampMs kHorizon = kSampleTime + 86'400'000;
  const std::string marked = filtered(sample_batch(Compression::kLz4), keep_all, kHorizon);
  CHECK(BatchView::trusted(marked).delete_horizon() == kHorizon);
  CHECK(BatchView::trusted(marked).max_timestamp() == kSampleTime + 900);
  CHECK(ok(describe_records(marked)) == sample_records());

  const std::string again =
      filtered(marked, [](const RecordView& record) { return record.offset == 2; }, kHorizon + 1);
  CHECK(BatchView::trusted(again).delete_horizon() == kHorizon);
  CHECK(ok(describe_records(again)) == Lines{"2 +100 '' null"});

  const std::string live =
      filtered(sample_batch(), [](const RecordView& record) { return record.value.has_value(); }, kHorizon);
  CHECK(BatchView::trusted(live).delete_horizon() == std::nullopt);
}

TEST_CASE("A compressed batch at the inflation limit stays readable with a delete horizon") {
  constexpr std::size_t kRecordOverheadBytes = 13;
  BatchBuilder builder;
  builder.append({.timestamp = 0, .key = std::string(kMaxInflatedBytes - kRecordOverheadBytes, 'k')});
  REQUIRE(builder.size_bytes() == kBatchHeaderBytes + kMaxInflatedBytes);
  const std::string marked = filtered(std::move(builder).finish(Compression::kLz4), keep_all, kSampleTime);
  RecordReader records = ok(RecordReader::open(BatchView::trusted(marked)));
  const RecordView* record = records.next();
  REQUIRE(record != nullptr);
  CHECK(record->timestamp == 0);
}

TEST_CASE("Filtering refuses a damaged batch instead of giving it a new checksum") {
  std::string flipped = sample_batch();
  flipped[100] ^= 1;
  CHECK(code_of(filter_batch(BatchView::trusted(flipped), keep_none)) == ErrorCode::kCorruptMessage);
  const std::string miscounted = with_field(sample_batch(), layout::kRecordCount, 2);
  CHECK(code_of(filter_batch(BatchView::trusted(miscounted), keep_none)) == ErrorCode::kInvalidRecord);
}

}  // namespace
}  // namespace baton::test
