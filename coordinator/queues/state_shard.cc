#include "coordinator/queues/state_shard.h"

#include "base/text.h"

namespace baton::coordinator {

Status QueueStateShard::restore(std::string_view key, std::string_view value) {
  BATON_ASSIGN(const queue_topic::Key decoded, queue_topic::decode_key(key));
  Stored& stored = partitions_[decoded.partition];
  if (decoded.page) {
    stored.pages[*decoded.page] = value;
  } else {
    BATON_ASSIGN(stored.header, queue_topic::decode_header(value));
  }
  return {};
}

void QueueStateShard::sweep(TimestampMs /*expiry_time*/, Step& step) {
  std::erase_if(partitions_, [&](const auto& partition) {
    const auto& [key, stored] = partition;
    if (is_read_(stored.header.queue, key)) return false;
    for (const auto& [page, bytes] : stored.pages)
      step.records.push_back({queue_topic::encode_key({key, page}), {}});
    step.records.push_back({queue_topic::encode_key({key}), {}});
    return true;
  });
}

StateReply QueueStateShard::handle(const StateRequest& request, Step& step) {
  StateReply reply;
  for (const StateOpening& opening : request.openings)
    reply.opened.push_back(open(request.queue, opening, step));
  for (const StateWrite& each : request.writes) reply.written.push_back(write(each, step));
  return reply;
}

Result<StateWrite> QueueStateShard::open(const std::string& queue, const StateOpening& opening, Step& step) {
  // Otherwise the next sweep would take the state for that of a deleted queue.
  if (!is_read_(queue, opening.key)) {
    return fail(ErrorCode::kCoordinatorLoadInProgress, "the node that keeps queue {} has yet to hear of it",
                quote(queue));
  }
  Stored& stored = partitions_[opening.key];
  queue_topic::Fence& fence = stored.header.fence;
  if (opening.leader_epoch < fence.leader_epoch)
    return fail(ErrorCode::kFencedLeaderEpoch, "the partition has had a leader in epoch {}",
                fence.leader_epoch);
  stored.header.queue = queue;
  fence = {opening.leader_epoch, fence.session + 1};
  step.records.push_back({queue_topic::encode_key({opening.key}), queue_topic::encode_header(stored.header)});
  return StateWrite{opening.key, fence, {stored.header.progress, stored.pages}};
}

// The header comes last. If a write is too large for one batch and only its first part is stored, pages then
// list jobs at or beyond the header's end, which a restore ignores.
Status QueueStateShard::write(const StateWrite& write, Step& step) {
  const auto found = partitions_.find(write.key);
  if (found == partitions_.end() || found->second.header.fence.session != write.fence.session)
    return fail(ErrorCode::kFencedLeaderEpoch, "another leader has loaded the partition");
  auto& [header, pages] = found->second;
  if (write.fence.write <= header.fence.write) return {};
  // A gap means that the log has lost a write, on which the pages of this one rest.
  if (write.fence.write != header.fence.write + 1)
    return fail(ErrorCode::kFencedLeaderEpoch, "an earlier write to the partition is missing");
  for (const auto& [page, bytes] : write.jobs.pages) {
    if (!bytes.empty()) {
      step.records.push_back({queue_topic::encode_key({write.key, page}), pages[page] = bytes});
    } else if (pages.erase(page) > 0) {
      step.records.push_back({queue_topic::encode_key({write.key, page}), {}});
    }
  }
  header.fence.write = write.fence.write;
  header.progress = write.jobs.progress;
  step.records.push_back({queue_topic::encode_key({write.key}), queue_topic::encode_header(header)});
  return {};
}

}  // namespace baton::coordinator
