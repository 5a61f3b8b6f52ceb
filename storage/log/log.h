#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "storage/log/shared_log.h"
#include "storage/partition_log.h"

namespace baton::storage {

// The broker's side of a log: appends, reads and queries.
class Log final : public PartitionLog {
 public:
  explicit Log(LogHome home) : log_(std::make_shared<SharedLog>(std::move(home))) {}

  const std::shared_ptr<SharedLog>& shared() const { return log_; }

  Result<Appended> append(std::string_view batch, LeaderEpoch leader_epoch,
                          FirstSequence first_sequence) override;
  Status append_copy(std::string_view batches) override;
  Status truncate_to(Offset offset) override;
  Status restart_at(Offset offset) override;
  Result<Offset> delete_before(Offset offset) override;

  Result<ReadResult> read(const ReadRequest& request) const override;
  Result<std::optional<TimedOffset>> offset_for_time(TimestampMs time, Offset limit) const override;
  Result<std::optional<TimedOffset>> offset_of_max_timestamp(Offset limit) const override;

  Offset start_offset() const override { return log_->lock()->state.start_offset; }
  Offset end_offset() const override { return log_->lock()->durability.end_offset(); }
  Offset durable_offset() const override { return log_->lock()->durability.durable_offset(); }
  std::uint64_t size_bytes() const override { return total_bytes(log_->lock()->segments.all()); }
  Status status() const override { return log_->lock()->status(); }
  Offset committed_offset() const override;
  Offset compacted_offset() const override;
  std::uint64_t rewrite_count() const override { return log_->rewrite_count; }
  std::optional<Offset> first_damaged_offset() const override { return log_->lock()->state.damage.first(); }
  EpochEnd end_of_epoch(LeaderEpoch epoch, GapOwner gap_owner) const override;
  LeaderEpoch epoch_at(Offset offset) const override { return log_->lock()->state.epochs.at(offset); }

  void set_listener(std::function<void()> listener) override { log_->set_listener(std::move(listener)); }
  void set_high_watermark(Offset offset) override;
  void set_cleaning_limit(Offset offset) override { log_->lock()->cleaning_limit = offset; }
  void set_tombstone_limit(Offset offset) override { log_->lock()->tombstone_limit = offset; }
  void reconfigure(std::shared_ptr<const LogConfig> config) override;

 private:
  // Returns how many of the batches one write took; none if the segment must first allow gaps.
  Result<std::size_t> copy_some(std::span<const BatchView> batches, TimestampMs now);
  Status allow_gaps();
  Status copy_across_start(BatchView batch, TimestampMs now);

  const std::shared_ptr<SharedLog> log_;
  // A recovery point says that this segment may have gaps, so recovery will not take them for a torn tail.
  // Only append_copy() uses it, and calls of that never overlap.
  std::weak_ptr<Segment> open_to_gaps_;
};

}  // namespace baton::storage
