#include "proto/batch_admission.h"

#include <random>
#include <string>

#include "proto/batch_builder.h"
#include "proto/compression.h"
#include "tests/proto/batches.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

namespace layout = batch_layout;

constexpr TimestampMs kNow = kSampleTime + 1000;
constexpr ErrorCode kCorrupt = ErrorCode::kCorruptMessage;
constexpr ErrorCode kInvalid = ErrorCode::kInvalidRecord;

void check_refused(const std::string& produced, ErrorCode code, std::string_view cause,
                   const AdmissionPolicy& policy = {}) {
  CAPTURE(cause);
  const Result<AdmittedBatch> admitted = admit_batch(produced, policy, kNow);
  REQUIRE(code_of(admitted) == code);
  CAPTURE(admitted.error().message);
  CHECK(contains(admitted.error().message, cause));
}

bool admits(const std::string& produced, const AdmissionPolicy& policy = {}) {
  return admit_batch(produced, policy, kNow).has_value();
}

std::string single(const NewRecord& record, Compression codec = Compression::kNone) {
  BatchBuilder builder;
  builder.append(record);
  return std::move(builder).finish(codec);
}

// A batch that announces `count` records and holds `hex`.
std::string holding(std::int32_t count, std::string_view hex) {
  const std::string counted = with_field(single({.timestamp = kNow}), layout::kRecordCount, count);
  return with_payload(with_field(counted, layout::kLastOffsetDelta, count - 1), from_hex(hex));
}

TEST_CASE("A gzip batch of two members is stored as one") {
  const std::string plain = single({.timestamp = kNow, .value = "in two halves"});
  const std::string_view records = BatchView::trusted(plain).payload();
  const std::size_t cut = GENERATE(0, 9);
  std::string members;
  for (const std::string_view half : {records.substr(0, cut), records.substr(cut)})
    compress(Compression::kGzip, half, members);
  const std::string produced = with_payload(single({.timestamp = kNow}, Compression::kGzip), members);
  const AdmittedBatch admitted = ok(admit_batch(produced, {}, kNow));
  CHECK(ok(decompress(Compression::kGzip, admitted.view().payload(), 1000, GzipMembers::kOne)) == records);
  check_refused(with_payload(produced, members + "more"), kCorrupt, "gzip");
}

TEST_CASE("A good batch is admitted without a copy in every codec") {
  for (const Compression codec : kAllCodecs) {
    const std::string produced = python_sample_batch(codec);
    for (const AdmissionPolicy& policy : {AdmissionPolicy{}, AdmissionPolicy{.compression = codec}}) {
      const AdmittedBatch admitted = ok(admit_batch(produced, policy, kNow));
      CHECK_FALSE(admitted.is_rewritten());
      CHECK(static_cast<const void*>(admitted.bytes().begin()) == produced.data());
      CHECK(admitted.bytes().size() == produced.size());
      CHECK(admitted.view().timestamp_type() == TimestampType::kCreateTime);
    }
  }
}

TEST_CASE("A wrong largest timestamp is corrected") {
  for (const Compression codec : kAllCodecs) {
    for (const TimestampMs stated : {kNoTimestamp, kSampleTime * 2}) {
      const std::string produced = with_field(python_sample_batch(codec), layout::kMaxTimestamp, stated);
      CHECK(ok(admit_batch(produced, {}, kNow)).bytes() == python_sample_batch(codec));
    }
  }
}

TEST_CASE("LogAppendTime stamps the broker's time whatever the records say") {
  const std::string produced = single({.timestamp = kNow * 2, .value = "v"}, Compression::kGzip);
  const AdmittedBatch admitted =
      ok(admit_batch(produced, {.timestamp_type = TimestampType::kLogAppendTime}, kNow));
  CHECK(admitted.view().timestamp_type() == TimestampType::kLogAppendTime);
  CHECK(admitted.view().max_timestamp() == kNow);
  CHECK(admitted.view().payload() == BatchView::trusted(produced).payload());
  CHECK(ok(describe_records(admitted.bytes())) == std::vector<std::string>{"0 +1000 null 'v'"});
}

