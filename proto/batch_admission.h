#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "proto/compression.h"
#include "proto/record_batch.h"

namespace baton {

// What a topic asks of the batches produced to it. The defaults are Kafka's.
struct AdmissionPolicy {
  // max.message.bytes. Applies to the batch both as sent and as stored.
  std::size_t max_batch_bytes = (std::size_t{1} << 20) + kBatchPrefixBytes;
  // max.decompressed.message.bytes. Applies to each record of a compressed batch.
  std::size_t max_inflated_record_bytes = 2'147'483'639;
  // compression.type. Without one, a batch keeps its producer's codec.
  std::optional<Compression> compression{};
  // compression.*.level, for a batch whose codec is changed.
  CompressionLevels compression_levels{};
  // message.timestamp.type
  TimestampType timestamp_type = TimestampType::kCreateTime;
  // message.timestamp.after.max.ms and .before.max.ms. Neither applies under LogAppendTime.
  std::int64_t max_timestamp_ahead_ms = 3'600'000;
  std::int64_t max_timestamp_behind_ms = std::numeric_limits<std::int64_t>::max();
  // For compacted topics.
  bool require_keys = false;
};

// A batch fit to be stored once it has its position. Usually it borrows the bytes that were produced.
class AdmittedBatch {
 public:
  explicit AdmittedBatch(BatchView unchanged) : produced_(unchanged.bytes()) {}
  explicit AdmittedBatch(std::string rewritten) : rewritten_(std::move(rewritten)) {}

  bool is_rewritten() const { return !rewritten_.empty(); }
  std::string_view bytes() const { return is_rewritten() ? rewritten_ : produced_; }
  BatchView view() const { return BatchView::trusted(bytes()); }

 private:
  std::string_view produced_;
  std::string rewritten_;
};

// The broker's one check of what a client produced to a partition, down to every record. The batch is
// rewritten only to correct its largest timestamp, to stamp `now` on it, to change its codec, or to merge
// gzip members. Sequences and transactions are left to the caller.
//
//   kCorruptMessage    a bad checksum, an impossible header, a batch cut short, damaged compression
//   kMessageTooLarge   over the policy's size, or inflating past both that and 64 MiB
//   kInvalidTimestamp  a timestamp outside the policy's window, or a client claiming LogAppendTime
//   kInvalidRecord     anything but one version 2 batch of well-formed records numbered from 0; a control
//                      batch; a delete horizon; a producer id without a sequence; a missing required key;
//                      a record that is too large once inflated
Result<AdmittedBatch> admit_batch(std::string_view produced, const AdmissionPolicy& policy, TimestampMs now);

// A record for which its whole batch is refused.
struct RecordError {
  std::int32_t index = 0;
  std::string message;
};
inline constexpr std::size_t kMaxRecordErrors = 10'000;

// The records to blame, in order, after admit_batch() has failed. None if the fault is the batch's own.
std::vector<RecordError> find_record_errors(std::string_view produced, const AdmissionPolicy& policy,
                                            TimestampMs now);

// What admit_batch() asks of each record, for a record that is not in a batch yet.
Status admit_record(TimestampMs timestamp, bool has_key, const AdmissionPolicy& policy, TimestampMs now);

}  // namespace baton
