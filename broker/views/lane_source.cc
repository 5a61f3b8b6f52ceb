#include "broker/views/lane_source.h"

#include <algorithm>

#include "proto/batch_skipping.h"

namespace baton::broker {
namespace {

// Small enough to stay in a core's cache between the read and the scan.
constexpr std::size_t kSiftStepBytes = std::size_t{256} << 10;
constexpr std::size_t kTallyStepBytes = std::size_t{1} << 20;
constexpr Millis kSiftedLifetime = std::chrono::seconds(10);
constexpr Millis kTallyLifetime = std::chrono::minutes(5);
constexpr std::size_t kTallyShareOfCache = 8;

// A batch's range of offsets must fit 31 bits.
constexpr std::int64_t kLongestStretch = 1 << 30;

// A reader takes its position's epoch from the last batch. So that batch must not be stretched into a later
// epoch, or after a failover the reader would think that the log was truncated.
Offset end_of_stretch(const storage::PartitionLog& log, const storage::ReadRequest& request,
                      LeaderEpoch epoch) {
  const Offset limit = std::min(request.limit, request.offset + kLongestStretch);
  const Offset epoch_end = log.end_of_epoch(epoch, storage::GapOwner::kLaterEpoch).end_offset;
  return epoch_end > request.offset ? std::min(limit, epoch_end) : limit;
}

// Gathers a lane's batches into a reply.
class LaneReply {
 public:
  LaneReply(const SourceRequest& request, Offset end)
      : request_(request.read), end_(end), next_(std::clamp(request.skipped_to, request_.offset, end)) {}

  bool wants_more() const { return !is_full_ && next_ < end_; }
  Offset next() const { return next_; }

  void take(const Sifted& range, std::int32_t lane) {
    for (const Sifted::Batch& batch : range.batches_of(lane)) {
      if (batch.last_record < next_) continue;
      const BatchView header = BatchView::trusted(batch.bytes);
      if (header.base_offset() >= end_) break;
      next_ = std::max<Offset>(next_, header.base_offset());
      is_full_ = !has_room_for(batch);
      if (is_full_) return;
      last_batch_ = bytes_.size();
      bytes_ += batch.bytes;
      next_ = header.next_offset();
    }
    next_ = std::max<Offset>(next_, std::min(range.next, end_));
  }

  SourceRead finish(LeaderEpoch epoch) && {
    const bool is_skip = bytes_.empty() && next_ > request_.offset;
    if (is_skip) {
      bytes_ = skip_marker(next_ - 1, next_, epoch);
    } else if (!bytes_.empty()) {
      stretch_batch(std::span(bytes_).subspan(last_batch_), next_);
    }
    return {
        .read = {.buffer = std::move(bytes_), .next_offset = next_}, .is_skip = is_skip, .is_full = is_full_};
  }

 private:
  bool has_room_for(const Sifted::Batch& batch) const {
    return bytes_.size() + batch.bytes.size() <= request_.max_bytes ||
           (bytes_.empty() && request_.at_least_one_batch);
  }

