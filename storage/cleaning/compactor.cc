#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include "base/server/log.h"
#include "proto/batch_filter.h"
#include "proto/batch_skipping.h"
#include "proto/record_reader.h"
#include "storage/cleaning/cleaner.h"
#include "storage/files/file_io.h"
#include "storage/segments/batch_scanner.h"

namespace baton::storage {
namespace {

constexpr std::size_t kWriteBufferBytes = std::size_t{1} << 20;
// How much a pass replaces between two checkpoints.
constexpr std::uint64_t kLeastBytesPerCheckpoint = std::uint64_t{4} << 20;
constexpr std::uint64_t kBytesPerListedSegment = 1024;
constexpr TimestampMs kCompactionRetryMs = 60'000;

// The last offset of each key. It holds the keys themselves, so no collision of hashes can lose a record.
class LatestOffsets {
 public:
  void put(std::string_view key, Offset offset) {
    if (const auto known = offsets_.find(key); known != offsets_.end()) {
      known->second = offset;
      return;
    }
    char* copy = static_cast<char*>(arena_.allocate(key.size() + 1, 1));
    std::ranges::copy(key, copy);
    offsets_.emplace(std::string_view(copy, key.size()), offset);
    memory_bytes_ += key.size() + kBytesPerEntry;
  }

  bool supersedes(std::string_view key, Offset offset) const {
    const auto known = offsets_.find(key);
    return known != offsets_.end() && known->second > offset;
  }

  std::size_t memory_bytes() const { return memory_bytes_; }

 private:
  // A node, and its share of the bucket arrays.
  static constexpr std::size_t kBytesPerEntry = 64;

  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, Offset> offsets_{&arena_};
  std::size_t memory_bytes_ = 0;
};

// The segments, from the first, that are closed, committed and old enough.
SegmentSpan cleanable_segments(const CleaningView& view) {
  const std::int64_t lag_ms = view.config->min_compaction_lag.count();
  const auto end = std::find_if(view.segments.begin(), view.segments.end() - 1, [&](const auto& segment) {
    const SegmentSummary summary = segment->summary();
    return summary.end.offset > view.limit || (lag_ms > 0 && view.now - summary.newest_time() < lag_ms);
  });
  return {view.segments.begin(), end};
}

bool is_due(const CleaningView& view, SegmentSpan cleanable) {
  // A pass must cover the whole clean part, because it works out afresh when the tombstones there expire.
  if (cleanable.empty() || view.segments[cleanable.size()]->base() < view.compaction.clean_end) return false;
  if (view.now >= view.compaction.next_tombstone_expiry) return true;
  if (view.tombstone_limit > view.compaction.first_held_tombstone) return true;
  double dirty_bytes = 0;
  for (const auto& segment : cleanable) {
    const SegmentSummary summary = segment->summary();
    if (summary.end.offset <= view.compaction.clean_end) continue;
    if (is_overdue_for_compaction(summary, view.now, *view.config)) return true;
    dirty_bytes += static_cast<double>(summary.size());
  }
  return dirty_bytes > 0 &&
         dirty_bytes >= static_cast<double>(total_bytes(cleanable)) * view.config->min_cleanable_dirty_ratio;
}

Status check_may_go_on(SharedLog& log) {
  if (!log.maintenance.is_interrupted()) return log.lock()->status();
  return fail(ErrorCode::kRequestTimedOut, "replication needs {}", to_string(log.home.id));
}

// One compaction of a log. The caller holds the log's maintenance lock.
class Pass {
 public:
  Pass(SharedLog& log, const CleaningView& view)
      : log_(log),
        store_(*log.home.store),
        view_(view),
        now_(store_.options.clock()),
        progress_{.clean_end = view.compaction.clean_end} {}

  Status run(SegmentSpan cleanable) {
    // A Kafka client that is told of an aborted transaction needs its marker, so the index forgets it first.
    log_.lock()->state.transactions.aborted.forget_before(cleaned_everywhere());
    for (const auto& segment : cleanable) BATON_TRY(learn_keys(*segment));
    while (!cleanable.empty() && cleanable.front()->base() < progress_.clean_end) {
      const SegmentSpan group = next_group(cleanable);
      BATON_TRY(replace(group));
      cleanable = cleanable.subspan(group.size());
    }
    if (keyless_records_ > 0) {
      log::warn("compaction deleted {} records without a key from {}", keyless_records_,
                to_string(log_.home.id));
    }
    auto core = log_.lock();
    core->state.compaction = progress_;
    core->request_checkpoint();
    core.unlock();
    return log_.checkpoint_now();
  }

