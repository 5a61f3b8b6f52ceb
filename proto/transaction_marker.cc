#include "proto/transaction_marker.h"

#include "proto/batch_builder.h"
#include "proto/batch_encoding.h"
#include "proto/batch_skipping.h"

namespace baton {
namespace {

constexpr std::int16_t kMarkerVersion = 0;
constexpr std::int16_t kAbortType = 0;
constexpr std::int16_t kCommitType = 1;

}  // namespace

std::string marker_batch(const Marker& marker, TimestampMs now) {
  std::string key;
  ByteWriter key_writer(key);
  key_writer.int16(kMarkerVersion);
  key_writer.int16(marker.is_commit ? kCommitType : kAbortType);
  std::string value;
  ByteWriter value_writer(value);
  value_writer.int16(kMarkerVersion);
  value_writer.int32(marker.number);

  BatchBuilder builder;
  builder.append({.timestamp = now, .key = key, .value = value});
  std::string batch = std::move(builder).finish(
      Compression::kNone,
      {.id = marker.producer_id, .epoch = marker.producer_epoch, .is_transactional = true});
  batch_encoding::set_attributes(batch, batch_layout::kControlBit, batch_layout::kControlBit);
  seal_batch(batch);
  return batch;
}

std::optional<Marker> read_marker(BatchView batch) {
  if (!batch.is_control() || is_skip_marker(batch)) return std::nullopt;
  Result<RecordReader> records = RecordReader::open(batch);
  const RecordView* record = records ? records->next() : nullptr;
  if (record == nullptr) return std::nullopt;
  ByteReader key(record->key.value_or(""));
  ByteReader value(record->value.value_or(""));
  key.raw(sizeof(kMarkerVersion));
  value.raw(sizeof(kMarkerVersion));
  const std::int16_t type = key.int16();
  const TransactionNumber number = value.int32();
  if (!key.ok() || !value.ok() || (type != kAbortType && type != kCommitType)) return std::nullopt;
  return Marker{batch.producer_id(), batch.producer_epoch(), type == kCommitType, number};
}

}  // namespace baton
