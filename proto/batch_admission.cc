#include "proto/batch_admission.h"

#include <algorithm>

#include "proto/batch_encoding.h"
#include "proto/record_reader.h"

namespace baton {
namespace {

namespace encoding = batch_encoding;
namespace layout = batch_layout;

constexpr TimestampMs kEarliestTime = std::numeric_limits<TimestampMs>::min();
constexpr TimestampMs kLatestTime = std::numeric_limits<TimestampMs>::max();

Status check_size(std::string_view what, std::size_t size_bytes, const AdmissionPolicy& policy) {
  if (size_bytes > policy.max_batch_bytes) {
    return fail(ErrorCode::kMessageTooLarge, "{} has {} bytes, but max.message.bytes is {}", what, size_bytes,
                policy.max_batch_bytes);
  }
  if (size_bytes <= kMaxInflatedBytes) return {};
  return fail(ErrorCode::kMessageTooLarge, "{} has {} bytes, and no topic takes more than {}", what,
              size_bytes, kMaxInflatedBytes);
}

// Only a topic that asks for larger batches gets them, since every reader has to inflate them.
std::size_t max_inflated_bytes(const AdmissionPolicy& policy) {
  constexpr std::size_t kUsualLimit = std::size_t{64} << 20;
  return std::clamp(policy.max_batch_bytes, kUsualLimit, kMaxInflatedBytes);
}

Status check_header(BatchView batch) {
  if (batch.base_offset() != 0) {
    return fail(ErrorCode::kInvalidRecord, "a produced batch must have base offset 0, not {}",
                batch.base_offset());
  }
  if (batch.record_count() != batch.next_offset()) {
    return fail(ErrorCode::kInvalidRecord, "the batch counts {} records but spans {} offsets",
                batch.record_count(), batch.next_offset());
  }
  if (batch.is_control()) return fail(ErrorCode::kInvalidRecord, "only a broker may write a control batch");
  if (batch.delete_horizon())
    return fail(ErrorCode::kInvalidRecord, "only a broker may set a batch's delete horizon");
  if (batch.is_transactional() && !batch.has_producer())
    return fail(ErrorCode::kInvalidRecord, "a transactional batch needs a producer id");
  if (batch.has_producer() && (batch.base_sequence() < 0 || batch.producer_epoch() < 0)) {
    return fail(ErrorCode::kInvalidRecord,
                "the batch of producer {} has epoch {} and sequence {}; neither may be negative",
                batch.producer_id(), batch.producer_epoch(), batch.base_sequence());
  }
  return {};
}

// The timestamps that a topic accepts at one moment.
struct TimeWindow {
  TimestampMs earliest = kEarliestTime;
  TimestampMs latest = kLatestTime;

  bool admits(TimestampMs time) const { return (time >= earliest && time <= latest) || time == kNoTimestamp; }
};

TimeWindow time_window(const AdmissionPolicy& policy, TimestampMs now) {
  TimeWindow window;
  if (policy.timestamp_type == TimestampType::kLogAppendTime) return window;
  if (__builtin_sub_overflow(now, policy.max_timestamp_behind_ms, &window.earliest)) {
    window.earliest = kEarliestTime;
  }
  if (__builtin_add_overflow(now, policy.max_timestamp_ahead_ms, &window.latest)) window.latest = kLatestTime;
  return window;
}

std::unexpected<Failure> untimely(std::string_view what, TimestampMs timestamp, const AdmissionPolicy& policy,
                                  TimestampMs now) {
  const bool ahead = timestamp > now;
  return fail(ErrorCode::kInvalidTimestamp,
              "{} has timestamp {}, more than {} ms {} the broker's time {} "
              "(message.timestamp.{}.max.ms)",
              what, timestamp, ahead ? policy.max_timestamp_ahead_ms : policy.max_timestamp_behind_ms,
              ahead ? "ahead of" : "behind", now, ahead ? "after" : "before");
}

std::unexpected<Failure> keyless(std::string_view what) {
  return fail(ErrorCode::kInvalidRecord, "{} has no key, which a compacted topic needs", what);
}

std::string name_of(const RecordView& record) {
  return fmt::format("record {} of the batch", record.offset + 1);
}

// What a topic asks of each record of one batch.
class RecordRules {
 public:
  RecordRules(BatchView batch, const AdmissionPolicy& policy, TimestampMs now)
      : policy_(policy),
        now_(now),
        window_(time_window(policy, now)),
        limits_size_(batch.compression() != Compression::kNone &&
                     policy.max_inflated_record_bytes < kMaxInflatedBytes) {}

  Status check(const RecordView& record) const {
    if (!window_.admits(record.timestamp)) return untimely(name_of(record), record.timestamp, policy_, now_);
    if (policy_.require_keys && !record.key) return keyless(name_of(record));
    if (!limits_size_) return {};
    const std::size_t size = encoding::body_size(record, {});
    if (size <= policy_.max_inflated_record_bytes) return {};
    return fail(ErrorCode::kInvalidRecord, "{} has {} bytes, but max.decompressed.message.bytes is {}",
                name_of(record), size, policy_.max_inflated_record_bytes);
  }