 private:
  bool is_memory_full() const { return latest_.memory_bytes() > store_.options.compaction_memory_bytes; }

  // No replica has aborted records below it.
  Offset cleaned_everywhere() const { return std::min(view_.compaction.clean_end, view_.tombstone_limit); }

  // Moves progress_.clean_end over the batches whose keys it has learnt.
  Status learn_keys(Segment& segment) {
    if (segment.summary().end.offset <= progress_.clean_end || is_memory_full()) return {};
    return for_each_batch(segment, [this](BatchView batch) -> Status {
      if (batch.next_offset() <= progress_.clean_end || is_memory_full()) return {};
      progress_.clean_end = batch.next_offset();
      if (batch.is_control() || aborted_.contains(batch)) return {};
      BATON_ASSIGN(auto records, RecordReader::open(batch));
      while (const RecordView* record = records.next()) {
        if (record->key) latest_.put(*record->key, record->offset);
      }
      return records.status();
    });
  }

  // As many segments as are sure to fit into one.
  SegmentSpan next_group(SegmentSpan segments) const {
    std::uint64_t bytes = segments.front()->summary().size();
    std::size_t count = 1;
    for (; count < segments.size() && segments[count]->base() < progress_.clean_end; ++count) {
      bytes += segments[count]->summary().size();
      if (std::cmp_greater(bytes, view_.config->segment_bytes)) break;
    }
    return segments.first(count);
  }

  Status replace(SegmentSpan group) {
    const SegmentSummary first = group.front()->summary();
    SegmentSummary merged{.base = first.base, .revision = first.revision + 1, .may_have_gaps = true};
    const std::string path =
        SegmentFileName{
            .base = merged.base, .kind = SegmentFileName::Kind::kSwap, .revision = merged.revision}
            .path_in(log_.home.folder());
    if (Status written = write_swap_file(group, path, merged); !written) {
      std::ignore = store_.files.remove(path);
      return written;
    }
    merged.first_append_time = first.first_append_time;
    merged.last_append_time = group.back()->summary().last_append_time;

    auto core = log_.lock();
    core->segments.replace(group, merged);
    core->request_checkpoint();
    ++log_.rewrite_count;
    core.unlock();

    // The old files stay until a checkpoint, whose size grows with the log's segments and producers.
    replaced_bytes_ += total_bytes(group);
    if (replaced_bytes_ < std::max(kLeastBytesPerCheckpoint, view_.segments.size() * kBytesPerListedSegment))
      return {};
    replaced_bytes_ = 0;
    return log_.checkpoint_now();
  }

  Status write_swap_file(SegmentSpan group, const std::string& path, SegmentSummary& merged) {
    BATON_ASSIGN(const auto file, create_empty(store_.files, path));
    std::string buffer;
    const auto write_buffer = [&] { return write_at(*file, merged.size() - buffer.size(), buffer); };
    const auto copy_survivors = [&](BatchView batch) -> Status {
      BATON_ASSIGN(const std::string kept, clean(batch));
      if (kept.empty()) return {};
      merged.add(BatchView::trusted(kept), now_);
      buffer += kept;
      if (buffer.size() < kWriteBufferBytes) return {};
      BATON_TRY(write_buffer());
      buffer.clear();
      return {};
    };
    for (const auto& segment : group) BATON_TRY(for_each_batch(*segment, copy_survivors));
    BATON_TRY(write_buffer());
    BATON_TRY(file->sync());
    return store_.files.sync_folder(log_.home.folder());
  }

