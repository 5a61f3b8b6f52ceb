#include "storage/recovery_point.h"

namespace baton::storage {
namespace {

constexpr std::int8_t kPointVersion = 1;

}  // namespace

void LogState::record(const BatchHeaderView& batch, TimestampMs now) {
  epochs.record(batch.leader_epoch(), batch.base_offset());
  producers.record(batch, now);
}

void LogState::advance_start(Offset offset) {
  if (offset <= start_offset) return;
  start_offset = offset;
  epochs.forget_before(offset);
  producers.accept_any_first_sequence();
}

std::string encode_recovery_point(const LogState& state, std::span<const SegmentSummary> segments) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int8(kPointVersion);
  out.unsigned_varint(state.incarnation);
  out.varint(state.start_offset);
  out.varint(state.compaction.clean_end);
  out.varint(state.compaction.next_tombstone_expiry);
  state.epochs.write(out);
  state.producers.write(out);
  out.compact_array_length(segments.size());
  for (const SegmentSummary& segment : segments) {
    out.varint(segment.base);
    out.varint(static_cast<std::int64_t>(segment.end.position));
    out.varint(segment.end.offset);
    out.unsigned_varint(segment.revision);
    out.varint(segment.max_timestamp);
    out.varint(segment.first_append_time);
    out.varint(segment.last_append_time);
  }
  return bytes;
}

Result<RecoveryPoint> decode_recovery_point(std::string_view bytes) {
  ByteReader in(bytes);
  if (const int version = static_cast<std::uint8_t>(in.int8()); version != kPointVersion) {
    return fail(ErrorCode::kKafkaStorageError, "a recovery point has version {}, from a newer Baton",
                version);
  }
  RecoveryPoint point{
      .state = {.incarnation = in.unsigned_varint(),
                .start_offset = in.varlong(),
                .compaction = {.clean_end = in.varlong(), .next_tombstone_expiry = in.varlong()},
                .epochs = EpochHistory::read(in),
                .producers = ProducerTable::read(in)}};
  point.segments.resize(in.compact_array_length());
  for (SegmentSummary& segment : point.segments) {
    segment = {.base = in.varlong(),
               .end = {.position = static_cast<std::uint64_t>(in.varlong()), .offset = in.varlong()},
               .revision = in.unsigned_varint(),
               .max_timestamp = in.varlong(),
               .first_append_time = in.varlong(),
               .last_append_time = in.varlong()};
  }
  if (!in.done()) return fail(ErrorCode::kKafkaStorageError, "a recovery point is malformed");
  return point;
}

}  // namespace baton::storage