 private:
  const AdmissionPolicy& policy_;
  const TimestampMs now_;
  const TimeWindow window_;
  const bool limits_size_;
};

// Returns the largest timestamp.
Result<TimestampMs> check_records(RecordReader& records, const RecordRules& rules) {
  TimestampMs largest = kEarliestTime;
  while (const RecordView* record = records.next()) {
    BATON_TRY(rules.check(*record));
    largest = std::max(largest, record->timestamp);
  }
  BATON_TRY(records.status());
  return largest;
}

// Holds for everything that BatchView::parse() accepts.
bool starts_with_whole_batch(std::string_view bytes) {
  const Result<std::size_t> size = batch_size_from_prefix(bytes);
  return size && *size <= bytes.size() && bytes[layout::kMagic] == layout::kMagicValue;
}

Result<BatchView> parse_single_batch(std::string_view produced) {
  if (produced.empty())
    return fail(ErrorCode::kInvalidRecord, "a produce request needs one record batch, but has none");
  // The checksum is judged before the fields under it, so that damage is not blamed on the client's logic.
  if (starts_with_whole_batch(produced)) BATON_TRY(BatchView::trusted(produced).verify_checksum());
  BATON_ASSIGN(const BatchView batch, BatchView::parse(produced));
  if (batch.size_bytes() != produced.size()) {
    return fail(ErrorCode::kInvalidRecord,
                "a produce request takes one record batch per partition, but {} more bytes follow it",
                produced.size() - batch.size_bytes());
  }
  return batch;
}

}  // namespace

Result<AdmittedBatch> admit_batch(std::string_view produced, const AdmissionPolicy& policy, TimestampMs now) {
  BATON_TRY(check_size("the batch", produced.size(), policy));
  BATON_ASSIGN(const BatchView batch, parse_single_batch(produced));
  BATON_TRY(check_header(batch));
  const bool stamps_time = policy.timestamp_type == TimestampType::kLogAppendTime;
  if (!stamps_time && batch.timestamp_type() == TimestampType::kLogAppendTime) {
    return fail(ErrorCode::kInvalidTimestamp, "only a broker may mark a batch as LogAppendTime");
  }
  Result<RecordReader> opened = RecordReader::open(batch, max_inflated_bytes(policy), GzipMembers::kOne);
  // Several members are stored as one, which every consumer can read.
  const bool has_several_members = !opened && opened.error().code == ErrorCode::kCorruptMessage &&
                                   batch.compression() == Compression::kGzip;
  if (has_several_members) opened = RecordReader::open(batch, max_inflated_bytes(policy));
  BATON_ASSIGN(RecordReader records, std::move(opened));
  BATON_ASSIGN(const TimestampMs largest_timestamp, check_records(records, {batch, policy, now}));

  const Compression codec = policy.compression.value_or(batch.compression());
  const bool keeps_payload = codec == batch.compression() && !has_several_members;
  if (keeps_payload && !stamps_time && largest_timestamp == batch.max_timestamp())
    return AdmittedBatch(batch);

  if (!keeps_payload && records.encoded().size() > max_inflated_bytes(policy)) {
    return fail(ErrorCode::kMessageTooLarge,
                "the batch has {} bytes of records; a compressed one may hold {}", records.encoded().size(),
                max_inflated_bytes(policy));
  }
  std::string rewritten = keeps_payload ? std::string(produced)
                                        : encoding::with_codec(batch.header_bytes(), records.encoded(), codec,
                                                               policy.compression_levels);
  BATON_TRY(check_size("in the topic's compression.type the batch", rewritten.size(), policy));
  if (stamps_time) encoding::set_attributes(rewritten, layout::kLogAppendTimeBit, layout::kLogAppendTimeBit);
  store_big_endian(&rewritten[layout::kMaxTimestamp], stamps_time ? now : largest_timestamp);
  seal_batch(rewritten);
  return AdmittedBatch(std::move(rewritten));
}

std::vector<RecordError> find_record_errors(std::string_view produced, const AdmissionPolicy& policy,
                                            TimestampMs now) {
  std::vector<RecordError> errors;
  const Result<BatchView> batch = parse_single_batch(produced);
  if (!batch || !check_header(*batch)) return errors;
  Result<RecordReader> records = RecordReader::open(*batch, max_inflated_bytes(policy));
  if (!records) return errors;
  const RecordRules rules(*batch, policy, now);
  while (const RecordView* record = records->next()) {
    if (Status valid = rules.check(*record); !valid)
      errors.push_back({static_cast<std::int32_t>(record->offset), std::move(valid).error().message});
    if (errors.size() == kMaxRecordErrors) break;
  }
  return errors;
}

Status admit_record(TimestampMs timestamp, bool has_key, const AdmissionPolicy& policy, TimestampMs now) {
  if (!time_window(policy, now).admits(timestamp)) return untimely("the record", timestamp, policy, now);
  if (policy.require_keys && !has_key) return keyless("the record");
  return {};
}

}  // namespace baton
