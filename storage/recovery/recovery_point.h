#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "storage/log/epoch_history.h"
#include "storage/log/producer_table.h"
#include "storage/segments/damage_list.h"
#include "storage/segments/segment_summary.h"

namespace baton::storage {

inline constexpr TimestampMs kNever = std::numeric_limits<TimestampMs>::max();

struct CompactionProgress {
  // Below it, no key appears twice.
  Offset clean_end = 0;
  // When the first of the tombstones below clean_end may go.
  TimestampMs next_tombstone_expiry = kNever;
  // The first expired tombstone that only the tombstone limit has kept.
  Offset first_held_tombstone = kNoLimit;
};

// What a log knows apart from its segments.
struct LogState {
  // Rises whenever the log's tail is cut, which voids the journal entries from before.
  std::uint32_t incarnation = 0;
  // The tail has just been cut, and what that did to the files may not be durable yet.
  bool is_being_cut = false;
  Offset start_offset = 0;
  Offset committed_offset = 0;
  CompactionProgress compaction;
  EpochHistory epochs;
  ProducerTable producers;
  DamageList damage;
  TransactionIndex transactions;

  // The original if the batch is a duplicate; nothing if it may be appended.
  Result<std::optional<Appended>> check(const BatchHeaderView& batch, const std::optional<Marker>& marker,
                                        const AppendRules& rules) const;
  // For each batch of the log, in order, with the offset at which the log ended before it.
  void record(const BatchHeaderView& batch, const std::optional<Marker>& marker, Offset previous_end,
              TimestampMs now);
  void advance_start(Offset offset);
  // For a log that now ends at `offset`. Leaves the producers to the caller.
  void lower_end(Offset offset);

  std::vector<ProducerState> describe_producers() const;

  // What every recovery point stores, in order.
  static auto fields(auto& self) {
    return std::tie(self.incarnation, self.is_being_cut, self.start_offset, self.committed_offset,
                    self.compaction.clean_end, self.compaction.next_tombstone_expiry,
                    self.compaction.first_held_tombstone, self.epochs, self.producers, self.damage);
  }
};

// A log as it was at a moment when all of it had been synced. Up to its last segment it decides which files
// belong to the log; only what follows needs to be scanned after a crash.
struct RecoveryPoint {
  LogState state;
  std::vector<SegmentSummary> segments;

  Offset end_offset() const { return segments.empty() ? state.start_offset : segments.back().end.offset; }
};

// What recovery has made of a log's files.
struct RecoveredLog {
  RecoveryPoint point;
  // The segments from this base offset on may not be durable.
  Offset unflushed_base = kNoLimit;
  // By base offset, the files that recovery wrote to, still open so that a sync reports any failed write.
  std::map<Offset, std::shared_ptr<File>> repaired{};
  std::uint64_t volume_failures = 0;  // The volume's count when recovery began.
};

// A point is encoded in two steps, of which only the first needs the log's mutex.
std::string begin_recovery_point(const LogState& state);
void finish_recovery_point(std::string& bytes, std::span<const SegmentSummary> segments);
Result<RecoveryPoint> decode_recovery_point(std::string_view bytes);

}  // namespace baton::storage
