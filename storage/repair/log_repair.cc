#include "storage/repair/log_repair.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "proto/batch_skipping.h"
#include "storage/repair/segment_splice.h"
#include "storage/segments/batch_scanner.h"
#include "storage/transactions/aborted_pages.h"
#include "storage/transactions/lost_markers.h"
#include "storage/transactions/reindexing.h"

namespace baton::storage {
namespace {

// The other replicas, as one source. One that fails to answer is not asked again.
class Replicas {
 public:
  Replicas(std::vector<RangeSource> sources, EpochHistory epochs)
      : sources_(std::move(sources)), epochs_(std::move(epochs)) {}

  // The best that any has, `own` included. Its batches are valid, and begin at or after `lowest_base`.
  RangeCopy fetch(OffsetSpan wanted, Offset lowest_base, const std::function<std::string()>& own) {
    RangeCopy best{.next_offset = wanted.end, .is_missing = true};
    for (RangeSource& source : sources_) {
      Result<RangeCopy> copy = source ? source(wanted) : std::unexpected(Failure{});
      if (!copy) source = nullptr;
      if (!copy || !keep_usable_part(*copy, wanted, lowest_base)) continue;
      // A skip marker may stand for records that this source gave up, and that another still has.
      if (!copy->is_missing && (copy->batches.empty() || !is_skip_marker(BatchView::trusted(copy->batches))))
        return std::move(*copy);
      if (best.is_missing && (!copy->is_missing || copy->next_offset < best.next_offset))
        best = std::move(*copy);
    }
    if (!best.is_missing) return best;
    RangeCopy salvaged{.batches = own(), .next_offset = wanted.first};
    return keep_usable_part(salvaged, wanted, lowest_base) && !salvaged.is_missing ? salvaged : best;
  }

  bool have_all_answered() const { return std::ranges::none_of(sources_, std::logical_not<>()); }
  const EpochHistory& epochs() const { return epochs_; }

 private:
  // Two logs that hold one offset under one epoch have the same batch there. A skip marker stays on its own.
  bool keep_usable_part(RangeCopy& copy, OffsetSpan wanted, Offset lowest_base) const {
    if (!copy.batches.empty()) {
      std::size_t size = 0;
      BatchSplitter splitter(copy.batches);
      while (const auto batch = splitter.next()) {
        const bool fits = batch->base_offset() >= lowest_base && batch->next_offset() <= wanted.end &&
                          epochs_.admits(batch->leader_epoch(), batch->last_offset());
        if (!fits || !batch->verify_checksum() || (size > 0 && is_skip_marker(*batch))) break;
        size += batch->size_bytes();
        lowest_base = batch->next_offset();
        if (is_skip_marker(*batch)) break;
      }
      // What follows an unusable batch may still serve.
      const Result<BatchView> first = BatchView::parse(copy.batches);
      if (!first) return false;
      copy.next_offset = size > 0 ? lowest_base : Offset{first->next_offset()};
      copy.is_missing = size == 0;
      copy.batches.resize(size);
    }
    copy.next_offset = std::min(copy.next_offset, wanted.end);
    return copy.next_offset > wanted.first;
  }

  std::vector<RangeSource> sources_;
  const EpochHistory epochs_;
};

// A sound batch between damaged ones counts as damaged too if nothing vouches for its base offset. Once the
// records before it have been fetched, their end does. Returns the batches from `base` on, if there are any.
Result<std::string> salvage(File& file, const Chunk& chunk, Offset base) {
  std::string found;
  for (std::uint64_t position = chunk.start.position; found.empty() && position < chunk.end.position;) {
    BatchScanner scanner(file, {position, base}, chunk.end, /*allow_gaps=*/false);
    BATON_TRY(scanner.for_each([&](BatchView batch) { found += batch.bytes(); }));
    BATON_TRY(scanner.skip_damage());
    position = scanner.at().position;
  }
  return found;
}

// One repair of a log. The caller holds the log's maintenance lock.
class Repair {
 public:
  Repair(SharedLog& log, const RepairRequest& request)
      : log_(log),
        request_(request),
        replicas_(request.sources, log.home.epochs()),
        start_offset_(log.lock()->state.start_offset) {}

