// The broker's side of a log: appends, reads and queries.
#include <algorithm>
#include <bit>
#include <climits>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "proto/record_reader.h"
#include "storage/log/log_reading.h"
#include "storage/log/shared_log.h"
#include "storage/log/truncation.h"
#include "storage/repair/log_repair.h"

namespace baton::storage {
namespace {

Status check_back_pressure(const LogCore& core) {
  const StoreContext& store = *core.owner.home.store;
  const std::uint64_t waiting = store.unsynced_bytes;
  if (!core.config->back_pressure || waiting < store.options.max_unsynced_bytes) return {};
  return fail(ErrorCode::kRequestTimedOut, "the disk is behind: {} bytes await a sync", waiting);
}

// Rolls unless the active segment can take the batch.
Status make_room(LogCore& core, const BatchHeaderView& batch, TimestampMs now) {
  if (core.segments.empty() || core.segments.active()->is_head()) return core.roll();
  const SegmentSummary active = core.segments.active()->summary();
  // A damaged segment is about to be rewritten, and its file may be missing.
  if (core.state.damage.reaches_past(active.base)) return core.roll();
  const LogId& id = core.owner.home.id;
  const bool is_full =
      overflows(active, batch, *core.config, id) || has_aged_out(active, now, *core.config, id);
  return is_full ? core.roll() : Status();
}

// For each batch that has been written to the active segment.
void record_batch(LogCore& core, const BatchHeaderView& batch, const std::optional<Marker>& marker,
                  TimestampMs now) {
  const StoreContext& store = *core.owner.home.store;
  core.state.record(batch, marker, core.durability.end_offset(), now);
  core.state.producers.shrink_to(store.options.max_producers_per_log, core.state.transactions);
  const auto sync_delay = core.durability.add_batch(batch.next_offset(), batch.record_count(), *core.config);
  if (sync_delay == Millis::zero()) {
    core.request_sync();
  } else if (sync_delay && *sync_delay < store.options.checkpoint_interval) {
    store.jobs->request_sync(core.owner.shared_from_this(), *sync_delay);
  }
}

// For each write to the active segment, after its batches have been recorded.
void record_write(LogCore& core, std::uint64_t from, Boundary to) {
  if (core.durability.add_write(core.segments.active(), from, to)) {
    core.owner.home.store->unsynced_bytes += to.position - from;
    core.request_sync();
  }
  core.request_checkpoint();
}

std::unexpected<Failure> overlap_failure(const BatchView& batch, Offset end) {
  return fail(ErrorCode::kOffsetOutOfRange, "a copied batch begins at offset {}, but {} comes next",
              batch.base_offset(), end);
}

Result<std::vector<BatchView>> split_and_verify(std::string_view bytes) {
  std::vector<BatchView> batches;
  BatchSplitter splitter(bytes);
  while (const auto batch = splitter.next()) {
    BATON_TRY(batch->verify_checksum());
    if (batch->size_bytes() > kMaxStoredBatchBytes || batch->base_offset() < 0) {
      return fail(ErrorCode::kCorruptMessage, "the copied batch at offset {} is impossible",
                  batch->base_offset());
    }
    if (!batches.empty() && batch->base_offset() < batches.back().next_offset()) {
      return overlap_failure(*batch, batches.back().next_offset());
    }
    batches.push_back(*batch);
  }
  if (splitter.rest().empty()) return batches;
  return fail(ErrorCode::kCorruptMessage, "a copied batch is {}",
              splitter.status() ? "cut short" : "malformed: " + splitter.status().error().message);
}

// No checksum covers a base offset, and a torn write can zero its leading bytes. Recovery normally notices,
// because the remaining value is below the end of the log. That fails if the base offset has more significant
// bytes than the end of the log. So such a batch begins a segment, where its header lies within one sector.
bool needs_own_segment(const BatchView& batch, Offset log_end) {
  const auto bytes_of = [](Offset offset) {
    return (std::bit_width(static_cast<std::uint64_t>(offset)) + CHAR_BIT - 1) / CHAR_BIT;
  };
  return bytes_of(batch.base_offset()) > bytes_of(log_end);
}

// Walks a log for records whose timestamp is at least a threshold. It reads only the chunks that the
// indexes cannot rule out.
class TimeSearch {
 public:
  enum class Goal : std::uint8_t { kFirst, kLargest };

  TimeSearch(const PartitionLog& log, SharedLog& shared, Goal goal, TimestampMs threshold, Offset limit,
             AbortedBatches aborted)
      : log_(log), shared_(shared), goal_(goal), threshold_(threshold), limit_(limit), aborted_(aborted) {}

