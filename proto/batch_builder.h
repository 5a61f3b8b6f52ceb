#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/ids.h"
#include "proto/bytes.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"

namespace baton {

// A record to be written. It borrows its bytes.
struct NewRecord {
  TimestampMs timestamp = kNoTimestamp;
  NullableBytes key{};
  NullableBytes value{};
  std::span<const HeaderView> headers{};
};

// Builds one batch as a producer sends it: base offset 0, no leader epoch, the records' own timestamps.
// The caller bounds its size; a compressed batch is unreadable if size_bytes() passes kMaxInflatedBytes.
class BatchBuilder {
 public:
  // Reserves `expected_bytes`; the batch may grow past them.
  explicit BatchBuilder(std::size_t expected_bytes = 0);

  // Copies the record.
  void append(const NewRecord& record);

  bool empty() const { return record_count_ == 0; }
  std::int32_t record_count() const { return record_count_; }
  // The batch's exact size before compression, header included.
  std::size_t size_bytes() const { return buffer_.size(); }
  // What size_bytes() would be after append(record).
  std::size_t size_with(const NewRecord& record) const;
  // The size of an uncompressed batch of only `record`.
  static std::size_t size_alone(const NewRecord& record);

  // The finished batch, which needs at least one record. stamp_producer() can change `producer` later.
  std::string finish(Compression codec = Compression::kNone, const ProducerStamp& producer = {}) &&;

 private:
  std::string buffer_;
  std::int32_t record_count_ = 0;
  TimestampMs base_timestamp_ = kNoTimestamp;
  TimestampMs max_timestamp_ = kNoTimestamp;
};

}  // namespace baton
