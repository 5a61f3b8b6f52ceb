#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "proto/bytes.h"
#include "proto/compression.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"

// What the code that builds, filters and admits batches shares. `Record` is a NewRecord or a RecordView.
namespace baton::batch_encoding {

// Where a record stands relative to its batch's header.
struct Deltas {
  std::int64_t timestamp = 0;
  std::int32_t offset = 0;
};

// Wraps, as reading does, so that any two timestamps can share a batch.
inline std::int64_t timestamp_delta(TimestampMs timestamp, TimestampMs base) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(timestamp) - static_cast<std::uint64_t>(base));
}

inline std::size_t with_length(std::size_t size) {
  return varint_size(static_cast<std::int64_t>(size)) + size;
}

inline std::size_t field_size(NullableBytes field) { return field ? with_length(field->size()) : 1; }

// Without the record's own length.
template <typename Record>
std::size_t body_size(const Record& record, Deltas deltas) {
  std::size_t size = 1 + varint_size(deltas.timestamp) + varint_size(deltas.offset) + field_size(record.key) +
                     field_size(record.value) + varint_size(static_cast<std::int64_t>(record.headers.size()));
  for (const HeaderView& header : record.headers) size += field_size(header.name) + field_size(header.value);
  return size;
}

template <typename Record>
void append_record(std::string& batch, const Record& record, Deltas deltas) {
  ByteWriter out(batch);
  out.varint(static_cast<std::int64_t>(body_size(record, deltas)));
  out.varint(0);  // The attributes: one zero byte.
  out.varint(deltas.timestamp);
  out.varint(deltas.offset);
  out.varint_nullable_bytes(record.key);
  out.varint_nullable_bytes(record.value);
  out.varint(static_cast<std::int64_t>(record.headers.size()));
  for (const HeaderView& header : record.headers) {
    out.varint_bytes(header.name);
    out.varint_nullable_bytes(header.value);
  }
}

// Gives the attribute bits in `mask` the values that they have in `bits`.
inline void set_attributes(std::span<char> batch, std::uint16_t mask, std::uint16_t bits) {
  char* field = &batch[batch_layout::kAttributes];
  store_big_endian(field, static_cast<std::uint16_t>((load_big_endian<std::uint16_t>(field) & ~mask) | bits));
}

// An unsealed batch of `header` and `records`, which are not yet compressed.
inline std::string with_codec(std::string_view header, std::string_view records, Compression codec,
                              const CompressionLevels& levels = {}) {
  std::string batch(header);
  set_attributes(batch, batch_layout::kCodecBits, static_cast<std::uint16_t>(codec));
  compress(codec, records, batch, levels);
  return batch;
}

// Compresses the records of an unsealed batch.
inline void apply_codec(std::string& batch, Compression codec) {
  if (codec == Compression::kNone) return;
  const std::string_view plain = batch;
  batch = with_codec(plain.substr(0, kBatchHeaderBytes), plain.substr(kBatchHeaderBytes), codec);
}

}  // namespace baton::batch_encoding
