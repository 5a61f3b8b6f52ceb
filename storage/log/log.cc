#include "storage/log/log.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <vector>

#include "storage/log/time_search.h"
#include "storage/log/truncation.h"
#include "storage/segments/rolling.h"
#include "storage/segments/segment_reader.h"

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
  const LogId& id = core.owner.home.id;
  const bool is_full =
      overflows(active, batch, *core.config, id) || has_aged_out(active, now, *core.config, id);
  return is_full ? core.roll() : Status();
}

// For each batch that has been written to the active segment.
void record_batch(LogCore& core, const BatchHeaderView& batch, TimestampMs now) {
  const StoreContext& store = *core.owner.home.store;
  core.state.record(batch, core.durability.end_offset(), now);
  core.state.producers.shrink_to(store.options.max_producers_per_log);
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

}  // namespace

Result<Appended> Log::append(std::string_view bytes, LeaderEpoch leader_epoch, FirstSequence first_sequence) {
  BATON_ASSIGN(const BatchView batch, BatchView::parse(bytes));
  if (batch.size_bytes() != bytes.size()) {
    return fail(ErrorCode::kInvalidRecord, "an append takes exactly one batch");
  }
  if (bytes.size() > kMaxStoredBatchBytes) {
    return fail(ErrorCode::kMessageTooLarge, "a batch of {} bytes is above the limit of {}", bytes.size(),
                kMaxStoredBatchBytes);
  }
  const TimestampMs now = log_->home.store->options.clock();

  const auto core = log_->lock();
  BATON_TRY(core->status());
  BATON_ASSIGN(const auto original, core->state.producers.check(batch, first_sequence));
  if (original) return *original;
  BATON_TRY(check_back_pressure(*core));

  const auto stamped = batch.stamped_header(core->durability.end_offset(), leader_epoch);
  BATON_ASSIGN(const BatchHeaderView header, BatchHeaderView::parse({stamped.data(), stamped.size()}));
  BATON_TRY(make_room(*core, header, now));
  Segment& active = *core->segments.active();
  const Boundary before = active.summary().end;
  BATON_TRY(active.append(header, batch.payload(), now));

  record_batch(*core, header, now);
  record_write(*core, before.position, before.after(header));
  return Appended{.base_offset = header.base_offset(),
                  .end_offset = header.next_offset(),
                  .max_timestamp = header.max_timestamp()};
}

Status Log::append_copy(std::string_view bytes) {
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

Result<std::size_t> Log::copy_some(std::span<const BatchView> batches, TimestampMs now) {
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
    const bool fits =
        !overflows(after, batch, *core->config, log_->home.id) && !needs_own_segment(batch, after.end.offset);
    if ((count > 0 && !fits) || (batch.base_offset() > after.end.offset && !allows_gaps)) break;
    after.add(batch, now);
    ++count;
  }
  if (count == 0) return count;

  BATON_TRY(active->append(batches.first(count), now));
  for (const BatchView& batch : batches.first(count)) record_batch(*core, batch, now);
  record_write(*core, before.position, after.end);
  return count;
}

Status Log::allow_gaps() {
  const auto maintenance = log_->maintenance.interrupt();
  auto core = log_->lock();
  BATON_TRY(core->status());
  const std::shared_ptr<Segment> active = core->segments.active();
  active->allow_gaps();
  core.unlock();
  BATON_TRY(log_->checkpoint_now());
  open_to_gaps_ = active;
  return {};
}

// Stores a batch that begins before the start offset of an empty log. Recovery would remove its segment
// unless a recovery point lists it, so a sync is not enough to make it durable.
Status Log::copy_across_start(BatchView batch, TimestampMs now) {
  Truncation truncation(*log_);
  BATON_TRY(truncation.cut_tail(start_offset()));

  auto core = log_->lock();
  BATON_TRY(core->status());
  BATON_TRY(core->segments.start_with(batch, now));
  record_batch(*core, batch, now);
  core.unlock();

  BATON_TRY(log_->or_go_offline(log_->checkpoint_now()));
  core.lock();
  core->durability.reset(batch.next_offset());
  core->request_sync();
  return {};
}

Status Log::truncate_to(Offset offset) {
  auto core = log_->lock();
  BATON_TRY(core->status());
  const Offset end = core->durability.end_offset();
  if (offset >= end && core->durability.durable_offset() == end) return {};
  core.unlock();
  Truncation truncation(*log_);
  return offset < start_offset() ? truncation.restart(std::max<Offset>(offset, 0))
                                 : truncation.cut_tail(offset);
}

Status Log::restart_at(Offset offset) {
  if (offset < 0) return fail(ErrorCode::kOffsetOutOfRange, "a log cannot start at offset {}", offset);
  return Truncation(*log_).restart(offset);
}

Result<Offset> Log::delete_before(Offset offset) {
  const auto maintenance = log_->maintenance.acquire();
  auto core = log_->lock();
  BATON_TRY(core->status());
  const Offset start = core->state.start_offset;
  const Offset committed = std::max(start, std::min(core->durability.durable_offset(), core->high_watermark));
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

Result<ReadResult> Log::read(const ReadRequest& request) const {
  while (true) {
    auto core = log_->lock();
    BATON_TRY(core->status());
    const Offset end = core->durability.end_offset();
    if (request.offset < core->state.start_offset || request.offset > end) {
      return fail(ErrorCode::kOffsetOutOfRange, "offset {} is outside {}, which runs from {} to {}",
                  request.offset, to_string(log_->home.id), core->state.start_offset, end);
    }
    const Offset limit = std::min(request.limit, end);
    if (request.offset >= limit) return ReadResult{.next_offset = request.offset};
    const auto segment = core->segments.first_from(request.offset);
    if (!segment || segment->base() >= limit) return ReadResult{.next_offset = limit};
    core.unlock();

    auto result = read_segment(*segment, request);
    log_->collect_damage(std::span(&segment, 1));
    // The segment may have been dropped or replaced in the meantime.
    if (result || !segment->is_retired()) return result;
  }
}

Result<std::optional<TimedOffset>> Log::offset_for_time(TimestampMs time, Offset limit) const {
  auto found = find_first_at_or_after(*this, time, limit);
  log_->collect_damage(log_->segments());
  return found;
}

Result<std::optional<TimedOffset>> Log::offset_of_max_timestamp(Offset limit) const {
  auto found = find_max_timestamp(*this, limit);
  log_->collect_damage(log_->segments());
  return found;
}

Offset Log::committed_offset() const {
  const auto core = log_->lock();
  return std::clamp(core->state.committed_offset, core->state.start_offset, core->durability.end_offset());
}

Offset Log::compacted_offset() const {
  const auto core = log_->lock();
  return std::max(core->state.compaction.clean_end, core->state.start_offset);
}

EpochEnd Log::end_of_epoch(LeaderEpoch epoch, GapOwner gap_owner) const {
  const auto core = log_->lock();
  return core->state.epochs.end_of(epoch, gap_owner, core->durability.end_offset());
}

void Log::set_high_watermark(Offset offset) {
  const auto core = log_->lock();
  core->high_watermark = offset;
  const Offset before = std::exchange(core->state.committed_offset, offset);
  const Offset end = core->durability.end_offset();
  if (std::min(before, end) != std::min(offset, end) && core->status()) core->request_checkpoint();
}

void Log::reconfigure(std::shared_ptr<const LogConfig> config) {
  BATON_CHECK(config != nullptr);
  const auto core = log_->lock();
  if (core->config && core->config->flush_delay != config->flush_delay)
    core->durability.restart_flush_timer();
  core->config = std::move(config);
}

}  // namespace baton::storage