  Result<std::optional<TimedOffset>> run() {
    BATON_TRY(log_.status());
    while (!done_) {
      offset_ = std::max(offset_, log_.start_offset());
      const auto segment = shared_.lock()->segments.first_from(offset_);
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
    BATON_ASSIGN(ReadResult read,
                 log_.read({.offset = offset_, .max_bytes = kChunkBytes, .aborted = aborted_}));
    const Offset next_offset = read.next_offset;
    BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) BATON_TRY(search(*batch));
    offset_ = next_offset;
    return batches.status();
  }

  Status search(BatchView batch) {
    if (done_ || batch.is_control() || batch.max_timestamp() < threshold_) return {};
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

  const PartitionLog& log_;
  SharedLog& shared_;
  const Goal goal_;
  TimestampMs threshold_;
  const Offset limit_;
  const AbortedBatches aborted_;
  Offset offset_ = 0;
  std::optional<TimedOffset> found_;
  bool done_ = false;
};

class Log final : public PartitionLog {
 public:
  explicit Log(std::shared_ptr<SharedLog> log) : log_(std::move(log)) {}

  Result<Appended> append(std::string_view bytes, LeaderEpoch leader_epoch,
                          const AppendRules& rules) override {
    BATON_ASSIGN(const BatchView batch, BatchView::parse(bytes));
    if (batch.size_bytes() != bytes.size()) {
      return fail(ErrorCode::kInvalidRecord, "an append takes exactly one batch");
    }
    if (bytes.size() > kMaxStoredBatchBytes) {
      return fail(ErrorCode::kMessageTooLarge, "a batch of {} bytes is above the limit of {}", bytes.size(),
                  kMaxStoredBatchBytes);
    }
    const TimestampMs now = log_->home.store->options.clock();
    const std::optional<Marker> marker = read_marker(batch);

    const auto core = log_->lock();
    BATON_TRY(core->status());
    BATON_ASSIGN(const auto original, core->state.check(batch, marker, rules));
    if (original) return *original;
    if (!marker) BATON_TRY(check_back_pressure(*core));

    const auto stamped = batch.stamped_header(core->durability.end_offset(), leader_epoch);
    BATON_ASSIGN(const BatchHeaderView header, BatchHeaderView::parse({stamped.data(), stamped.size()}));
    BATON_TRY(make_room(*core, header, now));
    Segment& active = *core->segments.active();
    const Boundary before = active.summary().end;
    BATON_TRY(active.append(header, batch.payload(), now));

    record_batch(*core, header, marker, now);
    record_write(*core, before.position, before.after(header));
    return Appended{.base_offset = header.base_offset(),
                    .end_offset = header.next_offset(),
                    .max_timestamp = header.max_timestamp()};
  }

  Status append_copy(std::string_view bytes) override {
    BATON_ASSIGN(const std::vector<BatchView> batches, split_and_verify(bytes));
    const TimestampMs now = log_->home.store->options.clock();
    std::span<const BatchView> rest = batches;

    auto core = log_->lock();
    BATON_TRY(core->status());
    if (rest.empty()) return {};
    BATON_TRY(check_back_pressure(*core));
    const Offset end = core->durability.end_offset();
    const bool is_empty = core->state.start_offset == end;
    core.unlock();

    if (const BatchView first = rest.front(); first.base_offset() < end) {
      if (!is_empty || first.next_offset() <= end) return overlap_failure(first, end);
      BATON_TRY(copy_across_start(first, now));
      rest = rest.subspan(1);
    }
    while (!rest.empty()) {
      BATON_ASSIGN(const std::size_t count, copy_some(rest, now));
      if (count == 0) BATON_TRY(allow_gaps());
      rest = rest.subspan(count);
    }
    return {};
  }

  bool copy_would_block(std::string_view bytes) const override {
    const auto core = log_->lock();
    const bool has_open_segment = !core->segments.empty() && open_to_gaps_.lock() == core->segments.active();
    std::optional<SegmentSummary> open;  // As long as the batches fit into that segment.
    if (has_open_segment) open = core->segments.active()->summary();
    Offset end = core->durability.end_offset();
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) {
      if (open && (overflows(*open, *batch, *core->config, log_->home.id) || needs_own_segment(*batch, end)))
        open.reset();
      if (batch->base_offset() != end && !open) return true;
      if (open) open->add(*batch, open->last_append_time);
      end = batch->next_offset();
    }
    return false;
  }

  Status truncate_to(Offset offset) override {
    auto core = log_->lock();
    BATON_TRY(core->status());
    const Offset end = core->durability.end_offset();
    if (offset >= end && core->durability.durable_offset() == end) return {};
    core.unlock();
    Truncation truncation(*log_);
    return offset < start_offset() ? truncation.restart(std::max<Offset>(offset, 0))
                                   : truncation.cut_tail(offset);
  }

  Status restart_at(Offset offset) override {
    if (offset < 0) return fail(ErrorCode::kOffsetOutOfRange, "a log cannot start at offset {}", offset);
    return Truncation(*log_).restart(offset);
  }

