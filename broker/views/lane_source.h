#pragma once

#include <memory>
#include <utility>

#include "broker/settings/node_settings.h"
#include "broker/sources/stored_source.h"
#include "broker/views/range_cache.h"
#include "broker/views/scans.h"

namespace baton::broker {

// What scans have found lately, which the lanes of a view share. Thread-safe.
struct ScanCache {
  explicit ScanCache(const ViewLimits& limits);

  const std::size_t max_step_bytes;
  RangeCache<Sifted> sifted;
  RangeCache<Tally> tallies;
};

// One lane of a view of a stored partition.
class LaneSource final : public RecordSource {
 public:
  // `cache` must outlive it.
  LaneSource(std::shared_ptr<Partition> partition, std::shared_ptr<View> view, std::int32_t lane,
             ScanCache& cache)
      : stored_(std::move(partition)), view_(std::move(view)), lane_(lane), cache_(cache) {}

  Partition& partition() const override { return stored_.partition(); }
  const TopicId& topic_id() const override { return view_->id(); }
  bool scans() const override { return true; }
  Result<Bounds> bounds(LeaderEpoch epoch) const override;
  Result<Bounds> follower_bounds(LeaderEpoch epoch) const override;
  std::optional<std::int64_t> estimate_records(std::int64_t offsets) const override {
    return view_->estimate_records(offsets);
  }

  Result<SourceRead> read(const SourceRequest& request, ScanBudget& budget) const override;
  // If the budget runs out in a search by time, it gives the offset that was reached: a reader there misses
  // nothing.
  Result<FoundOffset> find_offset(const OffsetQuery& query, ScanBudget& budget) const override;
  Result<RecordCount> count(Offset from, const Bounds& bounds, ScanBudget& budget) const override;

 private:
  // These two give null if the budget does not reach.
  template <typename Range, typename Scan>
  Result<std::shared_ptr<const Range>> range_at(RangeCache<Range>& cache, const Scan& scan, ScanStep step,
                                                ScanBudget& budget) const;
  Result<std::shared_ptr<const Sifted>> sifted_at(Offset offset, Offset limit, Isolation isolation,
                                                  ScanBudget& budget) const;

  const StoredSource stored_;
  const std::shared_ptr<View> view_;
  const std::int32_t lane_;
  ScanCache& cache_;
};

}  // namespace baton::broker