TEST_CASE("A topic's codec replaces any other and keeps the producer's fields") {
  for (const Compression sent : kAllCodecs) {
    const std::string produced = python_sample_batch(sent);
    for (const Compression stored : kAllCodecs) {
      const AdmittedBatch admitted = ok(admit_batch(produced, {.compression = stored}, kNow));
      CHECK(admitted.view().compression() == stored);
      CHECK(admitted.view().producer_id() == kSampleProducer.id);
      CHECK(admitted.view().base_sequence() == kSampleProducer.base_sequence);
      CHECK(ok(describe_records(admitted.bytes())) == sample_records());
    }
  }
}

TEST_CASE("The size limit applies to a batch as sent and as stored") {
  const std::string plain = sample_batch();
  CHECK(admits(plain, {.max_batch_bytes = plain.size()}));
  check_refused(plain, ErrorCode::kMessageTooLarge, "max.message.bytes is 195", {.max_batch_bytes = 195});
  CHECK(admits(sample_batch(Compression::kZstd), {.max_batch_bytes = 195}));
  check_refused(sample_batch(Compression::kZstd), ErrorCode::kMessageTooLarge, "compression.type",
                {.max_batch_bytes = 195, .compression = Compression::kNone});
}

TEST_CASE("A small batch that inflates past the limit is refused") {
  const std::string bomb = single({.value = std::string(kMaxInflatedBytes, '\0')}, Compression::kZstd);
  check_refused(bomb, ErrorCode::kMessageTooLarge, "inflates past");
}

TEST_CASE("Timestamps outside the topic's window are refused") {
  CHECK(admits(single({.timestamp = kNow + 3'600'000})));
  check_refused(single({.timestamp = kNow + 3'600'001}), ErrorCode::kInvalidTimestamp, "3600000 ms ahead");
  CHECK(admits(single({.timestamp = 0})));
  CHECK(admits(single({.timestamp = kNow * 2}),
               {.max_timestamp_ahead_ms = std::numeric_limits<std::int64_t>::max()}));

  const AdmissionPolicy recent{.max_timestamp_behind_ms = 900};
  CHECK(admits(sample_batch(), recent));
  CHECK(admits(single({.timestamp = kNoTimestamp}), recent));
  check_refused(sample_batch(), ErrorCode::kInvalidTimestamp, "record 3", {.max_timestamp_behind_ms = 899});
}

TEST_CASE("A compacted topic needs a key on every record but takes an empty one") {
  CHECK(admits(single({.key = ""}), {.require_keys = true}));
  check_refused(sample_batch(Compression::kLz4), kInvalid, "record 2 of the batch has no key",
                {.require_keys = true});
}

TEST_CASE("Anything but exactly one version 2 batch is refused") {
  check_refused("", kInvalid, "has none");
  check_refused(sample_batch() + sample_batch(), kInvalid, "one record batch per partition");
  check_refused(with_field(sample_batch(), layout::kMagic, std::int8_t{3}), kInvalid, "version 3");
  const std::string short_old_message = from_hex(
      "0000000000000000"
      "0000000e"
      "00000000"
      "0000ffffffffffffffff");
  check_refused(short_old_message, kInvalid, "version 0");
}

TEST_CASE("Header fields that a producer may not set are refused") {
  const std::string good = sample_batch();
  check_refused(with_field(good, layout::kBaseOffset, Offset{5}), kInvalid, "base offset 0");
  check_refused(with_field(good, layout::kAttributes, layout::kControlBit), kInvalid, "control batch");
  check_refused(with_field(good, layout::kAttributes, layout::kDeleteHorizonBit), kInvalid, "delete horizon");
  check_refused(with_field(good, layout::kAttributes, layout::kLogAppendTimeBit),
                ErrorCode::kInvalidTimestamp, "LogAppendTime");
  check_refused(with_field(good, layout::kAttributes, std::uint16_t{5}), kCorrupt, "unknown codec 5");
  check_refused(with_field(good, layout::kAttributes, std::uint16_t{1}), kCorrupt, "gzip");
  check_refused(with_field(good, layout::kBaseSequence, -1), kInvalid, "sequence -1");
}