  Result<Offset> delete_before(Offset offset) override {
    const auto maintenance = log_->maintenance.acquire();
    auto core = log_->lock();
    BATON_TRY(core->status());
    const Offset start = core->state.start_offset;
    const Offset committed =
        std::max(start, std::min(core->durability.durable_offset(), core->high_watermark));
    if (offset < 0 || offset > committed) {
      return fail(ErrorCode::kOffsetOutOfRange, "cannot delete before offset {}: {} is committed up to {}",
                  offset, to_string(log_->home.id), committed);
    }
    if (core->segments.empty()) return start;
    BATON_TRY(core->drop_before(offset));
    core.unlock();
    BATON_TRY(log_->checkpoint_now());
    return start_offset();
  }

  Result<ReadResult> read(const ReadRequest& request) const override { return read_log(*log_, request); }

  Result<std::optional<TimedOffset>> offset_for_time(TimestampMs time, Offset limit,
                                                     AbortedBatches aborted) const override {
    return search(TimeSearch::Goal::kFirst, time, std::min(limit, end_offset()), aborted);
  }

  Result<std::optional<TimedOffset>> offset_of_max_timestamp(Offset limit,
                                                             AbortedBatches aborted) const override {
    limit = std::min(limit, end_offset());
    const Offset start = start_offset();
    // The indexes give a floor for the answer, which leaves only a few chunks to read.
    TimestampMs floor = 0;
    for (const auto& segment : log_->segments()) {
      if (segment->base() >= limit) break;
      floor = std::max(floor, segment->max_timestamp_within(start, limit).value_or(kNoTimestamp));
    }
    BATON_ASSIGN(const auto found, search(TimeSearch::Goal::kLargest, floor, limit, aborted));
    if (found || floor == 0) return found;
    // The record that set the floor has been removed since, or is a marker or was aborted.
    return search(TimeSearch::Goal::kLargest, 0, limit, aborted);
  }

  Offset start_offset() const override { return log_->lock()->state.start_offset; }
  Offset end_offset() const override { return log_->lock()->durability.end_offset(); }
  Offset durable_offset() const override { return log_->lock()->durability.durable_offset(); }
  std::uint64_t size_bytes() const override { return total_bytes(log_->lock()->segments.all()); }
  Status status() const override { return log_->lock()->status(); }
  std::uint64_t rewrite_count() const override { return log_->rewrite_count; }
  std::uint64_t reindex_count() const override { return log_->reindex_count; }
  DamageList damage() const override { return log_->lock()->state.damage; }
  Result<RepairOutcome> repair(const RepairRequest& request) override { return repair_log(*log_, request); }
  LeaderEpoch epoch_at(Offset offset) const override { return log_->lock()->state.epochs.at(offset); }

  TimestampMs last_append_time() const override {
    TimestampMs latest = kNoTimestamp;
    for (const auto& segment : log_->segments())
      latest = std::max(latest, segment->summary().last_append_time);
    return latest;
  }

  Offset committed_offset() const override {
    const auto core = log_->lock();
    return std::clamp(core->state.committed_offset, core->state.start_offset, core->durability.end_offset());
  }

  Offset compacted_offset() const override {
    const auto core = log_->lock();
    return std::max(core->state.compaction.clean_end, core->state.start_offset);
  }

  EpochEnd end_of_epoch(LeaderEpoch epoch, GapOwner gap_owner) const override {
    const auto core = log_->lock();
    return core->state.epochs.end_of(epoch, gap_owner, core->durability.end_offset());
  }

  Offset first_unstable_offset() const override {
    return log_->lock()->state.transactions.first_unstable_offset();
  }
  std::optional<Offset> end_of_records() const override {
    return log_->lock()->state.transactions.end_of_records();
  }
  std::vector<ProducerState> producers() const override { return log_->lock()->state.describe_producers(); }

  std::optional<OpenTransaction> oldest_open_transaction() const override {
    return log_->lock()->state.transactions.oldest_open();
  }

  Status check_forced(const Marker& marker) const override {
    return log_->lock()->state.transactions.check_forced(marker);
  }

  bool has_open_transaction(ProducerId producer, std::int16_t epoch) const override {
    const auto core = log_->lock();
    const OpenTransaction* open = core->state.transactions.find_open(producer);
    return open != nullptr && open->producer_epoch == epoch;
  }

  void set_cleaning_limit(Offset offset) override { log_->lock()->cleaning_limit = offset; }
  void set_tombstone_limit(Offset offset) override { log_->lock()->tombstone_limit = offset; }

  void set_listener(std::function<void()> listener) override {
    // The old listener is destroyed after the lock is released.
    auto other = listener ? std::make_shared<const std::function<void()>>(std::move(listener)) : nullptr;
    log_->lock()->listener.swap(other);
  }