  // What stays of the batch; empty if nothing does.
  Result<std::string> clean(BatchView batch) {
    if (batch.base_offset() >= progress_.clean_end || is_skip_marker(batch))
      return std::string(batch.bytes());
    if (aborted_.contains(batch)) return "";
    // A replica that copies a transaction's records needs its marker too.
    if (batch.is_control() && unmarked_.erase(batch.producer_id()) > 0) return std::string(batch.bytes());

    const TimestampMs retention_ms = std::min(view_.config->delete_retention.count(), kLongestRetentionMs);
    const TimestampMs horizon = batch.delete_horizon().value_or(now_ + retention_ms);
    // The first pass over a tombstone only sets its horizon, so the older records of its key go before it
    // does. A marker whose records are gone is treated likewise.
    const bool is_expired = batch.delete_horizon() && horizon <= view_.now;
    const auto keep = [&](const RecordView& record) {
      if (batch.is_control()) {
        return keeps_tombstone(record.offset, is_expired, horizon) || record.offset >= cleaned_everywhere() ||
               batch.next_offset() >= view_.end_offset;
      }
      if (record.offset < view_.start_offset) return false;
      if (!record.key) {
        ++keyless_records_;
        return false;
      }
      if (latest_.supersedes(*record.key, record.offset)) return false;
      return record.value || keeps_tombstone(record.offset, is_expired, horizon);
    };
    BATON_ASSIGN(std::string kept, filter_batch(batch, keep, horizon));
    // The log's last batch stays even when empty, so that every kind of client can reach the end offset.
    if (BatchView::trusted(kept).record_count() == 0 && batch.next_offset() < view_.end_offset) kept.clear();
    if (!kept.empty() && batch.is_transactional() && !batch.is_control())
      unmarked_.insert(batch.producer_id());
    return kept;
  }

  // If the tombstone stays, also records the time or offset that makes a later pass due.
  bool keeps_tombstone(Offset offset, bool is_expired, TimestampMs horizon) {
    if (!is_expired) {
      progress_.next_tombstone_expiry = std::min(progress_.next_tombstone_expiry, horizon);
      return true;
    }
    if (offset < view_.tombstone_limit) return false;
    progress_.first_held_tombstone = std::min(progress_.first_held_tombstone, offset);
    return true;
  }

  Status for_each_batch(Segment& segment, const auto& visit) {
    const SegmentSummary summary = segment.summary();
    BATON_ASSIGN(auto aborted, find_aborted(log_, {summary.base, summary.end.offset}, /*may_block=*/true));
    aborted_ = AbortedSet(std::move(*aborted));
    BATON_ASSIGN(const auto file, segment.file());
    BatchScanner scanner(*file, summary.start(), summary.end, summary.may_have_gaps,
                         BatchScanner::End::kExact);
    const auto visit_while_usable = [&](BatchView batch) -> Status {
      BATON_TRY(check_may_go_on(log_));
      return visit(batch);
    };
    BATON_TRY(scanner.for_each(visit_while_usable));
    if (scanner.at() == summary.end) return {};
    const Offset first_damaged = scanner.at().offset;
    BATON_TRY(scanner.skip_damage());
    return segment.report_damage(first_damaged, scanner.at().offset);
  }

  // Records store their timestamps relative to the horizon, so it must stay far from overflow.
  static constexpr TimestampMs kLongestRetentionMs = kNever / 4;

  SharedLog& log_;
  StoreContext& store_;
  const CleaningView& view_;
  const TimestampMs now_;
  CompactionProgress progress_;
  LatestOffsets latest_;
  AbortedSet aborted_{{}};                   // Of the segment that is being read.
  std::unordered_set<ProducerId> unmarked_;  // They have kept records since their last markers.
  std::int64_t keyless_records_ = 0;
  std::uint64_t replaced_bytes_ = 0;  // Since the last checkpoint.
};

}  // namespace

void Compactor::compact(std::span<const std::shared_ptr<SharedLog>> logs) {
  const std::scoped_lock lock(mutex_);
  const TimestampMs start_time = options_.clock();
  std::erase_if(retry_times_, [start_time](const auto& retry) { return retry.second <= start_time; });
  for (const auto& log : logs) {
    if (retry_times_.contains(log->home.id)) continue;
    if (const auto config = log->lock()->config; !config || !config->compact) continue;
    const auto maintenance = log->maintenance.acquire();
    const std::optional<CleaningView> view = begin_cleaning(*log);
    if (!view || !view->config->compact) continue;
    const SegmentSpan cleanable = cleanable_segments(*view);
    if (!is_due(*view, cleanable)) continue;
    const Status compacted = Pass(*log, *view).run(cleanable);
    if (compacted) continue;
    // For the segments that it did replace.
    if (!log->lock()->segments.dropped().empty()) std::ignore = log->checkpoint_now();
    if (!check_may_go_on(*log)) continue;
    log->collect_damage(view->segments);
    log::error("cannot compact {}: {}", to_string(log->home.id), compacted.error().message);
    retry_times_[log->home.id] = options_.clock() + kCompactionRetryMs;
  }
}

}  // namespace baton::storage
