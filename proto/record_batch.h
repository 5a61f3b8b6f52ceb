#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"
#include "proto/bytes.h"

// Kafka's version 2 record batch: the unit that is produced, stored and fetched.
// record_reader.h reads the records inside; batch_builder.h and batch_filter.h make batches.
namespace baton {

// The base offset and the length: enough to know a batch's size.
inline constexpr std::size_t kBatchPrefixBytes = 12;
// Everything before the records, and so the size of an empty batch.
inline constexpr std::size_t kBatchHeaderBytes = 61;

namespace batch_layout {

// Where each field of the header starts.
inline constexpr std::size_t kBaseOffset = 0;
inline constexpr std::size_t kLength = 8;
inline constexpr std::size_t kLeaderEpoch = 12;
inline constexpr std::size_t kMagic = 16;
inline constexpr std::size_t kChecksum = 17;
inline constexpr std::size_t kAttributes = 21;  // The checksum covers from here to the batch's end.
inline constexpr std::size_t kLastOffsetDelta = 23;
inline constexpr std::size_t kBaseTimestamp = 27;
inline constexpr std::size_t kMaxTimestamp = 35;
inline constexpr std::size_t kProducerId = 43;
inline constexpr std::size_t kProducerEpoch = 51;
inline constexpr std::size_t kBaseSequence = 53;
inline constexpr std::size_t kRecordCount = 57;

inline constexpr std::int8_t kMagicValue = 2;

// The bits of the attributes.
inline constexpr std::uint16_t kCodecBits = 0x07;
inline constexpr std::uint16_t kLogAppendTimeBit = 0x08;
inline constexpr std::uint16_t kTransactionalBit = 0x10;
inline constexpr std::uint16_t kControlBit = 0x20;
inline constexpr std::uint16_t kDeleteHorizonBit = 0x40;

}  // namespace batch_layout

// What lets a broker recognise a retried batch. The default is a producer without idempotence.
struct ProducerStamp {
  ProducerId id = kNoProducer;
  std::int16_t epoch = -1;
  std::int32_t base_sequence = -1;
  bool is_transactional = false;

  friend bool operator==(const ProducerStamp&, const ProducerStamp&) = default;
};

// A batch that is published under an idempotency key has a producer id of its own, from this one up, which is
// a hash of the key. In place of a sequence, it has a hash of what was published.
inline constexpr ProducerId kLeastKeyedProducer = ProducerId{3} << 61;

// The sequence number `count` records later. Sequences wrap from INT32_MAX to 0.
constexpr std::int32_t advance_sequence(std::int32_t sequence, std::int32_t count) {
  return static_cast<std::int32_t>((std::int64_t{sequence} + count) & 0x7fffffff);
}

// Since sequences wrap, half of the others count as later.
constexpr bool is_at_or_after(std::int32_t sequence, std::int32_t than) {
  constexpr std::int32_t kHalfOfSequences = 1 << 30;
  return advance_sequence(sequence, -than) < kHalfOfSequences;
}

// The whole size of the batch that starts with `prefix`. Fails with kCorruptMessage if there are fewer
// than kBatchPrefixBytes, or if the length is too small for a header.
Result<std::size_t> batch_size_from_prefix(std::string_view prefix);

// A batch's header, read in place from borrowed bytes. The records need not be in memory.
class BatchHeaderView {
 public:
  // Needs kBatchHeaderBytes. Fails with kCorruptMessage on an impossible length or codec, and with
  // kInvalidRecord on an impossible count or range of offsets, or another version of the format.
  static Result<BatchHeaderView> parse(std::string_view bytes);

  // Of the whole batch, prefix included.
  std::size_t size_bytes() const { return kBatchPrefixBytes + field<std::uint32_t>(batch_layout::kLength); }
  std::uint32_t checksum() const { return field<std::uint32_t>(batch_layout::kChecksum); }
  LeaderEpoch leader_epoch() const { return field<LeaderEpoch>(batch_layout::kLeaderEpoch); }

  // A batch keeps its range of offsets when compaction removes records, even all of them.
  Offset base_offset() const { return field<Offset>(batch_layout::kBaseOffset); }
  std::int32_t last_offset_delta() const { return field<std::int32_t>(batch_layout::kLastOffsetDelta); }
  Offset last_offset() const { return base_offset() + last_offset_delta(); }
  Offset next_offset() const { return last_offset() + 1; }
  std::int32_t record_count() const { return field<std::int32_t>(batch_layout::kRecordCount); }