  void set_high_watermark(Offset offset) override {
    const auto core = log_->lock();
    core->high_watermark = offset;
    const Offset before = std::exchange(core->state.committed_offset, offset);
    const Offset end = core->durability.end_offset();
    core->state.transactions.commit_up_to(offset);
    if (std::min(before, end) != std::min(offset, end) && core->status()) core->request_checkpoint();
  }

  void reconfigure(std::shared_ptr<const LogConfig> config) override {
    BATON_CHECK(config != nullptr);
    const auto core = log_->lock();
    if (core->config && core->config->flush_delay != config->flush_delay)
      core->durability.restart_flush_timer();
    core->config = std::move(config);
  }

 private:
  // Returns how many of the batches one write took; none if the segment must first allow gaps.
  Result<std::size_t> copy_some(std::span<const BatchView> batches, TimestampMs now) {
    const auto core = log_->lock();
    BATON_TRY(core->status());
    BATON_TRY(make_room(*core, batches.front(), now));
    const Offset end = core->durability.end_offset();
    if (needs_own_segment(batches.front(), end) && core->segments.active()->base() < end)
      BATON_TRY(core->roll());

    const std::shared_ptr<Segment>& active = core->segments.active();
    const bool allows_gaps = open_to_gaps_.lock() == active;
    SegmentSummary after = active->summary();
    const Boundary before = after.end;
    std::size_t count = 0;
    for (const BatchView& batch : batches) {
      const bool fits = !overflows(after, batch, *core->config, log_->home.id) &&
                        !needs_own_segment(batch, after.end.offset);
      if ((count > 0 && !fits) || (batch.base_offset() > after.end.offset && !allows_gaps)) break;
      after.add(batch, now);
      ++count;
    }
    if (count == 0) return count;

    BATON_TRY(active->append(batches.first(count), now));
    for (const BatchView& batch : batches.first(count)) record_batch(*core, batch, read_marker(batch), now);
    record_write(*core, before.position, after.end);
    return count;
  }

  Status allow_gaps() {
    const auto maintenance = log_->maintenance.interrupt();
    auto core = log_->lock();
    BATON_TRY(core->status());
    const std::shared_ptr<Segment> active = core->segments.active();
    active->allow_gaps();
    core.unlock();
    BATON_TRY(log_->checkpoint_now());
    core.lock();
    open_to_gaps_ = active;
    return {};
  }

  // Stores a batch that begins before the start offset of an empty log. Recovery would remove its segment
  // unless a recovery point lists it, so a sync is not enough to make it durable.
  Status copy_across_start(BatchView batch, TimestampMs now) {
    Truncation truncation(*log_);
    BATON_TRY(truncation.cut_tail(start_offset()));

    auto core = log_->lock();
    BATON_TRY(core->status());
    BATON_TRY(core->segments.start_with(batch, now));
    record_batch(*core, batch, read_marker(batch), now);
    core.unlock();

    BATON_TRY(log_->or_go_offline(log_->checkpoint_now()));
    core.lock();
    core->durability.reset(batch.next_offset());
    core->request_sync();
    return {};
  }

  Result<std::optional<TimedOffset>> search(TimeSearch::Goal goal, TimestampMs threshold, Offset limit,
                                            AbortedBatches aborted) const {
    auto found = TimeSearch(*this, *log_, goal, threshold, limit, aborted).run();
    log_->collect_damage(log_->segments());
    return found;
  }

  const std::shared_ptr<SharedLog> log_;
  // A recovery point says that this segment may have gaps, so recovery will not take them for a torn tail.
  // The log's mutex guards it.
  std::weak_ptr<Segment> open_to_gaps_;
};

}  // namespace

Status FileSlice::refresh() {
  if (!file || steady_now() - verified_at < kLongestTrust) return {};
  BATON_ASSIGN(const bool is_unchanged, is_sound(*file));
  if (!is_unchanged)
    return fail(ErrorCode::kKafkaStorageError, "records changed on the disk after they were read");
  verified_at = steady_now();
  return {};
}

Status FileSlice::copy_to(std::string& out) {
  if (size == 0) return {};
  BATON_TRY(refresh());
  const std::size_t kept = out.size();
  const auto count = file->read(position, extend(out, size));
  if (count == size) return {};
  out.resize(kept);
  BATON_TRY(count);
  return fail(ErrorCode::kKafkaStorageError, "a file ends {} bytes before it should", size - *count);
}

Result<std::string> ReadResult::take_bytes() && {
  BATON_TRY(slice.copy_to(buffer));
  return std::move(buffer);
}

std::shared_ptr<PartitionLog> make_partition_log(std::shared_ptr<SharedLog> log) {
  return std::make_shared<Log>(std::move(log));
}

}  // namespace baton::storage
