#include "broker/mirrors/partition_copy.h"

#include <algorithm>

#include "base/server/log.h"
#include "baton/peer/mirrors.pb.h"
#include "broker/mirrors/source_batches.h"
#include "proto/batch_skipping.h"
#include "proto/kafka/record_messages.h"
#include "proto/mirror_messages.h"
#include "proto/transaction_marker.h"

namespace baton::broker {
namespace {

// The code of a failure that trying again would not cure.
constexpr ErrorCode kCopyIsStopped = ErrorCode::kIllegalState;

// Each trim costs a checkpoint.
constexpr Millis kTrimInterval{10'000};
constexpr Millis kGainInterval{1000};

std::unexpected<Failure> diverged_before(Offset end) {
  return fail(kCopyIsStopped,
              "the source has other records than the copy before offset {}; it was truncated or restored",
              end);
}

}  // namespace

void PartitionCopy::follow(const MirrorLink& link, const storage::LogConfig& config) {
  const std::scoped_lock lock(mutex_);
  link_ = link;
  is_compacted_ = config.compact;
  tombstone_retention_ = config.delete_retention;
}

void PartitionCopy::retire() {
  const std::scoped_lock lock(mutex_);
  is_retired_ = true;
}

bool PartitionCopy::needs_fetcher() const {
  const std::scoped_lock lock(mutex_);
  return !has_fetcher_ && !is_stopped_ && link_.is_fetched();
}

std::optional<SourceLayout::Leader> PartitionCopy::route(const Result<SourceLayout>& layout) {
  const std::scoped_lock lock(mutex_);
  Result<SourceLayout::Leader> leader = layout ? layout->leader_of(where()) : std::unexpected(layout.error());
  if (layout && layout->topics.contains(where().topic) && !link_.source_id.is_nil() &&
      layout->topics.at(where().topic).id != link_.source_id)
    leader = fail(kCopyIsStopped, "the topic was deleted at the source, and created again");
  if (!leader) {
    note_problem(leader.error());
    return std::nullopt;
  }
  has_fetcher_ = true;
  wants_other_fetcher_ = false;
  cursor_.is_verified = false;
  return *leader;
}

bool PartitionCopy::is_fetched() {
  const std::scoped_lock lock(mutex_);
  has_fetcher_ = !is_retired_ && !wants_other_fetcher_ && link_.is_fetched();
  return has_fetcher_;
}

std::optional<Offset> PartitionCopy::next_offset() {
  const storage::PartitionLog& copy = partition_->log();
  const Result<Bounds> bounds = partition_->as_leader(epoch_, &LeaderRole::bounds);
  cursor_.end = copy.end_offset();
  if (!bounds || bounds->high_watermark < std::min(cursor_.must_commit, cursor_.end)) {
    const Status can_commit = partition_->as_leader(epoch_, &LeaderRole::check_quorum);
    if (!bounds || !can_commit) interrupt(bounds ? can_commit.error() : bounds.error());
    return std::nullopt;
  }
  if (cursor_.end == 0 || cursor_.end < cursor_.first_at_source) return cursor_.first_at_source;
  if (cursor_.is_verified) return cursor_.end;

  cursor_.last_batch.clear();
  if (copy.start_offset() == cursor_.end) return cursor_.end;
  Result<storage::ReadResult> read = partition_->read({.offset = cursor_.end - 1, .max_bytes = 1});
  Result<std::string> last = read ? std::move(*read).take_bytes() : std::unexpected(read.error());
  if (!last) {
    interrupt(last.error());
    return std::nullopt;
  }
  if (last->empty() || is_skip_marker(BatchView::trusted(*last))) return cursor_.end;
  cursor_.last_batch = std::move(*last);
  note_current_as_of(
      std::min(BatchView::trusted(cursor_.last_batch).max_timestamp(), copy.last_append_time()));
  return cursor_.end - 1;
}

void PartitionCopy::take(kafka::FetchablePartitionResponse& answer, SourceConnection& source) {
  Status taken = check_source_code(answer.error_code, "give the partition's records");
  if (taken) taken = take_records(answer);
  if (answer.error_code == ErrorCode::kOffsetOutOfRange) taken = explain_out_of_range(source);
  if (!taken) interrupt(taken.error());
}

Status PartitionCopy::take_records(kafka::FetchablePartitionResponse& answer) {
  Result<std::vector<BatchView>> adopted = adopt_batches(answer.records.bytes, epoch_);
  if (!adopted && adopted.error().code == ErrorCode::kUnsupportedVersion)
    adopted.error().code = kCopyIsStopped;
  BATON_ASSIGN(const std::vector<BatchView> all, std::move(adopted));
  const Offset end = cursor_.end;
  // A new leader there may not know its end yet, so this is no reason to stop.
  if (answer.high_watermark < end)
    return fail(ErrorCode::kOffsetNotAvailable, "the source ends at offset {}, and the copy at {}",
                Offset{answer.high_watermark}, end);
  if (!cursor_.is_verified) {
    if (!all.empty()) BATON_TRY(verify(all.front()));
    // The answer may have had no room for the last batch.
    if (all.empty() && !cursor_.last_batch.empty()) return {};
    cursor_.is_verified = true;
    cursor_.last_batch = {};
  }

  const std::span batches(
      std::ranges::find_if(all, [end](const BatchView& batch) { return batch.next_offset() > end; }),
      all.end());
  BATON_TRY(check_tombstones(batches));
  if (end > 0 && end < cursor_.first_at_source) {
    if (batches.empty() && answer.high_watermark > cursor_.first_at_source) return {};
    BATON_TRY(skip_to(batches.empty() ? answer.high_watermark : batches.front().base_offset()));
  }
  if (!batches.empty()) {
    if (batches.front().base_offset() < end && partition_->log().start_offset() < end)
      return diverged_before(end);
    BATON_TRY(append({batches.front().bytes().begin(), batches.back().bytes().end()}));
    note_current_as_of(batches.back().max_timestamp());
  } else if (end == 0 && answer.high_watermark > 0 && answer.log_start_offset == answer.high_watermark) {
    // The source is empty, but its next record does not get offset 0.
    BATON_TRY(append(skip_marker(answer.high_watermark - 1, answer.high_watermark, epoch_)));
  }
  if (partition_->log().end_offset() >= answer.high_watermark) note_current_as_of(wall_now());
  note_sighting({answer.log_start_offset, answer.high_watermark});
  return trim(answer.log_start_offset);
}

void PartitionCopy::note_current_as_of(TimestampMs time) {
  cursor_.current_as_of = std::max(cursor_.current_as_of, std::min(time, wall_now()));
}

// The source keeps a tombstone for delete.retention.ms after it has removed the key's records. So the copy
// cannot have missed one if it began, or was current, within that time.
Status PartitionCopy::check_tombstones(std::span<const BatchView> batches) const {
  const std::scoped_lock lock(mutex_);
  const Millis behind(wall_now() - std::max(link_.created_at, cursor_.current_as_of));
  if (!is_compacted_ || behind <= tombstone_retention_ || partition_->log().start_offset() == cursor_.end ||
      !has_holes(batches, cursor_.end))
    return {};
  return fail(kCopyIsStopped,
              "the source has compacted records that the copy lacks, and may have dropped their tombstones; "
              "by its timestamps, the copy is behind by more than delete.retention.ms");
}

Status PartitionCopy::verify(const BatchView& first) {
  std::unique_lock lock(mutex_);
  const bool is_compacted = is_compacted_;
  lock.unlock();
  if (cursor_.last_batch.empty()) return {};
  const bool is_same = first.base_offset() < cursor_.end
                           ? is_same_batch(BatchView::trusted(cursor_.last_batch), first, is_compacted)
                           : is_compacted;
  return is_same ? Status() : diverged_before(cursor_.end);
}

Status PartitionCopy::explain_out_of_range(SourceConnection& source) {
  using enum SourceCluster::Position;
  BATON_ASSIGN(const auto starts, ask_for_offsets(source, {where()}, kStart));
  const Offset start = starts.at(where());
  const Offset end = cursor_.end;
  // Kafka Streams deletes such records as soon as it has processed them, so nobody needs them any more.
  const bool may_skip = start > end && where().topic.ends_with("-repartition");
  if ((end == 0 || may_skip) && start != cursor_.first_at_source) {
    cursor_.first_at_source = start;
    cursor_.last_batch.clear();
    return {};
  }
  if (end > 0 && start > end)
    return fail(kCopyIsStopped, "the source has deleted offsets {} to {} before they were copied", end,
                start - 1);
  // The source no longer has the last batch to compare with.
  if (start == end && !std::exchange(cursor_.is_verified, true)) return {};
  BATON_ASSIGN(const auto ends, ask_for_offsets(source, {where()}, kEnd));
  return fail(ends.at(where()) < end ? kCopyIsStopped : ErrorCode::kOffsetNotAvailable,
              "the source ends at offset {}, and the copy at {}; it was truncated or restored",
              ends.at(where()), end);
}

// The markers of the copy's open transactions may be among what is skipped. Their records go with the next
// trim.
Status PartitionCopy::skip_to(Offset start) {
  if (start <= cursor_.end) return {};
  log::info("the mirror of {} skips offsets {} to {}, which the source has purged", partition_->name(),
            cursor_.end, start - 1);
  std::string batches;
  Offset next = cursor_.end;
  for (const storage::ProducerState& producer : partition_->log().producers()) {
    if (producer.open_since == kNoOffset || next == start) continue;
    std::string marker =
        marker_batch({producer.id, producer.epoch, false, producer.last_transaction}, wall_now());
    stamp_position(marker, next, epoch_);
    batches += marker;
    next = next + 1;
  }
  if (next < start) batches += skip_marker(start - 1, start, epoch_);
  cursor_.trimmed_at = {};
  BATON_TRY(append(batches));
  cursor_.end = start;
  return {};
}

// One append may be under way to the followers while the next is fetched.
Status PartitionCopy::append(std::string_view batches) {
  cursor_.must_commit = cursor_.end;
  return partition_->extend_mirror(epoch_, cursor_.end, batches);
}

Status PartitionCopy::trim(Offset source_start) {
  BATON_ASSIGN(const Bounds bounds, partition_->as_leader(epoch_, &LeaderRole::bounds));
  std::unique_lock lock(mutex_);
  const bool is_due =
      link_.phase == MirrorLink::Phase::kDraining || steady_now() >= cursor_.trimmed_at + kTrimInterval;
  lock.unlock();
  if (!is_due || source_start <= bounds.start || source_start > bounds.high_watermark) return {};
  cursor_.trimmed_at = steady_now();
  BATON_ASSIGN(const Offset start, partition_->delete_before(source_start));
  Callback<Result<Offset>> nobody = [](const Result<Offset>& /*spread*/) {};
  return partition_->as_leader(epoch_, &LeaderRole::spread_deletion, start, nobody);
}

void PartitionCopy::interrupt(const Failure& cause) {
  const std::scoped_lock lock(mutex_);
  wants_other_fetcher_ = true;
  note_problem(cause);
}

// Hold the mutex.
void PartitionCopy::note_problem(const Failure& cause) {
  if (is_stopped_) return;
  is_stopped_ = cause.code == kCopyIsStopped;
  problem_ = cause.message;
  source_.reset();
  measured_at_ = {};
  gain_ = 0;
}

void PartitionCopy::note_sighting(const Sighting& sighting) {
  const std::int64_t lag = sighting.end - std::max(partition_->log().end_offset(), sighting.start);
  const Instant now = steady_now();
  const std::scoped_lock lock(mutex_);
  source_ = sighting;
  problem_.clear();
  if (now < measured_at_ + kGainInterval) return;
  if (measured_at_ != Instant()) {
    const double gain =
        static_cast<double>(measured_lag_ - lag) / std::chrono::duration<double>(now - measured_at_).count();
    gain_ = gain_ == 0 ? gain : ((3 * gain_) + gain) / 4;
  }
  measured_lag_ = lag;
  measured_at_ = now;
}

bool PartitionCopy::seal() {
  const std::scoped_lock lock(mutex_);
  if (link_.phase != MirrorLink::Phase::kSealing || is_sealed_) return false;
  const std::size_t known = aborted_.size();
  const Result<bool> is_sealed = partition_->as_leader(epoch_, &LeaderRole::seal, aborted_);
  for (const AbortedOnPromotion& each : std::span(aborted_).subspan(known)) {
    log::warn("promoting {} aborts the transaction that producer {} began at offset {}", partition_->name(),
              each.producer_id, each.first_offset);
  }
  is_sealed_ = is_sealed.value_or(false);
  problem_ = is_sealed ? "" : is_sealed.error().message;
  return !is_sealed_;
}

void PartitionCopy::report(peer::MirroredPartition& out) const {
  const Result<Bounds> bounds = partition_->as_leader(epoch_, &LeaderRole::bounds);
  const std::scoped_lock lock(mutex_);
  out.set_topic(partition_->topic().name);
  out.set_partition(partition_->index());
  out.set_stopped(is_stopped_);
  out.set_problem(bounds ? problem_ : bounds.error().message);
  if (!bounds) return;
  out.set_start(bounds->start);
  out.set_end(bounds->high_watermark);
  out.set_sealed(is_sealed_);
  encode_aborted(aborted_, out);
  if (!source_ || !link_.is_fetched()) return;
  const std::int64_t lag =
      std::max<std::int64_t>(source_->end - std::max(bounds->high_watermark, source_->start), 0);
  out.set_lag(lag);
  out.set_complete(bounds->last_stable == source_->end && bounds->start >= source_->start);
  constexpr double kLongestForecastMs = 1e15;
  if (lag == 0 || gain_ > 0)
    out.set_time_left_ms(lag == 0 ? 0
                                  : static_cast<std::int64_t>(std::min(
                                        1000 * static_cast<double>(lag) / gain_, kLongestForecastMs)));
}

}  // namespace baton::broker
