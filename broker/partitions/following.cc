// How a partition keeps its copy of the leader's log.
#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "broker/partitions/partition.h"

namespace baton::broker {
namespace {

std::unexpected<Failure> busy() { return fail(ErrorCode::kNotLeaderOrFollower, "the copy is being changed"); }

}  // namespace

Result<CopyEnd> Partition::copy_end(LeaderEpoch epoch) const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(check_follower(epoch));
  if (changing_copy_) return busy();
  const Offset end = log_->end_offset();
  const CopyProgress progress = current_progress();
  return CopyEnd{end, end > progress.start ? log_->epoch_at(end - 1) : kNoEpoch, progress};
}

Result<CopyProgress> Partition::copy_progress(LeaderEpoch epoch) const {
  const std::scoped_lock lock(mutex_);
  BATON_TRY(check_follower(epoch));
  return current_progress();
}

Result<Offset> Partition::extend_copy(LeaderEpoch epoch, Offset end, std::string_view batches) {
  Lock lock(mutex_);
  BATON_TRY(check_follower(epoch));
  const auto extend = [&]() -> Status {
    // After a failed sync, records that the leader has sent are gone.
    if (log_->end_offset() != end)
      return fail(ErrorCode::kOffsetOutOfRange, "the copy no longer ends at {}", end);
    BATON_TRY(log_->append_copy(batches));
    end = log_->end_offset();
    return {};
  };
  BATON_TRY(change_copy(std::move(lock), extend));
  // Under durability=os no sync will say so.
  if (log_->durable_offset() >= end) host_.on_copy_changed(*this);
  return end;
}

Status Partition::cut_copy(LeaderEpoch epoch, Offset end, const CopyVerdict& verdict) {
  Lock lock(mutex_);
  BATON_TRY(check_follower(epoch));
  if (changing_copy_ || log_->end_offset() != end) return busy();
  if (verdict.restart_at)
    return change_copy(std::move(lock), [&] { return log_->restart_at(*verdict.restart_at); });

  const storage::EpochEnd& shared = *verdict.shared_until;
  const storage::EpochEnd own = log_->end_of_epoch(shared.epoch, storage::GapOwner::kLaterEpoch);
  const Offset cut = std::max<Offset>(std::min(shared.end_offset, own.end_offset), 0);
  // An unclean election would have taken this copy out of the set. So the leader's disk has lost records
  // without noticing, as when it is restored from a snapshot.
  if (cut < high_watermark_ && replicated_->state.is_in_sync(host_.self().replica)) {
    leader_distrusted_in_ = epoch;
    log::error("the leader of {}/{} lacks the committed records from offset {} on, and must give way",
               topic_->name, index_, cut);
    finish_change(std::move(lock));
    return fail(ErrorCode::kKafkaStorageError, "the leader lacks committed records");
  }
  log::info("{}/{} differs from its leader's from offset {} on, and is cut there", topic_->name, index_, cut);
  return change_copy(std::move(lock), [&] { return log_->truncate_to(cut); });
}

std::optional<Offset> Partition::adopt(LeaderEpoch epoch, const LeaderBounds& bounds) {
  Lock lock(mutex_);
  if (!check_follower(epoch)) return std::nullopt;
  leader_high_watermark_ = bounds.high_watermark;
  advance_tombstone_limit(bounds.tombstone_limit);
  const Offset start = std::min({bounds.start, bounds.high_watermark, log_->durable_offset()});
  finish_change(std::move(lock));
  return start > log_->start_offset() ? std::optional(start) : std::nullopt;
}

Status Partition::tidy_copy() {
  Lock lock(mutex_);
  if (can_repair()) {
    return change_copy(std::move(lock), [this]() -> Status {
      const std::optional<Offset> damage = log_->first_damaged_offset();
      if (!damage) return {};
      log::warn("repairing {}/{} from its leader, from offset {} on", topic_->name, index_, *damage);
      return log_->truncate_to(*damage);
    });
  }
  if (!must_erase()) return {};
  BATON_TRY(change_copy(std::move(lock), [this] { return log_->restart_at(0); }));
  lock = Lock(mutex_);
  erased_ = assigned_.duty == Duty::kErase;
  tombstone_limit_ = 0;
  log_->set_tombstone_limit(tombstone_limit_);
  finish_change(std::move(lock));
  return {};
}

bool Partition::needs_tidying() const {
  const std::scoped_lock lock(mutex_);
  return can_repair() || must_erase();
}

Status Partition::change_copy(Lock lock, const std::function<Status()>& change) {
  if (std::exchange(changing_copy_, true)) return busy();
  lock.unlock();
  Status changed = change();
  lock.lock();
  changing_copy_ = false;
  last_write_refused_ = false;
  if (!changed) note_failed_write(changed.error());

  high_watermark_ = std::clamp(high_watermark_, log_->start_offset(), log_->end_offset());
  log_->set_high_watermark(high_watermark_);
  std::ignore = note_log_health();
  if (assigned_.duty == Duty::kLead) {
    finish_role_change(std::move(lock), {ErrorCode::kNotLeaderOrFollower, "the partition's leader changed"});
  } else {
    finish_change(std::move(lock));
  }
  return changed;
}

Status Partition::check_follower(LeaderEpoch epoch) const {
  if (closed_) return std::unexpected(*closed_);
  if (assigned_.duty != Duty::kFollow || assigned_.epoch != epoch) {
    return fail(ErrorCode::kNotLeaderOrFollower, "the partition's leader changed");
  }
  if (damaged_since_) return fail(ErrorCode::kCorruptMessage, "the copy is damaged, and awaits its repair");
  return log_->status();
}

CopyProgress Partition::current_progress() const {
  return {log_->durable_offset(), log_->start_offset(), log_->compacted_offset()};
}

bool Partition::can_repair() const {
  return !closed_ && assigned_.duty == Duty::kFollow && damaged_since_ && !offline_ && !should_disown();
}

bool Partition::must_erase() const { return !closed_ && assigned_.duty == Duty::kErase && !erased_; }

}  // namespace baton::broker
