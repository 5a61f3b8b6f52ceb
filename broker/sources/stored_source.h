#pragma once

#include <memory>
#include <utility>

#include "broker/sources/record_source.h"

namespace baton::broker {

// A stored partition as consumers read it.
class StoredSource final : public RecordSource {
 public:
  explicit StoredSource(std::shared_ptr<Partition> partition) : partition_(std::move(partition)) {}

  Partition& partition() const override { return *partition_; }
  const TopicId& topic_id() const override { return partition_->topic().id; }
  bool scans() const override { return false; }
  Result<Bounds> bounds(LeaderEpoch epoch) const override {
    return partition_->as_leader(epoch, &LeaderRole::bounds);
  }
  Result<Bounds> follower_bounds(LeaderEpoch epoch) const override {
    return partition_->as_follower(epoch == kNoEpoch ? partition_->role().epoch : epoch,
                                   &FollowerRole::bounds);
  }
  std::optional<std::int64_t> estimate_records(std::int64_t /*offsets*/) const override {
    return std::nullopt;
  }

  Result<SourceRead> read(const SourceRequest& request, ScanBudget& budget) const override;
  Result<FoundOffset> find_offset(const OffsetQuery& query, ScanBudget& budget) const override;
  Result<RecordCount> count(Offset from, const Bounds& bounds, ScanBudget& budget) const override;

 private:
  std::shared_ptr<Partition> partition_;
};

}  // namespace baton::broker