  std::uint16_t attributes() const { return field<std::uint16_t>(batch_layout::kAttributes); }
  Compression compression() const {
    return static_cast<Compression>(attributes() & batch_layout::kCodecBits);
  }
  bool is_transactional() const { return has(batch_layout::kTransactionalBit); }
  // A control batch holds a marker, which consumers skip.
  bool is_control() const { return has(batch_layout::kControlBit); }

  TimestampType timestamp_type() const {
    return has(batch_layout::kLogAppendTimeBit) ? TimestampType::kLogAppendTime : TimestampType::kCreateTime;
  }
  // What the records' timestamps are stored relative to. Not always the first record's.
  TimestampMs base_timestamp() const { return field<TimestampMs>(batch_layout::kBaseTimestamp); }
  TimestampMs max_timestamp() const { return field<TimestampMs>(batch_layout::kMaxTimestamp); }
  // When the batch's tombstones may be removed, once compaction has decided that.
  std::optional<TimestampMs> delete_horizon() const {
    return has(batch_layout::kDeleteHorizonBit) ? std::optional(base_timestamp()) : std::nullopt;
  }

  bool has_producer() const { return producer_id() >= 0; }
  ProducerId producer_id() const { return field<ProducerId>(batch_layout::kProducerId); }
  std::int16_t producer_epoch() const { return field<std::int16_t>(batch_layout::kProducerEpoch); }
  std::int32_t base_sequence() const { return field<std::int32_t>(batch_layout::kBaseSequence); }
  // -1 if the batch has no sequence.
  std::int32_t last_sequence() const {
    return base_sequence() < 0 ? -1 : advance_sequence(base_sequence(), last_offset_delta());
  }

  std::string_view header_bytes() const { return {start_, kBatchHeaderBytes}; }
  // A copy of the header with its place in a log, to be followed by the batch's unchanged payload.
  std::array<char, kBatchHeaderBytes> stamped_header(Offset base_offset, LeaderEpoch epoch) const;

 protected:
  explicit BatchHeaderView(const char* start) : start_(start) {}

 private:
  template <typename T>
  T field(std::size_t position) const {
    return load_big_endian<T>(start_ + position);
  }
  bool has(std::uint16_t bit) const { return (attributes() & bit) != 0; }

  const char* start_;
};

// A whole batch, read in place from borrowed bytes. As cheap to copy as a pointer.
class BatchView : public BatchHeaderView {
 public:
  // The batch at the start of `bytes`; more may follow it. Fails as BatchHeaderView::parse() does, and with
  // kCorruptMessage if the batch is cut short. Does not verify the checksum.
  static Result<BatchView> parse(std::string_view bytes);
  // For a batch that this process built or has parsed before.
  static BatchView trusted(std::string_view bytes) { return BatchView(bytes.data()); }

  std::string_view bytes() const { return {header_bytes().data(), size_bytes()}; }
  // What follows the header: the records, perhaps compressed.
  std::string_view payload() const { return bytes().substr(kBatchHeaderBytes); }

  // Fails with kCorruptMessage. The checksum does not cover the base offset or the leader epoch.
  Status verify_checksum() const;

 private:
  using BatchHeaderView::BatchHeaderView;
};

// Splits a run of batches, such as a piece of a segment. Does not verify checksums.
//
//   BatchSplitter batches(bytes);
//   while (const auto batch = batches.next()) use(*batch);
//   BATON_TRY(batches.status());
class BatchSplitter {
 public:
  explicit BatchSplitter(std::string_view run) : rest_(run) {}

  // Nothing once no whole batch is left, or at a malformed header.
  std::optional<BatchView> next();

  // A failure if next() met a malformed header. A last batch that is cut short is none: see rest().
  const Status& status() const { return status_; }
  // What next() has not returned.
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  Status status_;
};

// Gives a batch, or a copy of its header, its place in a log. The checksum stays valid.
void stamp_position(std::span<char> batch, Offset base_offset, LeaderEpoch epoch);

// Replaces the producer fields of a whole batch, and renews its checksum.
void stamp_producer(std::span<char> batch, const ProducerStamp& producer);

// Sets the length and the checksum of a whole batch whose other bytes are final.
void seal_batch(std::span<char> batch);

}  // namespace baton
