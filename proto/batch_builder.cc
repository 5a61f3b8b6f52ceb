#include "proto/batch_builder.h"

#include <algorithm>
#include <utility>

#include "proto/batch_encoding.h"

namespace baton {

namespace encoding = batch_encoding;
namespace layout = batch_layout;

BatchBuilder::BatchBuilder(std::size_t expected_bytes) {
  buffer_.reserve(expected_bytes);
  buffer_.resize(kBatchHeaderBytes);
}

// Flattened because every produced record passes through here.
[[gnu::flatten]] void BatchBuilder::append(const NewRecord& record) {
  if (empty()) {
    base_timestamp_ = record.timestamp;
    max_timestamp_ = record.timestamp;
  }
  max_timestamp_ = std::max(max_timestamp_, record.timestamp);
  encoding::append_record(buffer_, record,
                          {encoding::timestamp_delta(record.timestamp, base_timestamp_), record_count_});
  ++record_count_;
}

std::size_t BatchBuilder::size_with(const NewRecord& record) const {
  if (empty()) return size_alone(record);
  const encoding::Deltas deltas{encoding::timestamp_delta(record.timestamp, base_timestamp_), record_count_};
  return size_bytes() + encoding::with_length(encoding::body_size(record, deltas));
}

std::size_t BatchBuilder::size_alone(const NewRecord& record) {
  return kBatchHeaderBytes + encoding::with_length(encoding::body_size(record, {}));
}

std::string BatchBuilder::finish(Compression codec, const ProducerStamp& producer) && {
  BATON_CHECK(!empty());
  std::string batch = std::move(buffer_);
  stamp_position(batch, 0, kNoEpoch);
  store_big_endian(&batch[layout::kMagic], layout::kMagicValue);
  store_big_endian(&batch[layout::kLastOffsetDelta], record_count_ - 1);
  store_big_endian(&batch[layout::kBaseTimestamp], base_timestamp_);
  store_big_endian(&batch[layout::kMaxTimestamp], max_timestamp_);
  store_big_endian(&batch[layout::kRecordCount], record_count_);
  encoding::apply_codec(batch, codec);
  stamp_producer(batch, producer);
  return batch;
}

}  // namespace baton