  Result<RepairOutcome> run() {
    const Segments segments = log_.segments();
    for (std::size_t i = 0; i < segments.size(); ++i) {
      const Offset end =
          i + 1 < segments.size() ? segments[i + 1]->base() : segments[i]->summary().end.offset;
      const OffsetSpan span{std::max(segments[i]->base(), start_offset_), end};
      const DamageList known = log_.lock()->state.damage.within(span);
      if (!known.empty()) BATON_TRY(repair(segments[i], span, known));
    }
    // The cleaner tries again if this fails.
    std::ignore = reindex_if_in_doubt(log_);
    if (!replicas_.have_all_answered()) outcome_.lost = {};
    return std::move(outcome_);
  }

 private:
  Status repair(const std::shared_ptr<Segment>& segment, OffsetSpan span, const DamageList& known) {
    const Result<std::shared_ptr<File>> file = segment->file();
    if (!file && file.error().code != ErrorCode::kCorruptMessage) return std::unexpected(file.error());
    std::vector<Chunk> damaged{{.start = segment->summary().start(), .end = segment->summary().end}};
    if (file) {
      BATON_ASSIGN(damaged, locate(*segment, span, known));
    }
    // The segment also holds what a reader or the scrub has found since, which must outlast this repair.
    log_.collect_damage(std::span(&segment, 1));
    DamageList handled = known;
    for (const Chunk& chunk : damaged) handled.add(chunk.start.offset, chunk.end.offset);

    SegmentSplice splice(log_, segment, file.value_or(nullptr));
    DamageList remaining;
    for (const Chunk& chunk : damaged)
      BATON_TRY(mend(chunk, *segment, file.value_or(nullptr).get(), splice, remaining));
    if (splice.has_begun()) {
      BATON_TRY(splice.finish(span, handled, remaining));
    } else if (remaining != handled.within(span)) {
      settle_damage(*log_.lock(), span, handled, remaining);
    }

    outcome_.lost.add(remaining);
    outcome_.repaired.add(known);
    for (const DamageList* unrepaired : {&remaining, &outcome_.given_up}) {
      for (const OffsetSpan& range : unrepaired->ranges()) outcome_.repaired.forget(range);
    }
    return {};
  }

  // Readers and compaction report only roughly where the damage is. If the index differs, a scan settles it.
  static Result<std::vector<Chunk>> locate(Segment& segment, OffsetSpan span, const DamageList& known) {
    BATON_ASSIGN(std::vector<Chunk> damaged, segment.damaged_chunks());
    DamageList indexed;
    for (const Chunk& chunk : damaged) indexed.add(chunk.start.offset, chunk.end.offset);
    if (indexed.within(span) == known) return damaged;
    BATON_TRY(segment.drop_index());
    return segment.damaged_chunks();
  }

  // Adds what it cannot mend to `remaining`. A chunk of which no replica has anything stays as it is.
  Status mend(const Chunk& chunk, const Segment& segment, File* file, SegmentSplice& splice,
              DamageList& remaining) {
    Offset written_end = chunk.start.offset;
    bool is_replaced = false;
    bool owes_damage = false;
    bool has_gap = chunk.start.offset < start_offset_;
    for (Offset next = std::max(chunk.start.offset, start_offset_); next < chunk.end.offset;) {
      BATON_TRY(check_may_go_on());
      const auto own = [&] {
        return file != nullptr && is_replaced && !owes_damage ? salvage(*file, chunk, next).value_or("") : "";
      };
      const OffsetSpan wanted{next, chunk.end.offset};
      BATON_ASSIGN(const RangeCopy copy, or_marker(replicas_.fetch(wanted, written_end, own), wanted));
      if (copy.is_missing) {
        remaining.add(next, copy.next_offset);
        owes_damage = true;
      } else if (copy.batches.empty()) {
        has_gap = true;
      } else {
        is_replaced = true;
        BATON_TRY(splice.leave_out(chunk));
        if (std::exchange(owes_damage, false)) BATON_TRY(splice.add_damage());
        BATON_TRY(splice.add_batches(copy.batches));
        has_gap |= skips_offsets(copy.batches, next);
        written_end = copy.next_offset;
      }
      next = copy.next_offset;
    }
    if (owes_damage && !is_replaced) {
      remaining.add(std::max(chunk.start.offset, start_offset_), chunk.end.offset);
      return {};
    }

    BATON_TRY(splice.leave_out(chunk));
    if (has_gap) splice.allow_gaps();
    if (owes_damage) return splice.add_damage();
    // A segment ends with a batch.
    if (written_end == chunk.end.offset || chunk.end != segment.summary().end) return {};
    return splice.add_batches(marker_for({chunk.end.offset - 1, chunk.end.offset}).batches);
  }

