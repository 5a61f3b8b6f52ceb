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
// The work for this many logs, or this many bytes, takes several times as long as waking a helper.
constexpr std::size_t kLogsPerHelper = 32;
constexpr std::size_t kBytesPerHelper = std::size_t{512} << 10;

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

void add_entry(EncodedEntries& entries, const Backlog& backlog, const Backlog::Range& range,
               std::string_view bytes) {
  entries.add(range.segment->home().id, backlog.incarnation, range.segment->base(), range.to, bytes);
}

Status add_with_bytes(EncodedEntries& entries, const Backlog& backlog) {
  for (const Backlog::Range& range : backlog.ranges) {
    BATON_ASSIGN(const std::string bytes, read_back(range));
    add_entry(entries, backlog, range, bytes);
  }
  return {};
}

std::size_t bytes_to_sync(std::span<Backlog* const> backlogs) {
  std::size_t bytes = 0;
  for (const Backlog* backlog : backlogs) bytes += backlog->bytes;
  return bytes;
}

// Sets the status of each backlog that cannot be read back.
EncodedEntries encode_backlogs(std::span<Backlog* const> backlogs) {
  constexpr std::size_t kUsualHeaderBytes = 128;
  EncodedEntries entries;
  entries.reserve((kUsualHeaderBytes * backlogs.size()) + bytes_to_sync(backlogs));
  for (Backlog* backlog : backlogs) backlog->status = add_with_bytes(entries, *backlog);
  return entries;
}

// Once a listener has been told of a failure, its log's recovery is scheduled.
void call_listeners(StoreContext& store, std::span<Backlog* const> backlogs) {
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

Syncer::Syncer(StoreContext& store, Journal& journal, Scheduler* thread, ForkJoinPool& helpers,
               std::function<void()> request_checkpoint)
    : store_(store),
      journal_(journal),
      thread_(thread),
      helpers_(helpers),
      request_checkpoint_(std::move(request_checkpoint)) {}

void Syncer::add(std::shared_ptr<SharedLog> log, Millis delay) {
  if (delay > Millis::zero() && thread_ != nullptr) {
    thread_->post_at(thread_->now() + delay, [log] { log->lock()->request_sync(); });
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
  finish_syncs(small);
  sync_directly(large);
  finish_syncs(large);
}

void Syncer::sync_through_journal(std::span<Backlog* const> backlogs) {
  const std::size_t worth_helpers =
      (backlogs.size() / kLogsPerHelper) + (bytes_to_sync(backlogs) / kBytesPerHelper);
  const auto parts = helpers_.split(backlogs, 1 + worth_helpers);
  std::vector<EncodedEntries> entries(parts.size());
  helpers_.for_each(parts.size(), [&](std::size_t part) { entries[part] = encode_backlogs(parts[part]); });

  std::vector<Backlog*> included;
  for (Backlog* backlog : backlogs) {
    if (backlog->status && !backlog->ranges.empty()) included.push_back(backlog);
  }
  if (included.empty()) return;
  const Result<bool> written = journal_.write(entries);
  if (!written) {
    for (Backlog* backlog : included) backlog->status = std::unexpected(written.error());
  } else if (!*written) {
    sync_directly(included);
  }
}

void Syncer::sync_directly(std::span<Backlog* const> backlogs) {
  flush(store_, backlogs, helpers_);
  EncodedEntries marks;
  for (const Backlog* backlog : backlogs) {
    if (!backlog->status || !backlog->may_be_journaled) continue;
    for (const Backlog::Range& range : backlog->ranges) add_entry(marks, *backlog, range, {});
  }
  // The records are safe with or without these.
  if (!marks.empty()) std::ignore = journal_.write({&marks, 1});
}

// Advances each log's durable offset or takes it offline, and only then calls the listeners.
void Syncer::finish_syncs(std::span<Backlog* const> backlogs) {
  for (const Backlog* backlog : backlogs) {
    store_.unsynced_bytes -= backlog->bytes;
    const auto core = backlog->log->lock();
    if (!backlog->status) core->go_offline(*backlog);
    if (backlog->incarnation == core->state.incarnation && core->health.status())
      core->durability.finish_sync(*backlog);
  }
  const auto parts = helpers_.split(backlogs, 1 + (backlogs.size() / kLogsPerHelper));
  helpers_.for_each(parts.size(), [&](std::size_t part) { call_listeners(store_, parts[part]); });
}

}  // namespace baton::storage
