#include "storage/durability/checkpointer.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "storage/durability/flush.h"
#include "storage/recovery/log_recovery.h"

namespace baton::storage {
namespace {

constexpr Millis kRetryDelay{5000};

// A log at one moment, on its way into the recovery file.
struct Snapshot {
  // Must be flushed before the point is written.
  Backlog unflushed;
  std::string point;
  // The files to remove and to rename once the point is written.
  Segments dropped;
  Segments swaps;
  // Names the log's first segment. Nothing if it has none.
  std::optional<SegmentFileName> start_mark{};
};

// Fails while the log awaits recovery.
Result<Snapshot> take_snapshot(const std::shared_ptr<SharedLog>& log) {
  auto core = log->lock();
  if (!core->health.may_checkpoint()) return std::unexpected(core->health.status().error());
  const Segments& segments = core->segments.all();
  // The state is encoded under the mutex, because copying it would take two allocations for each producer.
  Snapshot snapshot{
      .unflushed = {.log = log, .incarnation = core->state.incarnation, .ranges = unflushed_ranges(segments)},
      .point = begin_recovery_point(core->state),
      .dropped = core->segments.dropped()};
  if (!segments.empty()) {
    snapshot.start_mark = {segments.front()->base(), SegmentFileName::Kind::kStartMark,
                           core->state.incarnation};
  }
  std::vector<SegmentSummary> summaries;
  summaries.reserve(segments.size());
  for (const auto& segment : segments) {
    summaries.push_back(segment->summary());
    if (segment->is_swap()) snapshot.swaps.push_back(segment);
  }
  core.unlock();
  finish_recovery_point(snapshot.point, summaries);
  return snapshot;
}

// Removes the segments that were dropped from the start of the log, although there is no room for the point
// that says so. An empty file says it instead, whose path this returns. Nothing if there was none to remove.
Result<std::optional<std::string>> remove_ahead_of_point(const Snapshot& snapshot) {
  const auto is_before_start = [&](const auto& segment) {
    return snapshot.start_mark && segment->base() < snapshot.start_mark->base && !segment->is_retired();
  };
  if (std::ranges::none_of(snapshot.dropped, is_before_start)) return std::nullopt;
  const LogHome& home = snapshot.unflushed.log->home;
  std::string mark = snapshot.start_mark->path_in(home.folder());
  BATON_TRY(home.store->files.create(mark));
  BATON_TRY(home.store->files.sync_folder(home.folder()));
  for (const auto& segment : snapshot.dropped) {
    if (is_before_start(segment)) BATON_TRY(segment->remove());
  }
  // Some file systems free the space only now.
  BATON_TRY(home.store->files.sync_folder(home.folder()));
  return mark;
}

// Removes and renames the segment files that waited for the snapshot's point. That point must be durable.
Status finish_snapshot(const Snapshot& snapshot) {
  SharedLog& log = *snapshot.unflushed.log;
  // Removals come first, because a swap file takes the name of a dropped segment.
  for (const auto& segment : snapshot.dropped) BATON_TRY(segment->remove());
  for (const auto& segment : snapshot.swaps) BATON_TRY(segment->take_place());
  if (!snapshot.dropped.empty()) BATON_TRY(log.home.store->files.sync_folder(log.home.folder()));

  const auto core = log.lock();
  if (core->health.phase() == LogHealth::kAbandoned) return {};
  core->segments.forget_dropped(snapshot.dropped.size());
  if (core->health.go_online()) {
    log::info("{} is back online, and ends at offset {}", to_string(log.home.id),
              core->durability.end_offset());
    core->request_sync();
  }
  return {};
}

// Reloads the log from the disk, if it still awaits recovery.
Status recover_offline_log(SharedLog& log, const RecoverySources& sources) {
  const auto maintenance = log.maintenance.acquire();
  const std::optional<Offset> limit = log.lock()->health.recovery_limit();
  if (!limit) return {};
  BATON_ASSIGN(RecoveryPoint point, sources.point(log.home.id));
  BATON_ASSIGN(auto recovered, recover_log(log.home, std::move(point), sources.journal(log.home.id), *limit));
  log.lock()->restore(std::move(recovered));
  return {};
}

}  // namespace

void Checkpointer::start(Scheduler* thread) {
  std::unique_lock lock(queue_mutex_);
  thread_ = thread;
  const bool has_work = !queue_.empty();
  lock.unlock();
  if (has_work) schedule(kRetryDelay);
}

void Checkpointer::add(std::shared_ptr<SharedLog> log, Millis delay) {
  {
    const std::scoped_lock lock(queue_mutex_);
    queue_.push_back(std::move(log));
  }
  schedule(delay);
}

void Checkpointer::schedule(Millis delay) {
  const std::scoped_lock lock(queue_mutex_);
  if (thread_ == nullptr) return;
  const Instant deadline = std::max(thread_->now() + delay, not_before_);
  if (deadline >= deadline_) return;
  thread_->cancel(timer_);
  deadline_ = deadline;
  timer_ = thread_->post_at(deadline, [this] { run_scheduled(); });
}

void Checkpointer::run_scheduled() {
  std::unique_lock lock(queue_mutex_);
  deadline_ = Instant::max();
  lock.unlock();
  const Status done = checkpoint_all();
  if (done) return;

  log::warn("a checkpoint is incomplete and will be tried again: {}", done.error().message);
  lock.lock();
  not_before_ = thread_->now() + kRetryDelay;
  thread_->cancel(timer_);
  deadline_ = Instant::max();
  lock.unlock();
  schedule(kRetryDelay);
}

void Checkpointer::erase_journal(Millis delay) {
  journal_.request_erasure();
  schedule(delay);
}

Status Checkpointer::checkpoint_all() {
  const std::scoped_lock pass(pass_mutex_);
  const Status written = checkpoint_queue();
  const Status erased = journal_.erase_retired_files();
  BATON_TRY(written);
  // Writes that arrived meanwhile have taken the other file, which one more checkpoint frees.
  if (erased && journal_.awaits_erasure()) schedule(Millis(0));
  return erased;
}

Status Checkpointer::checkpoint_queue() {
  const Status recovered = recover_offline_logs();
  const std::scoped_lock lock(file_mutex_);
  // A log is queued before its entries reach the journal. So with the seal first, the queue has every log of
  // the sealed generation.
  const std::uint64_t sealed = journal_.seal();
  const Logs logs = take_queue();
  if (logs.empty() && file_.is_intact() && !journal_.awaits_checkpoint()) return {};
  const Status written = write_points(logs, sealed);
  return recovered ? written : recovered;
}

Status Checkpointer::checkpoint_one(std::shared_ptr<SharedLog> log) {
  const std::scoped_lock lock(file_mutex_);
  return write_points({std::move(log)}, /*sealed_generation=*/0);
}

Status Checkpointer::forget_topic(const StoredTopic& topic) {
  const std::scoped_lock lock(file_mutex_);
  const std::uint64_t sealed = journal_.seal();
  erase_journal(Millis(0));
  return file_.write({.removed_topics = {{topic, sealed}}});
}

Checkpointer::Logs Checkpointer::take_queue() {
  std::unique_lock lock(queue_mutex_);
  Logs logs = std::exchange(queue_, {});
  lock.unlock();
  std::ranges::sort(logs, {}, [](const auto& log) -> const LogId& { return log->home.id; });
  logs.erase(std::unique(logs.begin(), logs.end()), logs.end());
  for (const auto& log : logs) log->lock()->queued_for_checkpoint = false;
  return logs;
}

Status Checkpointer::recover_offline_logs() {
  std::unique_lock queue_lock(queue_mutex_);
  Logs offline = queue_;
  queue_lock.unlock();
  std::erase_if(offline, [](const auto& log) { return !log->lock()->health.recovery_limit(); });
  if (offline.empty()) return {};

  // Nothing about a log is written to either file while it awaits recovery, so these stay current.
  std::unique_lock file_lock(file_mutex_);
  BATON_ASSIGN(RecoveryRecords records, file_.read());
  BATON_ASSIGN(Journal::Entries entries, journal_.read());
  file_lock.unlock();
  const RecoverySources sources(std::move(records), std::move(entries));

  Status outcome;
  for (const auto& log : offline) {
    if (Status recovered = recover_offline_log(*log, sources); !recovered) outcome = std::move(recovered);
  }
  return outcome;
}

Status Checkpointer::write_points(const Logs& logs, std::uint64_t sealed_generation) {
  Status outcome;
  const auto retry = [&](SharedLog& log, const Failure& why) {
    const auto core = log.lock();
    if (core->health.phase() == LogHealth::kAbandoned) return;  // A deleted log needs no checkpoint.
    core->request_checkpoint();
    outcome = std::unexpected(why);
  };

  std::vector<Snapshot> snapshots;
  snapshots.reserve(logs.size());
  for (const auto& log : logs) {
    if (auto snapshot = take_snapshot(log)) {
      snapshots.push_back(std::move(*snapshot));
    } else {
      retry(*log, snapshot.error());
    }
  }

  std::vector<Backlog*> backlogs;
  for (Snapshot& snapshot : snapshots) backlogs.push_back(&snapshot.unflushed);
  flush(store_, backlogs);
  for (const Backlog* backlog : backlogs) {
    if (backlog->status) continue;
    backlog->log->lock()->go_offline(*backlog);
    retry(*backlog->log, backlog->status.error());
  }
  std::erase_if(snapshots, [](const Snapshot& snapshot) { return !snapshot.unflushed.status; });

  RecoveryRecords change{.retired_generation = outcome ? sealed_generation : 0};
  for (Snapshot& snapshot : snapshots) {
    change.points.emplace(snapshot.unflushed.log->home.id, std::move(snapshot.point));
  }
  Status written = file_.write(change);
  if (!written && store_.has_newest_format) {
    const std::size_t marks_before = start_marks_.size();
    for (const Snapshot& snapshot : snapshots) {
      if (auto mark = remove_ahead_of_point(snapshot).value_or(std::nullopt))
        start_marks_.emplace(snapshot.unflushed.log->home.id, std::move(*mark));
    }
    if (start_marks_.size() > marks_before) written = file_.write(change);
  }
  if (written) {
    journal_.retire(change.retired_generation);
    // A mark that stays behind does no harm.
    std::erase_if(start_marks_, [&](const auto& mark) {
      return change.points.contains(mark.first) && store_.files.remove(mark.second);
    });
  }
  for (const Snapshot& snapshot : snapshots) {
    if (written && !snapshot.dropped.empty()) erase_journal(store_.options.checkpoint_interval);
    const Status finished = written ? finish_snapshot(snapshot) : written;
    if (!finished) retry(*snapshot.unflushed.log, finished.error());
  }
  return written ? outcome : written;
}

}  // namespace baton::storage