  Result<RangeCopy> or_marker(RangeCopy copy, OffsetSpan wanted) {
    const auto expendable = request_.expendable.range_at(wanted.first);
    if (!copy.is_missing || !expendable) return copy;
    BATON_ASSIGN(copy, stand_in_for({wanted.first, std::min(copy.next_offset, expendable->end)}));
    outcome_.given_up.add(wanted.first, copy.next_offset);
    return copy;
  }

  // For the start of a range that is given up.
  Result<RangeCopy> stand_in_for(OffsetSpan range) {
    if (range.first >= markers_end_) {
      BATON_ASSIGN(markers_, replace_lost_markers(log_, range));
      markers_end_ = range.end;
    }
    const auto next = markers_.lower_bound(range.first);
    if (next == markers_.end()) return marker_for(range);
    if (next->first > range.first) return marker_for({range.first, std::min(range.end, next->first)});
    std::string marker = marker_batch(next->second, kNoTimestamp);
    stamp_position(marker, range.first, replicas_.epochs().at(range.first));
    return RangeCopy{.batches = std::move(marker), .next_offset = range.first + 1};
  }

  // For as much of the range as lies in one leader epoch, and fits into one batch.
  RangeCopy marker_for(OffsetSpan range) const {
    const LeaderEpoch epoch = replicas_.epochs().at(range.first);
    const Offset epoch_end = replicas_.epochs().end_of(epoch, GapOwner::kLaterEpoch, range.end).end_offset;
    const Offset end = std::min({range.end, epoch_end > range.first ? epoch_end : range.end,
                                 range.first + std::numeric_limits<std::int32_t>::max()});
    return {.batches = skip_marker(range.first, end, epoch), .next_offset = end};
  }

  static bool skips_offsets(std::string_view batches, Offset next) {
    BatchSplitter splitter(batches);
    while (const auto batch = splitter.next()) {
      if (batch->base_offset() != std::exchange(next, batch->next_offset())) return true;
    }
    return false;
  }

  Status check_may_go_on() const {
    if (!request_.is_cancelled() && !log_.maintenance.is_interrupted()) return log_.lock()->status();
    return fail(ErrorCode::kRequestTimedOut, "the repair of {} was interrupted", to_string(log_.home.id));
  }

  SharedLog& log_;
  const RepairRequest& request_;
  Replicas replicas_;
  const Offset start_offset_;
  RepairOutcome outcome_;
  // The transaction markers for the range that is being given up, and where that ends.
  std::map<Offset, Marker> markers_;
  Offset markers_end_ = 0;
};

}  // namespace

Result<RepairOutcome> repair_log(SharedLog& log, const RepairRequest& request) {
  const auto maintenance = log.maintenance.acquire();
  BATON_TRY(log.lock()->status());
  return Repair(log, request).run();
}

Result<RangeCopy> copy_range(const PartitionLog& log, OffsetSpan range) {
  const auto missing_until = [](Offset end) { return RangeCopy{.next_offset = end, .is_missing = true}; };
  Result<ReadResult> read = log.read({.offset = range.first, .limit = range.end});
  if (read) {
    const Offset next = read->next_offset;
    if (next <= range.first) return missing_until(range.end);
    BATON_ASSIGN(std::string batches, std::move(*read).take_bytes());
    return RangeCopy{.batches = std::move(batches), .next_offset = next};
  }
  if (read.error().code == ErrorCode::kCorruptMessage)
    return missing_until(log.damage().first_from(range.first).value_or(range).end);
  if (read.error().code != ErrorCode::kOffsetOutOfRange) return std::unexpected(read.error());
  const Offset start = log.start_offset();
  return missing_until(start > range.first ? start : range.end);
}

}  // namespace baton::storage