  const storage::ReadRequest request_;
  const Offset end_;
  Offset next_;
  std::string bytes_;
  std::size_t last_batch_ = 0;  // Where it starts.
  bool is_full_ = false;
};

Result<std::optional<FoundOffset>> find_time_in(const std::vector<Sifted::Batch>& batches, TimestampMs time,
                                                Offset from) {
  for (const Sifted::Batch& sifted : batches) {
    const BatchView batch = BatchView::trusted(sifted.bytes);
    if (sifted.last_record < from || batch.max_timestamp() < time) continue;
    BATON_ASSIGN(RecordReader records, RecordReader::open(batch));
    while (const RecordView* record = records.next()) {
      if (record->offset < from || record->timestamp < time) continue;
      return FoundOffset{record->offset, record->timestamp, batch.leader_epoch()};
    }
  }
  return std::nullopt;
}

}  // namespace

ScanCache::ScanCache(const ViewLimits& limits)
    : max_step_bytes(limits.scan_bytes),
      sifted(limits.cache_bytes - (limits.cache_bytes / kTallyShareOfCache), kSiftedLifetime),
      tallies(limits.cache_bytes / kTallyShareOfCache, kTallyLifetime) {}

template <typename Range, typename Scan>
Result<std::shared_ptr<const Range>> LaneSource::range_at(RangeCache<Range>& cache, const Scan& scan,
                                                          ScanStep step, ScanBudget& budget) const {
  Partition& source = partition();
  step.max_bytes = std::min(step.max_bytes, cache_.max_step_bytes);
  const RangeOwner owner{view_->id(), source.index(), source.role().epoch, source.log().rewrite_count(),
                         step.isolation == Isolation::kReadCommitted};
  if (!budget.take_look_up()) return nullptr;
  if (!budget.may_scan()) return cache.find(owner, step.from);
  return cache.find_or_scan(owner, step.from, [&](Offset stop) {
    step.stop = stop;
    Result<Range> range = scan(source, *view_, step);
    if (range) budget.note_scan(range->cost_bytes);
    return range;
  });
}

Result<std::shared_ptr<const Sifted>> LaneSource::sifted_at(Offset offset, Offset limit, Isolation isolation,
                                                            ScanBudget& budget) const {
  return range_at(cache_.sifted, sift,
                  {.from = offset, .limit = limit, .max_bytes = kSiftStepBytes, .isolation = isolation},
                  budget);
}

Result<Bounds> LaneSource::bounds(LeaderEpoch epoch) const {
  BATON_TRY(view_->check_exists());
  return stored_.bounds(epoch);
}

Result<Bounds> LaneSource::follower_bounds(LeaderEpoch epoch) const {
  BATON_TRY(view_->check_exists());
  return stored_.follower_bounds(epoch);
}

Result<SourceRead> LaneSource::read(const SourceRequest& request, ScanBudget& budget) const {
  if (!request.read.may_block) return SourceRead{.read = {.would_block = true}};
  const storage::PartitionLog& log = partition().log();
  const LeaderEpoch epoch = log.epoch_at(request.read.offset);
  LaneReply reply(request, end_of_stretch(log, request.read, epoch));
  for (std::size_t covered = 0; reply.wants_more() && covered < request.max_scan_bytes;) {
    BATON_ASSIGN(const auto range,
                 sifted_at(reply.next(), request.read.limit, isolation_of(request.read.aborted), budget));
    if (!range) break;
    covered += range->cost_bytes;
    reply.take(*range, lane_);
  }
  return std::move(reply).finish(epoch);
}

Result<FoundOffset> LaneSource::find_offset(const OffsetQuery& query, ScanBudget& budget) const {
  BATON_ASSIGN(const FoundOffset in_source, stored_.find_offset(query, budget));
  if (query.target != OffsetQuery::Target::kTime || in_source.offset == kNoOffset) return in_source;
  BATON_ASSIGN(const Bounds readable, bounds(kNoEpoch));
  const Offset limit = readable.limit(query.isolation);
  for (Offset from = in_source.offset; from < limit;) {
    BATON_ASSIGN(const auto range, sifted_at(from, limit, query.isolation, budget));
    if (!range) return FoundOffset{from, query.time, partition().log().epoch_at(from)};
    BATON_ASSIGN(const auto found, find_time_in(range->batches_of(lane_), query.time, from));
    if (found) return *found;
    from = range->next;
  }
  return FoundOffset{};
}

// What is cached must be final, so the records of open transactions are not counted.
Result<RecordCount> LaneSource::count(Offset from, const Bounds& bounds, ScanBudget& budget) const {
  const Offset end = bounds.last_stable;
  RecordCount count;
  while (from < end) {
    BATON_ASSIGN(
        const auto range,
        range_at(cache_.tallies, tally, {.from = from, .limit = end, .max_bytes = kTallyStepBytes}, budget));
    if (!range) break;
    if (const auto lane = range->lanes.find(lane_); lane != range->lanes.end()) {
      if (!count.first_timestamp) count.first_timestamp = lane->second.first_timestamp;
      count.records += lane->second.records;
    }
    from = range->next;
  }
  count.high_watermark = std::max(bounds.high_watermark, from);  // Another request may have seen more.
  if (from < end) count.estimate = {from, view_->estimate_records(end - from)};
  if (count.estimate) count.records += count.estimate->records;
  return count;
}

}  // namespace baton::broker
