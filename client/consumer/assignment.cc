#include "client/consumer/assignment.h"

#include <ranges>
#include <utility>

namespace baton::client {
namespace {

constexpr std::size_t kRememberedEpochs = 16;

std::size_t unpaused_bytes_of(const Partition& partition) {
  if (partition.is_stopped()) return 0;
  std::size_t bytes = 0;
  for (const auto& chunk : partition.chunks) bytes += chunk->size_bytes();
  return bytes;
}

bool is_ready(const Partition& partition) {
  return partition.assigned && !partition.is_stopped() && (!partition.chunks.empty() || partition.failure);
}

}  // namespace

std::vector<TopicPartition> Assignment::names() const {
  std::vector<TopicPartition> names;
  names.reserve(partitions_.size());
  for (const auto& [where, partition] : partitions_) names.push_back(where);
  return names;
}

PartitionPtr Assignment::find(const TopicPartition& where) const {
  const auto found = partitions_.find(where);
  return found == partitions_.end() ? nullptr : found->second;
}

void Assignment::add(const TopicPartition& where) {
  PartitionPtr& partition = partitions_[where];
  if (partition) return;
  partition = std::make_shared<Partition>(Partition{.where = where});
  start_over(partition);
}

void Assignment::grant(const TopicPartition& where, StoredOffset start) {
  Partition& partition = *partitions_.at(where);
  partition.topic_id = start.topic_id;
  partition.granted = std::move(start);
}

void Assignment::remove(const PartitionPtr& partition) {
  discard_chunks(*partition);
  partition->assigned = false;
  mark_changed(partition);
  partitions_.erase(partition->where);
}

void Assignment::seek(const PartitionPtr& partition, Position position) {
  look_up(partition, Need::kNothing);
  partition->epoch_starts.clear();
  move_to(partition, position);
}

void Assignment::look_up(const PartitionPtr& partition, Need need) {
  discard_chunks(*partition);
  partition->failure.reset();
  partition->need = need;
  partition->granted.reset();
  if (std::exchange(partition->backlog, std::nullopt)) partition->end_offset = kNoOffset;
  mark_changed(partition);
}

void Assignment::reset(const PartitionPtr& partition, Failure why) {
  switch (options_.auto_offset_reset) {
    case OffsetReset::kEarliest:
      return look_up(partition, Need::kEarliest);
    case OffsetReset::kLatest:
      return look_up(partition, Need::kLatest);
    case OffsetReset::kNone:
      why.message += ", and auto.offset.reset is none";
      discard_chunks(*partition);
      return fail(partition, std::move(why));
  }
}

void Assignment::start_over(const PartitionPtr& partition) {
  partition->leader_epoch = kNoEpoch;
  partition->finished.reset();
  partition->committed = kNoOffset;
  partition->end_offset = kNoOffset;
  look_up(partition, Need::kCommit);
}

void Assignment::follow_leader(const PartitionPtr& partition, LeaderEpoch epoch) {
  if (!partition->has_position() || std::exchange(partition->leader_epoch, epoch) == epoch) return;
  discard_chunks(*partition);
  const LeaderEpoch last_read = partition->position.epoch;
  if (last_read != kNoEpoch && last_read < epoch) partition->need = Need::kValidation;
}

// A program that takes one record from each poll would otherwise fetch all the others again each time.
void Assignment::rewind(const PartitionPtr& partition, Position position, const Replay& replay) {
  if (partition->discards != replay.discards || partition->position.offset != replay.end)
    return seek(partition, position);
  unpaused_bytes_ -= unpaused_bytes_of(*partition);
  std::erase(partition->chunks, replay.chunks.back());
  for (const auto& chunk : std::views::reverse(replay.chunks)) {
    if (chunk->end_offset() > position.offset) partition->chunks.push_front(chunk->unread_copy());
  }
  unpaused_bytes_ += unpaused_bytes_of(*partition);
  move_to(partition, position);
  mark_ready(partition);
}

void Assignment::back_off(const PartitionPtr& partition, Instant until) {
  set_stopped(partition, &Partition::is_backing_off, true);
  backoffs_.emplace(until, partition);
}

void Assignment::end_backoffs(Instant now) {
  while (next_backoff_end() <= now)
    set_stopped(backoffs_.extract(backoffs_.begin()).mapped(), &Partition::is_backing_off, false);
}

void Assignment::set_paused(const PartitionPtr& partition, bool paused) {
  set_stopped(partition, &Partition::paused, paused);
}

void Assignment::set_stopped(const PartitionPtr& partition, bool Partition::* reason, bool stopped) {
  if ((*partition).*reason == stopped) return;
  // One chunk is kept, so that a brief pause costs no fetch and a long one holds little memory.
  if (partition->chunks.size() > 1) {
    discard_chunks(*partition, 1);
    partition->failure.reset();
  }
  unpaused_bytes_ -= unpaused_bytes_of(*partition);
  (*partition).*reason = stopped;
  unpaused_bytes_ += unpaused_bytes_of(*partition);
  // Look-ups go on during a pause.
  if (partition->need == Need::kNothing) mark_changed(partition);
  mark_ready(partition);
}

void Assignment::fail(const PartitionPtr& partition, Failure failure) {
  partition->failure = std::move(failure);
  mark_changed(partition);
  mark_ready(partition);
}

void Assignment::mark_changed(const PartitionPtr& partition) {
  ++partition->version;
  if (!std::exchange(partition->in_changed, true)) changed_.push_back(partition);
}

std::vector<PartitionPtr> Assignment::take_changed() {
  for (const PartitionPtr& partition : changed_) partition->in_changed = false;
  return std::exchange(changed_, {});
}

void Assignment::append(const PartitionPtr& partition, std::shared_ptr<Chunk> chunk) {
  if (!partition->is_stopped()) unpaused_bytes_ += chunk->size_bytes();
  partition->chunks.push_back(std::move(chunk));
  mark_ready(partition);
}

PartitionPtr Assignment::next_ready() {
  while (!ready_.empty() && !is_ready(*ready_.front())) {
    ready_.front()->in_ready = false;
    ready_.pop_front();
  }
  return ready_.empty() ? nullptr : ready_.front();
}

void Assignment::end_turn() {
  const PartitionPtr partition = std::move(ready_.front());
  ready_.pop_front();
  partition->in_ready = false;
  mark_ready(partition);
}

void Assignment::advance(const PartitionPtr& partition, std::size_t records, Position position,
                         EpochStarts entered) {
  move_to(partition, position);
  EpochStarts& starts = partition->epoch_starts;
  starts.merge(entered);
  while (starts.size() > kRememberedEpochs) starts.erase(starts.begin());
  partition->delivered_from = partition->topic_id;
  if (const Chunk& chunk = *partition->chunks.front(); chunk.is_exhausted()) {
    if (!partition->is_stopped()) unpaused_bytes_ -= chunk.size_bytes();
    partition->chunks.pop_front();
  }
  if (!partition->backlog) return;
  std::int64_t& fetched = partition->backlog->fetched;
  fetched =
      partition->chunks.empty() ? 0 : std::max<std::int64_t>(0, fetched - static_cast<std::int64_t>(records));
}

void Assignment::discard_chunks(Partition& partition, std::size_t keep) {
  ++partition.discards;
  unpaused_bytes_ -= unpaused_bytes_of(partition);
  while (partition.chunks.size() > keep) partition.chunks.pop_back();
  unpaused_bytes_ += unpaused_bytes_of(partition);
}

void Assignment::finish() {
  for (const PartitionPtr& partition : moved_) {
    partition->in_moved = false;
    if (partition->has_position()) partition->finished = partition->finishable();
  }
  moved_.clear();
}

void Assignment::limit_finished(const PartitionPtr& partition, std::optional<Position> limit) {
  if (std::exchange(partition->finished_limit, limit) || limit) move_to(partition, partition->position);
}

void Assignment::mark_ready(const PartitionPtr& partition) {
  if (is_ready(*partition) && !std::exchange(partition->in_ready, true)) ready_.push_back(partition);
}

void Assignment::move_to(const PartitionPtr& partition, Position position) {
  partition->position = position;
  if (!std::exchange(partition->in_moved, true)) moved_.push_back(partition);
}

}  // namespace baton::client
