#include "storage/recovery/recovery_point.h"

#include <algorithm>
#include <ranges>

#include "proto/bytes.h"

namespace baton::storage {
namespace {

// The second adds transactions. A log without any keeps to the first, which release 0.1.0 can read.
constexpr std::int8_t kPlainVersion = 1;
constexpr std::int8_t kTransactionalVersion = 2;

// A field's type decides its encoding, so changing one changes the format. Integers without an overload of
// their own are zigzag varints, and a class lists its parts in fields().
void write_field(ByteWriter& out, bool value) { out.boolean(value); }
void write_field(ByteWriter& out, std::int16_t value) { out.int16(value); }
void write_field(ByteWriter& out, std::uint32_t value) { out.unsigned_varint(value); }

template <typename T>
void write_field(ByteWriter& out, const T& value) {
  if constexpr (std::numeric_limits<T>::is_integer) {
    out.varint(static_cast<std::int64_t>(value));
  } else if constexpr (std::ranges::range<T>) {
    out.compact_array_length(value.size());
    for (const auto& element : value) write_field(out, element);
  } else if constexpr (requires { typename T::first_type; }) {
    write_field(out, value.first);
    write_field(out, value.second);
  } else {
    std::apply([&](const auto&... fields) { (write_field(out, fields), ...); }, T::fields(value));
  }
}

void read_field(ByteReader& in, bool& value) { value = in.boolean(); }
void read_field(ByteReader& in, std::int16_t& value) { value = in.int16(); }
void read_field(ByteReader& in, std::int32_t& value) { value = in.varint(); }
void read_field(ByteReader& in, LeaderEpoch& value) { value = in.varint(); }
void read_field(ByteReader& in, std::uint32_t& value) { value = in.unsigned_varint(); }

template <typename T>
void read_field(ByteReader& in, T& value) {
  if constexpr (std::numeric_limits<T>::is_integer) {
    value = static_cast<T>(in.varlong());
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (std::size_t left = in.compact_array_length(); left > 0; --left) read_field(in, value[in.varlong()]);
  } else if constexpr (std::ranges::range<T>) {
    value.resize(in.compact_array_length());
    for (auto& element : value) read_field(in, element);
  } else {
    std::apply([&](auto&... fields) { (read_field(in, fields), ...); }, T::fields(value));
    if constexpr (requires { value.is_valid(); }) {
      if (!value.is_valid()) in.fail();
    }
  }
}

}  // namespace

Result<std::optional<Appended>> LogState::check(const BatchHeaderView& batch,
                                                const std::optional<Marker>& marker,
                                                const AppendRules& rules) const {
  // A retry is a duplicate even after its transaction's marker. Otherwise being fenced says more than a
  // sequence.
  Result<std::optional<Appended>> by_sequence = producers.check(batch, rules.first_sequence);
  if (by_sequence && *by_sequence) return by_sequence;
  Result<std::optional<Appended>> by_transaction = transactions.check(batch, marker, rules);
  return by_transaction && !by_sequence ? by_sequence : by_transaction;
}

void LogState::record(const BatchHeaderView& batch, const std::optional<Marker>& marker, Offset previous_end,
                      TimestampMs now) {
  epochs.record(batch.leader_epoch(), previous_end, batch.base_offset());
  if (batch.base_offset() > previous_end) producers.note_gap_before(batch.base_offset());
  producers.record(batch, now);
  transactions.record(batch, marker, now);
}

void LogState::advance_start(Offset offset) {
  if (offset <= start_offset) return;
  start_offset = offset;
  epochs.forget_before(offset);
  damage.forget_before(offset);
  transactions.aborted.forget_before(offset);
  producers.accept_any_first_sequence();
}

void LogState::lower_end(Offset offset) {
  committed_offset = std::min(committed_offset, offset);
  compaction.clean_end = std::min(compaction.clean_end, offset);
  if (compaction.first_held_tombstone >= offset) compaction.first_held_tombstone = kNoLimit;
  epochs.forget_from(offset);
  damage.forget_from(offset);
  transactions.forget_from(offset);
}

std::vector<ProducerState> LogState::describe_producers() const {
  std::map<ProducerId, ProducerState> described = producers.describe();
  transactions.describe(described);
  const auto states = std::views::values(described);
  return {states.begin(), states.end()};
}

std::string begin_recovery_point(const LogState& state) {
  std::string bytes;
  ByteWriter out(bytes);
  const bool has_transactions = state.transactions.is_used();
  out.int8(has_transactions ? kTransactionalVersion : kPlainVersion);
  write_field(out, state);
  if (has_transactions) write_field(out, state.transactions);
  return bytes;
}

void finish_recovery_point(std::string& bytes, std::span<const SegmentSummary> segments) {
  ByteWriter out(bytes);
  write_field(out, segments);
}

Result<RecoveryPoint> decode_recovery_point(std::string_view bytes) {
  ByteReader in(bytes);
  const int version = static_cast<std::uint8_t>(in.int8());
  if (version != kPlainVersion && version != kTransactionalVersion) {
    return fail(ErrorCode::kKafkaStorageError, "a recovery point has version {}, from a newer Baton",
                version);
  }
  RecoveryPoint point;
  read_field(in, point.state);
  if (version == kTransactionalVersion) read_field(in, point.state.transactions);
  read_field(in, point.segments);
  if (!in.done()) return fail(ErrorCode::kKafkaStorageError, "a recovery point is malformed");
  point.state.committed_offset = std::min(point.state.committed_offset, point.end_offset());
  return point;
}

}  // namespace baton::storage