TEST_CASE("Lying counts are refused") {
  constexpr std::string_view kOneRecord = "0c000000010100";
  REQUIRE(admits(holding(1, kOneRecord)));
  check_refused(holding(0, ""), kInvalid, "cannot hold 0 records");
  check_refused(holding(2, kOneRecord), kInvalid, "record 2 of 2 in a batch is missing");
  check_refused(holding(std::numeric_limits<std::int32_t>::max(), kOneRecord), kInvalid, "is missing");
  check_refused(holding(1, "0c0000000101000c000002010100"), kInvalid, "7 more bytes");
  check_refused(with_field(sample_batch(), layout::kRecordCount, -1), kInvalid, "cannot hold -1 records");
  check_refused(with_field(sample_batch(), layout::kRecordCount, 4), kInvalid, "cannot hold 4 records");
  check_refused(with_field(sample_batch(), layout::kLastOffsetDelta, 3), kInvalid, "spans 4 offsets");
}

TEST_CASE("Lying lengths are refused") {
  for (const std::int32_t length : {-1, 0, 48, 183, 185, std::numeric_limits<std::int32_t>::max()}) {
    std::string batch = sample_batch();
    store_big_endian(&batch[layout::kLength], length);
    check_refused(batch, kCorrupt, "a record batch");
  }
  check_refused(holding(1, "0e000000010100"), kInvalid, "cut short");              // The record's length.
  check_refused(holding(1, "0e00000001010000"), kInvalid, "do not add up");        // A spare byte inside it.
  check_refused(holding(1, "0c0000007e0100"), kInvalid, "do not add up");          // The key's length.
  check_refused(holding(1, "0c000000010300"), kInvalid, "do not add up");          // A value of length -2.
  check_refused(holding(1, "0c000000010101"), kInvalid, "do not add up");          // -1 headers.
  check_refused(holding(1, "140000000101feffffff0f"), kInvalid, "do not add up");  // Two billion headers.
  check_refused(holding(1, "100000000101020101"), kInvalid, "do not add up");      // A null header name.
}

TEST_CASE("Records must be numbered from zero without gaps") {
  check_refused(holding(1, "0c000002010100"), kInvalid, "outside the batch");
  check_refused(holding(2, "0c0000000101000c000000010100"), kInvalid, "out of order");
}

TEST_CASE("Any flipped bit under the checksum is refused") {
  const std::string good = sample_batch();
  for (std::size_t bit = layout::kChecksum * 8; bit < good.size() * 8; ++bit) {
    std::string batch = good;
    batch[bit / 8] = static_cast<char>(batch[bit / 8] ^ (1 << (bit % 8)));
    CAPTURE(bit);
    check_refused(batch, kCorrupt, "");
  }
  std::string batch = good;
  batch.back() ^= 1;
  check_refused(batch, kCorrupt, "checksum");
}

TEST_CASE("A batch cut at any byte is refused even under a new checksum") {
  for (const Compression codec : kAllCodecs) {
    const std::string good = python_sample_batch(codec);
    for (std::size_t size = 1; size < good.size(); ++size) {
      CAPTURE(codec, size);
      std::string cut = good.substr(0, size);
      check_refused(cut, kCorrupt, "cut short");
      if (size < kBatchHeaderBytes) continue;
      seal_batch(cut);
      CHECK_FALSE(admits(cut));
    }
  }
}

TEST_CASE("Whatever is admitted after random damage can be read") {
  std::minstd_rand random(3);
  for (const Compression codec : kAllCodecs) {
    const std::string good = python_sample_batch(codec);
    for (int round = 0; round < 2000; ++round) {
      std::string batch = good;
      batch[kBatchHeaderBytes + (random() % (batch.size() - kBatchHeaderBytes))] =
          static_cast<char>(random());
      seal_batch(batch);
      if (const Result<AdmittedBatch> admitted = admit_batch(batch, {}, kNow)) {
        REQUIRE(ok(describe_records(admitted->bytes())).size() == 3);
      }
    }
  }
}

}  // namespace
}  // namespace baton::test
