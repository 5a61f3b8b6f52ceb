#include "storage/log/shared_log.h"

#include <algorithm>

#include "base/server/log.h"

namespace baton::storage {

LogCore::LogCore(SharedLog& shared)
    : owner(shared), segments(shared.home), durability(shared.home.store->options.durability) {}

Status LogCore::status() const {
  BATON_TRY(health.status());
  if (!owner.home.store->closed) return {};
  return fail(ErrorCode::kKafkaStorageError, "{} is closed", to_string(owner.home.id));
}

Status LogCore::roll() {
  BATON_TRY(segments.roll(durability.end_offset()));
  request_checkpoint();
  StoreContext& store = *owner.home.store;
  if (++store.segments_made % store.options.new_segments_per_checkpoint == 0 && !store.closed)
    store.jobs->request_checkpoint(owner.shared_from_this(), Millis::zero());
  return {};
}

Status LogCore::drop_before(Offset offset) {
  BATON_TRY(status());
  state.advance_start(offset);
  // The active segment can go only if an empty one follows it. On a full disk it stays for now.
  const Offset end = durability.end_offset();
  if (state.start_offset == end && segments.active()->base() < end) std::ignore = roll();
  segments.drop_before(state.start_offset);
  request_checkpoint();
  return {};
}

void LogCore::go_offline(const Failure& cause, Offset recovery_limit) {
  const Status failure =
      fail(ErrorCode::kKafkaStorageError, "{} is offline: {}", to_string(owner.home.id), cause.message);
  if (!health.go_offline(failure, recovery_limit)) return;
  log::error("{}", failure.error().message);
  request_sync();
  // While the log is queued, the journal keeps its entries, which recovery may need.
  request_checkpoint();
}

void LogCore::go_offline(const Backlog& failed) {
  if (failed.incarnation == state.incarnation) go_offline(failed.status.error(), durability.durable_offset());
}

void LogCore::restore(RecoveredLog recovered) {
  if (health.phase() == LogHealth::kAbandoned) return;
  LogState& found = recovered.point.state;
  const Offset end = recovered.point.end_offset();
  if (health.restore()) {
    // The recovery point may be older than what the log knew when it failed.
    found.incarnation = std::max(found.incarnation, state.incarnation) + 1;
    found.advance_start(std::min(state.start_offset, end));
    found.committed_offset = std::min(state.committed_offset, end);
    found.damage.add(state.damage);
    found.damage.forget_before(found.start_offset);
    found.damage.forget_from(end);
  }
  BATON_CHECK(health.may_checkpoint());
  segments.restore(recovered);
  durability.reset(end);
  state = std::move(found);
  state.transactions.commit_up_to(state.committed_offset);
  if (recovered.unflushed_base != kNoLimit || state.damage.first()) request_checkpoint();
}

void LogCore::replace_damage(OffsetSpan span, const DamageList& damage) {
  state.damage.forget(span);
  state.damage.add(damage);
  request_sync();
  request_checkpoint();
}

void LogCore::request_sync() {
  if (queued_for_sync) return;
  queued_for_sync = true;
  owner.home.store->jobs->request_sync(owner.shared_from_this(), Millis::zero());
}

void LogCore::request_checkpoint() {
  if (queued_for_checkpoint) return;
  queued_for_checkpoint = true;
  const StoreContext& store = *owner.home.store;
  store.jobs->request_checkpoint(owner.shared_from_this(), store.options.checkpoint_interval);
}

std::unique_lock<std::mutex> MaintenanceLock::interrupt() {
  ++interruptions_;
  auto lock = acquire();
  --interruptions_;
  return lock;
}

void SharedLog::collect_damage(SegmentSpan segments) {
  for (const auto& segment : segments) {
    DamageList found = segment->take_damage();
    if (!found.first()) continue;
    const auto core = lock();
    if (!core->status() || std::ranges::count(core->segments.all(), segment) == 0) continue;
    found.forget_before(core->state.start_offset);
    if (!core->state.damage.add(found)) continue;
    core->request_sync();
    core->request_checkpoint();
  }
}

Status SharedLog::or_go_offline(Status outcome) {
  const auto core = lock();
  if (!outcome) core->go_offline(outcome.error(), core->durability.durable_offset());
  return outcome;
}

void SharedLog::quiesce() {
  const auto exclusive = maintenance.acquire();
  const auto core = lock();
}

void SharedLog::abandon() {
  // This comes first, so that a compaction gives up the maintenance lock.
  lock()->health.abandon(fail(ErrorCode::kKafkaStorageError, "{} has been deleted", to_string(home.id)));
  const auto exclusive = maintenance.acquire();
  lock()->segments.clear();
}

}  // namespace baton::storage
