#include "client/consumer/delivery.h"

#include <utility>

#include "client/errors.h"

namespace baton::client {
namespace {

void read_first_chunk(Assignment& assignment, const PartitionPtr& partition, RecordsBuilder& output,
                      std::size_t limit, Lock& lock) {
  const std::shared_ptr<Chunk> chunk = partition->chunks.front();
  const std::size_t size_before = output.size();
  Position position = partition->position;
  EpochStarts entered;
  Status status;
  {
    const Unlocked unlocked(lock);
    status = chunk->read(output, limit, position, entered);
  }
  const bool was_discarded = partition->chunks.empty() || partition->chunks.front() != chunk;
  if (was_discarded) return output.truncate(size_before);

  assignment.advance(partition, output.size() - size_before, position, std::move(entered));
  if (status) return;
  assignment.discard_chunks(*partition);
  assignment.fail(partition, {status.error().code,
                              fmt::format("cannot read {} at offset {}: {}", to_string(partition->where),
                                          position.offset, status.error().message)});
}

bool can_reset(const Partition& partition, OffsetReset policy) {
  return partition.failure->code == ErrorCode::kOffsetOutOfRange && policy != OffsetReset::kNone;
}

}  // namespace

Records take_records(SharedState& state, Lock& lock, const Logger& log) {
  Assignment& assignment = state.assignment;
  const OffsetReset policy = state.options.auto_offset_reset;
  const auto limit = static_cast<std::size_t>(state.options.max_poll_records);
  RecordsBuilder output;
  while (output.size() < limit) {
    const PartitionPtr partition = assignment.next_ready();
    if (!partition) break;
    if (!partition->chunks.empty()) {
      assignment.end_turn();
      read_first_chunk(assignment, partition, output, limit, lock);
    } else if (can_reset(*partition, policy)) {
      log.warn("{}; going on from the {} offset, as auto.offset.reset says", partition->failure->message,
               policy == OffsetReset::kEarliest ? "earliest" : "latest");
      assignment.reset(partition, *partition->failure);
    } else if (output.size() > 0) {
      break;
    } else {
      assignment.end_turn();
      raise(*partition->failure);
    }
  }
  return std::move(output).finish();
}

}  // namespace baton::client
