#include "storage/durability/syncer.h"

#include <utility>

#include "base/server/metrics.h"
#include "base/server/round.h"
#include "base/text.h"
#include "storage/durability/flush.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

// Gives a transient fault the time to clear.
constexpr Millis kRecoveryDelay{1000};

Backlog take_backlog(const std::shared_ptr<SharedLog>& log) {
  const auto core = log->lock();
  core->queued_for_sync = false;
  Backlog backlog = core->durability.take_backlog(core->segments.all());
  backlog.log = log;
  backlog.incarnation = core->state.incarnation;
  if (!core->health.status()) backlog.ranges.clear();
  return backlog;
}

// The journal's copy is read back from the page cache, so that appends need not keep one. A failed sync can
// evict those pages, which the checksums would show.
Result<std::string> read_back(const Backlog::Range& range) {
  BATON_ASSIGN(const auto file, range.segment->file());
  const std::uint64_t size = range.to.position - range.from;
  BATON_ASSIGN(std::string bytes, read_at(*file, range.from, size));
  BatchSplitter batches(bytes);
  while (const auto batch = batches.next()) BATON_TRY(batch->verify_checksum());
  if (bytes.size() < size || !batches.rest().empty()) {
    return fail(ErrorCode::kKafkaStorageError, "{} has lost what was written to it",
                printable(range.segment->path()));
  }
  return bytes;
}

void add_entry(JournalRound& round, const Backlog& backlog, const Backlog::Range& range,
               std::string_view bytes) {
  round.add(range.segment->home().id, backlog.incarnation, range.segment->base(), range.to, bytes);
}

Status add_with_bytes(JournalRound& round, const Backlog& backlog) {
  for (const Backlog::Range& range : backlog.ranges) {
    BATON_ASSIGN(const std::string bytes, read_back(range));
    add_entry(round, backlog, range, bytes);
  }
  return {};
}

// Advances each log's durable offset or takes it offline, and then calls the listeners. Once a listener has
// been told of a failure, its log's recovery is scheduled.
void finish_syncs(StoreContext& store, std::span<Backlog* const> backlogs) {
  for (const Backlog* backlog : backlogs) {
    store.unsynced_bytes -= backlog->bytes;
    const auto core = backlog->log->lock();
    if (!backlog->status) core->go_offline(*backlog);
    if (backlog->incarnation == core->state.incarnation && core->health.status())
      core->durability.finish_sync(*backlog);
  }
  // As it ends, it wakes the loops and sends the reports that the listeners have asked for.
  Round round;
  for (const Backlog* backlog : backlogs) {
    auto core = backlog->log->lock();
    const LogHealth::Phase announced = core->health.phase();
    const auto listener = core->listener;
    core.unlock();
    if (listener && announced != LogHealth::kAbandoned) (*listener)();
    if (announced == LogHealth::kFailed && backlog->log->lock()->health.await_recovery())
      store.jobs->request_checkpoint(backlog->log, kRecoveryDelay);
  }
}

}  // namespace

Syncer::Syncer(StoreContext& store, Journal& journal, Scheduler* thread,
               std::function<void()> request_checkpoint)
    : store_(store), journal_(journal), thread_(thread), request_checkpoint_(std::move(request_checkpoint)) {}

void Syncer::add(std::shared_ptr<SharedLog> log, Millis delay) {
  if (delay > Millis::zero() && thread_ != nullptr) {
    thread_->post_at(thread_->now() + delay, [this, log] { add(log, Millis::zero()); });
    return;
  }
  std::unique_lock lock(queue_mutex_);
  queue_.push_back(std::move(log));
  const bool is_first = queue_.size() == 1;
  lock.unlock();
  if (is_first && thread_ != nullptr) thread_->post([this] { sync(); });
}

void Syncer::sync() {
  const std::scoped_lock round(round_mutex_);
  std::unique_lock lock(queue_mutex_);
  const auto logs = std::exchange(queue_, {});
  lock.unlock();
  if (logs.empty()) return;
  std::vector<Backlog> backlogs;
  backlogs.reserve(logs.size());
  for (const auto& log : logs) backlogs.push_back(take_backlog(log));

  const Instant began = steady_now();
  make_durable(backlogs);
  static const metrics::Timer rounds("baton_sync_duration_seconds",
                                     "Time to put one round of appends on the disk.");
  rounds.observe(steady_now() - began);
  // A sealed generation has its checkpoint already. Asking again would chain checkpoints without a pause.
  if (journal_.awaits_seal()) request_checkpoint_();
}

void Syncer::make_durable(std::span<Backlog> backlogs) {
  // A round gets at most half of a journal file, and the rest is left for the entries' headers.
  std::uint64_t room = store_.options.journal_bytes / 2;
  std::vector<Backlog*> small;
  std::vector<Backlog*> large;
  for (Backlog& backlog : backlogs) {
    const bool is_small =
        backlog.may_be_journaled && backlog.bytes <= std::min(room, store_.options.max_journaled_bytes);
    if (is_small) room -= backlog.bytes;
    (is_small ? small : large).push_back(&backlog);
  }
  // The small ones go first, so that they do not wait for the large.
  sync_through_journal(small);
  finish_syncs(store_, small);
  sync_directly(large);
  finish_syncs(store_, large);
}

void Syncer::sync_through_journal(std::span<Backlog* const> backlogs) {
  constexpr std::size_t kUsualHeaderBytes = 128;
  std::size_t expected_bytes = 0;
  for (const Backlog* backlog : backlogs) expected_bytes += kUsualHeaderBytes + backlog->bytes;
  JournalRound round(expected_bytes);
  std::vector<Backlog*> included;
  for (Backlog* backlog : backlogs) {
    backlog->status = add_with_bytes(round, *backlog);
    if (backlog->status && !backlog->ranges.empty()) included.push_back(backlog);
  }
  if (included.empty()) return;
  const Result<bool> written = journal_.write(std::move(round));
  if (!written) {
    for (Backlog* backlog : included) backlog->status = std::unexpected(written.error());
  } else if (!*written) {
    sync_directly(included);
  }
}

void Syncer::sync_directly(std::span<Backlog* const> backlogs) {
  flush(store_, backlogs);
  JournalRound marks;
  for (const Backlog* backlog : backlogs) {
    if (!backlog->status || !backlog->may_be_journaled) continue;
    for (const Backlog::Range& range : backlog->ranges) add_entry(marks, *backlog, range, {});
  }
  // The records are safe with or without these.
  if (!marks.empty()) std::ignore = journal_.write(std::move(marks));
}

}  // namespace baton::storage
