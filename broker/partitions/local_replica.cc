#include "broker/partitions/local_replica.h"

#include <algorithm>

#include "base/server/log.h"

namespace baton::broker {

Bounds LocalReplica::bounds() const {
  const Offset committed = commits.high_watermark();
  const Offset start = std::min(log->start_offset(), committed);
  return {.start = start,
          .last_stable = std::clamp(log->first_unstable_offset(), start, committed),
          .high_watermark = committed};
}

bool LocalReplica::commit_up_to(Offset limit) {
  if (limit <= commits.high_watermark() || !commits.advance_to(std::min(limit, log->durable_offset())))
    return false;
  log->set_high_watermark(commits.high_watermark());
  notify_watchers();
  return true;
}

void LocalReplica::set_tombstone_limit(Offset limit) {
  tombstone_limit = limit;
  log->set_tombstone_limit(limit);
}

Status LocalReplica::observe_log() {
  Status online = log->status();
  health.note_log({.is_online = online.has_value(),
                   .has_damaged_tail = log->damage().reaches_past(commits.high_watermark()),
                   .durable = log->durable_offset(),
                   .end = log->end_offset()});
  return online;
}

void LocalReplica::note_write(const Status& outcome) {
  if (outcome) return health.note_write();
  if (outcome.error().code == ErrorCode::kKafkaStorageError && health.note_refused_write(node.clock.now()))
    log::warn("leaving {} to its other replicas, if they are enough: {}", name(), outcome.error().message);
}

void LocalReplica::notify_watchers() const {
  for (PartitionWatcher* watcher : watchers) watcher->on_partition_changed();
}

}  // namespace baton::broker
