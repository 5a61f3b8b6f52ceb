#include "broker/views/view_scanner.h"

#include <thread>
#include <utility>

#include "proto/batch_skipping.h"

namespace baton::broker {
namespace {

// Small enough to stay in a core's cache between the read and the scan.
constexpr std::size_t kSiftStepBytes = std::size_t{256} << 10;
constexpr std::size_t kTallyStepBytes = std::size_t{1} << 20;
// Bytes alone do not bound a turn on the threads: compressing many small parts of a batch is slow.
constexpr Millis kFetchTurn{25};
// A count or a search by time may scan as much as so many fetches.
constexpr std::size_t kFetchesPerQuery = 8;

constexpr Millis kSiftedLifetime = std::chrono::seconds(10);
constexpr Millis kTallyLifetime = std::chrono::minutes(5);
constexpr std::size_t kTallyShareOfCache = 8;

// A batch's range of offsets must fit 31 bits.
constexpr Offset kLongestStretch = Offset{1} << 30;

int thread_count() { return static_cast<int>(std::max(2U, std::thread::hardware_concurrency() / 2)); }

template <typename Range, typename Scan>
Result<std::shared_ptr<const Range>> range_at(RangeCache<Range>& cache, const Scan& scan,
                                              const Readable& lane, ScanStep step, ScanBudget& budget) {
  Partition& source = *lane.partition;
  const RangeOwner owner{lane.view->id(), source.index(), source.role().epoch, source.log().rewrite_count()};
  if (!budget.take_look_up()) return nullptr;
  if (!budget.may_scan()) return cache.find(owner, step.from);
  return cache.find_or_scan(owner, step.from, [&](Offset stop) {
    step.stop = stop;
    Result<Range> range = scan(source, *lane.view, step);
    if (range) budget.note_scan(range->cost_bytes);
    return range;
  });
}

// A reader takes its position's epoch from the last batch. So that batch must not be stretched into a later
// epoch, or after a failover the reader would think that the log was truncated.
Offset end_of_stretch(const storage::PartitionLog& log, const storage::ReadRequest& request,
                      LeaderEpoch epoch) {
  const Offset limit = std::min(request.limit, request.offset + kLongestStretch);
  const Offset epoch_end = log.end_of_epoch(epoch, storage::GapOwner::kLaterEpoch).end_offset;
  return epoch_end > request.offset ? std::min(limit, epoch_end) : limit;
}

// Gathers a lane's batches into a reply.
class Gathering {
 public:
  Gathering(const LaneRequest& request, Offset end)
      : request_(request.read), end_(end), next_(std::clamp(request.skipped_to, request_.offset, end)) {}

  bool wants_more() const { return !is_full_ && next_ < end_; }
  Offset next() const { return next_; }

  void take(const Sifted& range, std::int32_t lane) {
    for (const Sifted::Batch& batch : range.batches_of(lane)) {
      if (batch.last_record < next_) continue;
      const BatchView header = BatchView::trusted(batch.bytes);
      if (header.base_offset() >= end_) break;
      next_ = std::max(next_, header.base_offset());
      is_full_ = !has_room_for(batch);
      if (is_full_) return;
      last_batch_ = bytes_.size();
      bytes_ += batch.bytes;
      next_ = header.next_offset();
    }
    next_ = std::max(next_, std::min(range.next, end_));
  }

  LaneRead finish(LeaderEpoch epoch) && {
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

ViewScanner::ViewScanner(const ViewLimits& limits)
    : limits_(limits),
      sifted_(limits.cache_bytes - (limits.cache_bytes / kTallyShareOfCache), kSiftedLifetime),
      tallies_(limits.cache_bytes / kTallyShareOfCache, kTallyLifetime),
      threads_("views", thread_count()) {}

ScanBudget ViewScanner::fetch_budget() const { return {limits_.scan_bytes, kFetchTurn}; }

ScanBudget ViewScanner::query_budget() const {
  return {limits_.scan_bytes * kFetchesPerQuery, kFetchTurn * kFetchesPerQuery};
}

Result<LaneRead> ViewScanner::read(const Readable& lane, const LaneRequest& request, ScanBudget& budget) {
  const storage::PartitionLog& log = lane.partition->log();
  const LeaderEpoch epoch = log.epoch_at(request.read.offset);
  Gathering reply(request, end_of_stretch(log, request.read, epoch));
  for (std::size_t covered = 0; reply.wants_more() && covered < request.max_scan_bytes;) {
    BATON_ASSIGN(const auto range, sifted_at(lane, reply.next(), request.read.limit, budget));
    if (!range) break;
    covered += range->cost_bytes;
    reply.take(*range, lane.lane);
  }
  return std::move(reply).finish(epoch);
}

Result<FoundOffset> ViewScanner::find_time(const Readable& lane, TimestampMs time, Offset from,
                                           ScanBudget& budget) {
  BATON_ASSIGN(const Bounds bounds, lane.bounds(kNoEpoch));
  while (from < bounds.high_watermark) {
    BATON_ASSIGN(const auto range, sifted_at(lane, from, bounds.high_watermark, budget));
    if (!range) return FoundOffset{from, time, lane.partition->log().epoch_at(from)};
    BATON_ASSIGN(const auto found, find_time_in(range->batches_of(lane.lane), time, from));
    if (found) return *found;
    from = range->next;
  }
  return FoundOffset{};
}

Result<RecordCount> ViewScanner::count(const Readable& readable, Offset from, ScanBudget& budget) {
  BATON_ASSIGN(const Bounds bounds, readable.bounds(kNoEpoch));
  const Offset end = bounds.high_watermark;
  from = std::clamp(from, bounds.start, end);
  RecordCount count{.high_watermark = end};
  if (!readable.view) {
    count.records = end - from;
    // The count stands even if that record cannot be read.
    count.first_timestamp = first_timestamp(*readable.partition, from, end).value_or(std::nullopt);
    return count;
  }

  while (from < end) {
    BATON_ASSIGN(const auto range, tally_at(readable, from, end, budget));
    if (!range) break;
    if (const auto lane = range->lanes.find(readable.lane); lane != range->lanes.end()) {
      if (!count.first_timestamp) count.first_timestamp = lane->second.first_timestamp;
      count.records += lane->second.records;
    }
    from = range->next;
  }
  count.high_watermark = std::max(end, from);  // Another request may have seen more.
  if (from < end) count.estimate = {from, readable.view->estimate_records(end - from)};
  if (count.estimate) count.records += count.estimate->records;
  return count;
}

Result<std::shared_ptr<const Sifted>> ViewScanner::sifted_at(const Readable& lane, Offset offset,
                                                             Offset limit, ScanBudget& budget) {
  const std::size_t bytes = std::min(kSiftStepBytes, limits_.scan_bytes);
  return range_at(sifted_, sift, lane, {.from = offset, .limit = limit, .max_bytes = bytes}, budget);
}

Result<std::shared_ptr<const Tally>> ViewScanner::tally_at(const Readable& lane, Offset offset, Offset limit,
                                                           ScanBudget& budget) {
  const std::size_t bytes = std::min(kTallyStepBytes, limits_.scan_bytes);
  return range_at(tallies_, tally, lane, {.from = offset, .limit = limit, .max_bytes = bytes}, budget);
}

}  // namespace baton::broker
