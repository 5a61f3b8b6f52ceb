#include "storage/recovery/recovery_point.h"

#include <algorithm>

namespace baton::storage {
namespace {

constexpr std::int8_t kPointVersion = 1;

}  // namespace

void LogState::record(const BatchHeaderView& batch, Offset previous_end, TimestampMs now) {
  epochs.record(batch.leader_epoch(), previous_end, batch.base_offset());
  if (batch.base_offset() > previous_end) producers.note_gap_before(batch.base_offset());
  producers.record(batch, now);
}

void LogState::advance_start(Offset offset) {
  if (offset <= start_offset) return;
  start_offset = offset;
  epochs.forget_before(offset);
  damage.forget_before(offset);
  producers.accept_any_first_sequence();
}

void LogState::lower_end(Offset offset) {
  committed_offset = std::min(committed_offset, offset);
  compaction.clean_end = std::min(compaction.clean_end, offset);
  if (compaction.first_held_tombstone >= offset) compaction.first_held_tombstone = kNoLimit;
  epochs.forget_from(offset);
  damage.forget_from(offset);
}

std::string begin_recovery_point(const LogState& state) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int8(kPointVersion);
  out.unsigned_varint(state.incarnation);
  out.boolean(state.is_being_cut);
  out.varint(state.start_offset);
  out.varint(state.committed_offset);
  out.varint(state.compaction.clean_end);
  out.varint(state.compaction.next_tombstone_expiry);
  out.varint(state.compaction.first_held_tombstone);
  state.epochs.write(out);
  state.producers.write(out);
  state.damage.write(out);
  return bytes;
}

void finish_recovery_point(std::string& bytes, std::span<const SegmentSummary> segments) {
  ByteWriter out(bytes);
  out.compact_array_length(segments.size());
  for (const SegmentSummary& segment : segments) {
    out.varint(segment.base);
    out.varint(static_cast<std::int64_t>(segment.end.position));
    out.varint(segment.end.offset);
    out.unsigned_varint(segment.revision);
    out.boolean(segment.may_have_gaps);
    out.varint(segment.max_timestamp);
    out.varint(segment.first_append_time);
    out.varint(segment.last_append_time);
  }
}

Result<RecoveryPoint> decode_recovery_point(std::string_view bytes) {
  ByteReader in(bytes);
  if (const int version = static_cast<std::uint8_t>(in.int8()); version != kPointVersion) {
    return fail(ErrorCode::kKafkaStorageError, "a recovery point has version {}, from a newer Baton",
                version);
  }
  RecoveryPoint point{.state = {.incarnation = in.unsigned_varint(),
                                .is_being_cut = in.boolean(),
                                .start_offset = in.varlong(),
                                .committed_offset = in.varlong(),
                                .compaction = {.clean_end = in.varlong(),
                                               .next_tombstone_expiry = in.varlong(),
                                               .first_held_tombstone = in.varlong()},
                                .epochs = EpochHistory::read(in),
                                .producers = ProducerTable::read(in),
                                .damage = DamageList::read(in)}};
  point.segments.resize(in.compact_array_length());
  for (SegmentSummary& segment : point.segments) {
    segment = {.base = in.varlong(),
               .end = {.position = static_cast<std::uint64_t>(in.varlong()), .offset = in.varlong()},
               .revision = in.unsigned_varint(),
               .may_have_gaps = in.boolean(),
               .max_timestamp = in.varlong(),
               .first_append_time = in.varlong(),
               .last_append_time = in.varlong()};
  }
  if (!in.done()) return fail(ErrorCode::kKafkaStorageError, "a recovery point is malformed");
  point.state.committed_offset = std::min(point.state.committed_offset, point.end_offset());
  return point;
}

}  // namespace baton::storage
