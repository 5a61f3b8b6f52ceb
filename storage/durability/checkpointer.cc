#include "storage/durability/checkpointer.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "storage/durability/flush.h"
#include "storage/recovery/log_recovery.h"

namespace baton::storage {
namespace {

constexpr Millis kRetryDelay{5000};

}  // namespace

Checkpointer::Checkpointer(StoreContext& store, Journal& journal, RecoveryFile& file)
    : store_(store), journal_(journal), file_(file) {}

void Checkpointer::start(Scheduler* thread) {
  std::unique_lock lock(queue_mutex_);
  thread_ = thread;
  const bool has_work = !queue_.empty();
  lock.unlock();
  if (has_work) schedule(kRetryDelay);
}

void Checkpointer::add(CheckpointHandle log, Millis delay) {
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

Status Checkpointer::checkpoint_one(const CheckpointHandle& log) {
  const std::scoped_lock lock(file_mutex_);
  return write_points(std::span(&log, 1), /*sealed_generation=*/0);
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
  std::ranges::sort(logs, {}, [](const auto& log) -> const LogId& { return log.home().id; });
  logs.erase(std::unique(logs.begin(), logs.end()), logs.end());
  for (const auto& log : logs) log.leave_queue();
  return logs;
}

Status Checkpointer::recover_offline_logs() {
  std::unique_lock queue_lock(queue_mutex_);
  Logs offline = queue_;
  queue_lock.unlock();
  std::erase_if(offline, [](const auto& log) { return !log.awaits_recovery(); });
  if (offline.empty()) return {};

  // Nothing about a log is written to either file while it awaits recovery, so these stay current.
  std::unique_lock file_lock(file_mutex_);
  BATON_ASSIGN(RecoveryRecords records, file_.read());
  BATON_ASSIGN(Journal::Entries entries, journal_.read());
  file_lock.unlock();
  const RecoverySources sources(std::move(records), std::move(entries));

  Status outcome;
  for (const auto& log : offline) {
    if (Status recovered = log.recover(sources); !recovered) outcome = std::move(recovered);
  }
  return outcome;
}

Status Checkpointer::write_points(std::span<const CheckpointHandle> logs, std::uint64_t sealed_generation) {
  Status outcome;
  const auto note = [&](const CheckpointHandle& log, const Status& status) {
    if (!status && log.retry()) outcome = status;
  };

  std::vector<Snapshot> snapshots;
  snapshots.reserve(logs.size());
  for (const CheckpointHandle& log : logs) {
    if (auto snapshot = log.snapshot()) {
      snapshots.push_back(std::move(*snapshot));
    } else {
      note(log, std::unexpected(snapshot.error()));
    }
  }

  std::vector<Backlog*> backlogs;
  for (Snapshot& snapshot : snapshots) backlogs.push_back(&snapshot.unflushed);
  flush(store_, backlogs);
  for (const Snapshot& snapshot : snapshots) {
    if (!snapshot.unflushed.status) snapshot.log.go_offline(snapshot.unflushed);
    note(snapshot.log, snapshot.unflushed.status);
  }
  std::erase_if(snapshots, [](const Snapshot& snapshot) { return !snapshot.unflushed.status; });

  RecoveryRecords change{.retired_generation = outcome ? sealed_generation : 0};
  for (Snapshot& snapshot : snapshots) {
    change.points.emplace(snapshot.log.home().id, std::move(snapshot.point));
  }
  const Status written = file_.write(change);
  if (written) journal_.retire(change.retired_generation);
  for (const Snapshot& snapshot : snapshots) {
    if (written && !snapshot.dropped.empty()) erase_journal(store_.options.checkpoint_interval);
    note(snapshot.log, written ? snapshot.log.finish(snapshot) : written);
  }
  return written ? outcome : written;
}

}  // namespace baton::storage
