#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/batch_admission.h"
#include "proto/batch_filter.h"
#include "proto/compression.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"
#include "tests/fuzz/targets.h"

namespace baton {
namespace {

constexpr TimestampMs kNow = 1'700'000'000'000;

// The bits of the first byte. Mutation alone would hardly ever get past a checksum or a codec.
constexpr unsigned kSealBit = 0x01;
constexpr unsigned kCompressBit = 0x02;
constexpr unsigned kLogAppendTimeBit = 0x04;
constexpr unsigned kRequireKeysBit = 0x08;
constexpr unsigned kStrictBit = 0x10;
// The three bits above those choose the topic's codec.
constexpr unsigned kTopicCodecShift = 5;

std::optional<Compression> codec_numbered(unsigned number) {
  if (number > static_cast<unsigned>(Compression::kZstd)) return std::nullopt;
  return static_cast<Compression>(number);
}

AdmissionPolicy policy_for(unsigned options) {
  AdmissionPolicy policy{.compression = codec_numbered(options >> kTopicCodecShift),
                         .require_keys = (options & kRequireKeysBit) != 0};
  if ((options & kLogAppendTimeBit) != 0) policy.timestamp_type = TimestampType::kLogAppendTime;
  if ((options & kStrictBit) != 0) {
    policy.max_batch_bytes = 200;
    policy.max_timestamp_behind_ms = 1000;
  }
  return policy;
}

// A vector has no spare bytes at its end, so AddressSanitizer sees every overrun.
std::vector<char> repaired(std::string_view input, unsigned options) {
  if (input.size() < kBatchHeaderBytes) return {input.begin(), input.end()};
  const auto attributes = load_big_endian<std::uint16_t>(input.data() + batch_layout::kAttributes);
  const std::optional<Compression> codec = codec_numbered(attributes & batch_layout::kCodecBits);
  std::string bytes(input);
  if ((options & kCompressBit) != 0 && codec) {
    bytes.resize(kBatchHeaderBytes);
    compress(*codec, input.substr(kBatchHeaderBytes), bytes);
  }
  if ((options & kSealBit) != 0) seal_batch(bytes);
  return {bytes.begin(), bytes.end()};
}

struct Contents {
  std::int32_t record_count = 0;
  TimestampMs max_timestamp = std::numeric_limits<TimestampMs>::min();
};

Result<Contents> read_all(BatchView batch) {
  BATON_ASSIGN(auto records, RecordReader::open(batch));
  Contents contents;
  while (const RecordView* record = records.next()) {
    BATON_CHECK(record->offset >= batch.base_offset() && record->offset < batch.next_offset());
    BATON_CHECK(std::ranges::distance(record->headers) == std::ssize(record->headers));
    ++contents.record_count;
    contents.max_timestamp = std::max(contents.max_timestamp, record->timestamp);
  }
  BATON_TRY(records.status());
  BATON_CHECK(contents.record_count == batch.record_count());
  return contents;
}

// For a batch that Baton vouches for.
Contents read_sound(std::string_view bytes) {
  const Result<BatchView> batch = BatchView::parse(bytes);
  BATON_CHECK(batch && batch->size_bytes() == bytes.size() && batch->verify_checksum());
  const Result<Contents> contents = read_all(*batch);
  BATON_CHECK(contents.has_value());
  BATON_CHECK(contents->record_count == 0 || contents->max_timestamp == batch->max_timestamp());
  return *contents;
}

void check_admission(std::string_view produced, const AdmissionPolicy& policy) {
  const Result<AdmittedBatch> admitted = admit_batch(produced, policy, kNow);
  if (!admitted) return;
  BATON_CHECK(admitted->bytes().size() <= policy.max_batch_bytes);
  BATON_CHECK(read_sound(admitted->bytes()).record_count == admitted->view().last_offset_delta() + 1);
}

void check_reading(BatchView batch) {
  const bool is_sound = read_all(batch) && batch.verify_checksum();
  std::int32_t kept = 0;
  const auto is_odd = [&](const RecordView& record) {
    kept += static_cast<std::int32_t>(record.offset & 1);
    return (record.offset & 1) != 0;
  };
  const Result<std::string> filtered = filter_batch(batch, is_odd, kNow);
  BATON_CHECK(is_sound || !filtered);
  if (filtered && *filtered != batch.bytes()) BATON_CHECK(read_sound(*filtered).record_count == kept);
}

void check_input(std::string_view input, unsigned options) {
  const std::vector<char> buffer = repaired(input, options);
  const std::string_view bytes(buffer.data(), buffer.size());
  check_admission(bytes, policy_for(options));
  BatchSplitter batches(bytes);
  while (const auto batch = batches.next()) check_reading(*batch);
}

}  // namespace
}  // namespace baton

int fuzz_batch(const std::uint8_t* data, std::size_t size) {
  if (size > 0) baton::check_input({reinterpret_cast<const char*>(data) + 1, size - 1}, data[0]);
  return 0;
}
