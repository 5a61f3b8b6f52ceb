#include "storage/log/time_search.h"

#include <algorithm>

#include "proto/record_reader.h"

namespace baton::storage {
namespace {

// Walks a log for records whose timestamp is at least a threshold.
class TimeSearch {
 public:
  enum class Goal : std::uint8_t { kFirst, kLargest };

  TimeSearch(const Log& log, Goal goal, TimestampMs threshold, Offset limit)
      : log_(log), goal_(goal), threshold_(threshold), limit_(limit) {}

  Result<std::optional<TimedOffset>> run() {
    BATON_TRY(log_.status());
    while (!done_) {
      offset_ = std::max(offset_, log_.start_offset());
      const auto segment = log_.shared()->lock()->segments.first_from(offset_);
      if (!segment || offset_ >= limit_) break;
      const Status searched = search_next_chunk(*segment);
      // Cleaning may overtake the search; it then goes on with what is left.
      if (!searched && !segment->is_retired() && offset_ >= log_.start_offset()) BATON_TRY(searched);
      BATON_TRY(log_.status());
    }
    return found_;
  }

 private:
  Status search_next_chunk(Segment& segment) {
    BATON_ASSIGN(const Offset candidate, segment.skip_older_than(threshold_, offset_));
    if (candidate > offset_) {
      offset_ = candidate;
      return {};
    }
    BATON_ASSIGN(ReadResult read, log_.read({.offset = offset_, .max_bytes = kChunkBytes}));
    const Offset next_offset = read.next_offset;
    BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) BATON_TRY(search(*batch));
    offset_ = next_offset;
    return batches.status();
  }

  Status search(BatchView batch) {
    if (done_ || batch.max_timestamp() < threshold_) return {};
    BATON_ASSIGN(auto records, RecordReader::open(batch));
    while (const RecordView* record = records.next()) {
      if (record->offset < offset_ || record->offset >= limit_ || record->timestamp < threshold_) continue;
      found_ = {
          .offset = record->offset, .timestamp = record->timestamp, .leader_epoch = batch.leader_epoch()};
      done_ = goal_ == Goal::kFirst || record->timestamp == kNever;
      if (done_) return {};
      threshold_ = record->timestamp + 1;
    }
    return records.status();
  }

  const Log& log_;
  const Goal goal_;
  TimestampMs threshold_;
  const Offset limit_;
  Offset offset_ = 0;
  std::optional<TimedOffset> found_;
  bool done_ = false;
};

}  // namespace

Result<std::optional<TimedOffset>> find_first_at_or_after(const Log& log, TimestampMs time, Offset limit) {
  return TimeSearch(log, TimeSearch::Goal::kFirst, time, std::min(limit, log.end_offset())).run();
}

Result<std::optional<TimedOffset>> find_max_timestamp(const Log& log, Offset limit) {
  limit = std::min(limit, log.end_offset());
  const Offset start = log.start_offset();
  // The indexes give a floor for the answer, which leaves only a few chunks to read.
  TimestampMs floor = 0;
  for (const auto& segment : log.shared()->segments()) {
    if (segment->base() >= limit) break;
    floor = std::max(floor, segment->max_timestamp_within(start, limit).value_or(kNoTimestamp));
  }
  BATON_ASSIGN(const auto found, TimeSearch(log, TimeSearch::Goal::kLargest, floor, limit).run());
  if (found || floor == 0) return found;
  // The record that set the floor has been removed since.
  return TimeSearch(log, TimeSearch::Goal::kLargest, 0, limit).run();
}

}  // namespace baton::storage
