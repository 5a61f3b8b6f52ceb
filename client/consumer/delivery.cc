#include "client/consumer/delivery.h"

#include <utility>

#include "client/errors.h"

namespace baton::client {
namespace {

// Gathers one poll's records, and what it takes to return them again.
class Delivery {
 public:
  Delivery(SharedState& state, Lock& lock)
      : state_(state), lock_(lock), limit_(static_cast<std::size_t>(state.options.max_poll_records)) {}

  bool empty() const { return output_.size() == 0; }
  bool is_full() const { return output_.size() >= limit_; }

  void read_first_chunk(const PartitionPtr& partition) {
    Assignment& assignment = state_.assignment;
    const std::shared_ptr<Chunk> chunk = partition->chunks.front();
    const std::size_t size_before = output_.size();
    Position position = partition->position;
    const LeaderEpoch epoch_before = position.epoch;
    EpochStarts entered;
    Status status;
    {
      const Unlocked unlocked(lock_);
      status = chunk->read(output_, limit_, position, entered);
    }
    const bool was_discarded = partition->chunks.empty() || partition->chunks.front() != chunk;
    if (was_discarded) return output_.truncate(size_before);

    assignment.advance(partition, output_.size() - size_before, position, std::move(entered));
    if (*state_.options.enable_auto_commit) remember(partition, chunk, epoch_before, size_before);
    if (status) return;
    assignment.discard_chunks(*partition);
    assignment.fail(partition, {status.error().code,
                                fmt::format("cannot read {} at offset {}: {}", to_string(partition->where),
                                            position.offset, status.error().message)});
  }

  Records finish() && {
    if (empty() || deliveries_.empty()) return std::move(output_).finish(nullptr);
    return std::move(output_).finish(state_.open_polls.add(std::move(deliveries_)));
  }

 private:
  // For the records from index `first` on, which follow a batch of `epoch`.
  void remember(const PartitionPtr& partition, std::shared_ptr<Chunk> chunk, LeaderEpoch epoch,
                std::size_t first) {
    const Delivered fresh{partition, partition->topic_id, {}, {.discards = partition->discards}};
    Delivered& delivered = deliveries_.try_emplace(partition->where, fresh).first->second;
    delivered.replay.chunks.push_back(std::move(chunk));
    delivered.replay.end = partition->position.offset;
    for (std::size_t index = first; index < output_.size(); ++index) {
      const Record& record = output_[index];
      delivered.before.push_back({record.offset(), epoch});
      epoch = record.leader_epoch();
    }
  }

  SharedState& state_;
  Lock& lock_;
  const std::size_t limit_;
  RecordsBuilder output_;
  OpenPolls::Deliveries deliveries_;
};

bool can_reset(const Partition& partition, OffsetReset policy) {
  return partition.failure->code == ErrorCode::kOffsetOutOfRange && policy != OffsetReset::kNone;
}

}  // namespace

Records take_records(SharedState& state, Lock& lock, const Logger& log) {
  Assignment& assignment = state.assignment;
  const OffsetReset policy = state.options.auto_offset_reset;
  Delivery delivery(state, lock);
  while (!delivery.is_full()) {
    const PartitionPtr partition = assignment.next_ready();
    if (!partition) break;
    if (!partition->chunks.empty()) {
      assignment.end_turn();
      delivery.read_first_chunk(partition);
    } else if (can_reset(*partition, policy)) {
      log.warn("{}; going on from the {} offset, as auto.offset.reset says", partition->failure->message,
               policy == OffsetReset::kEarliest ? "earliest" : "latest");
      assignment.reset(partition, *partition->failure);
    } else if (!delivery.empty()) {
      break;
    } else {
      assignment.end_turn();
      raise(*partition->failure);
    }
  }
  return std::move(delivery).finish();
}

}  // namespace baton::client
