// How a follower's log takes its leader's batches.
#include <bit>
#include <climits>
#include <utility>

#include "storage/log/log.h"
#include "storage/segments/rolling.h"

namespace baton::storage {
namespace {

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

// No checksum covers a base offset, and a torn write can zero its leading bytes. What is left is below the
// end of the log, and so is noticed, unless the gap before the batch makes offsets a byte longer. Such a
// batch begins a segment, where no sector boundary divides its header.
bool needs_own_segment(const BatchView& batch, Offset log_end) {
  const auto bytes_of = [](Offset offset) {
    return (std::bit_width(static_cast<std::uint64_t>(offset)) + CHAR_BIT - 1) / CHAR_BIT;
  };
  return bytes_of(batch.base_offset()) > bytes_of(log_end);
}

}  // namespace

Status Log::append_copy(std::string_view bytes) {
  BATON_ASSIGN(const std::vector<BatchView> batches, split_and_verify(bytes));
  const TimestampMs now = home_.store->options.clock();
  std::span<const BatchView> rest = batches;

  std::unique_lock lock(mutex_);
  BATON_TRY(status_locked());
  if (rest.empty()) return {};
  BATON_TRY(check_back_pressure());
  const Offset end = end_offset_;
  const bool is_empty = state_.start_offset == end;
  lock.unlock();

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
  const std::scoped_lock lock(mutex_);
  BATON_TRY(status_locked());
  BATON_TRY(make_room(batches.front(), now));
  if (needs_own_segment(batches.front(), end_offset_) && segments_.back()->base() < end_offset_)
    BATON_TRY(roll());

  const bool allows_gaps = open_to_gaps_.lock() == segments_.back();
  SegmentSummary after = segments_.back()->summary();
  const Boundary before = after.end;
  std::size_t count = 0;
  for (const BatchView& batch : batches) {
    const bool fits =
        !overflows(after, batch, *config_, home_.id) && !needs_own_segment(batch, after.end.offset);
    if ((count > 0 && !fits) || (batch.base_offset() > after.end.offset && !allows_gaps)) break;
    after.add(batch, now);
    ++count;
  }
  if (count == 0) return count;

  BATON_TRY(segments_.back()->append(batches.first(count), now));
  for (const BatchView& batch : batches.first(count)) record(batch, now);
  track_unsynced(before.position, after.end);
  queue_for_checkpoint();
  return count;
}

Status Log::allow_gaps() {
  const auto maintenance = interrupt_maintenance();
  std::unique_lock lock(mutex_);
  BATON_TRY(status_locked());
  const std::shared_ptr<Segment> active = segments_.back();
  active->allow_gaps();
  lock.unlock();
  BATON_TRY(home_.store->checkpoint_now(shared_from_this()));
  lock.lock();
  open_to_gaps_ = active;
  return {};
}

// Recovery removes a segment that begins before the end, so only a recovery point makes this batch durable.
Status Log::copy_across_start(BatchView batch, TimestampMs now) {
  const auto maintenance = interrupt_maintenance();
  BATON_TRY(cut_tail(start_offset()));

  std::unique_lock lock(mutex_);
  BATON_TRY(status_locked());
  auto segment = std::make_shared<Segment>(home_, SegmentSummary{.base = batch.base_offset()},
                                           Segment::Origin::kUnflushed);
  has_folder_ = true;
  if (Status written = segment->append(std::span(&batch, 1), now); !written) {
    std::ignore = segment->remove();
    return written;
  }
  segments_.push_back(std::move(segment));
  record(batch, now);
  lock.unlock();

  BATON_TRY(or_go_offline(home_.store->checkpoint_now(shared_from_this())));
  lock.lock();
  durable_offset_ = end_offset_;
  queue_for_sync();
  return {};
}

}  // namespace baton::storage
