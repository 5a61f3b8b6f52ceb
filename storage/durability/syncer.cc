#include "storage/durability/syncer.h"

#include <utility>

#include "base/server/metrics.h"
#include "base/text.h"
#include "storage/durability/flush.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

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

}  // namespace

Syncer::Syncer(StoreContext& store, Journal& journal, Scheduler* thread,
               std::function<void()> request_checkpoint)
    : store_(store), journal_(journal), thread_(thread), request_checkpoint_(std::move(request_checkpoint)) {}

void Syncer::add(SyncHandle log, Millis delay) {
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
  const std::vector<SyncHandle> logs = std::exchange(queue_, {});
  lock.unlock();
  if (logs.empty()) return;
  std::vector<Job> jobs;
  jobs.reserve(logs.size());
  for (const SyncHandle& log : logs) jobs.push_back({log, log.take_backlog()});

  const Instant began = steady_now();
  make_durable(jobs);
  static const metrics::Timer rounds("baton_sync_duration_seconds",
                                     "Time to put one round of appends on the disk.");
  rounds.observe(steady_now() - began);
  // A sealed generation has its checkpoint already. Asking again would chain checkpoints without a pause.
  if (journal_.awaits_seal()) request_checkpoint_();
}

void Syncer::make_durable(std::span<Job> jobs) {
  // A round gets at most half of a journal file, and the rest is left for the entries' headers.
  std::uint64_t room = store_.options.journal_bytes / 2;
  std::vector<Job*> small;
  std::vector<Job*> large;
  for (Job& job : jobs) {
    const bool is_small = job.backlog.may_be_journaled &&
                          job.backlog.bytes <= std::min(room, store_.options.max_journaled_bytes);
    if (is_small) room -= job.backlog.bytes;
    (is_small ? small : large).push_back(&job);
  }
  // The small ones go first, so that they do not wait for the large.
  sync_through_journal(small);
  finish(small);
  sync_directly(large);
  finish(large);
}

void Syncer::sync_through_journal(Jobs jobs) {
  constexpr std::size_t kUsualHeaderBytes = 128;
  std::size_t expected_bytes = 0;
  for (const Job* job : jobs) expected_bytes += kUsualHeaderBytes + job->backlog.bytes;
  JournalRound round(expected_bytes);
  std::vector<Job*> included;
  for (Job* job : jobs) {
    job->backlog.status = add_with_bytes(round, job->backlog);
    if (job->backlog.status && !job->backlog.ranges.empty()) included.push_back(job);
  }
  if (included.empty()) return;
  const Result<bool> written = journal_.write(std::move(round));
  if (!written) {
    for (Job* job : included) job->backlog.status = std::unexpected(written.error());
  } else if (!*written) {
    sync_directly(included);
  }
}

void Syncer::sync_directly(Jobs jobs) {
  std::vector<Backlog*> backlogs;
  for (Job* job : jobs) backlogs.push_back(&job->backlog);
  flush(store_, backlogs);
  JournalRound marks;
  for (const Backlog* backlog : backlogs) {
    if (!backlog->status || !backlog->may_be_journaled) continue;
    for (const Backlog::Range& range : backlog->ranges) add_entry(marks, *backlog, range, {});
  }
  // The records are safe with or without these.
  if (!marks.empty()) std::ignore = journal_.write(std::move(marks));
}

void Syncer::finish(Jobs jobs) {
  for (const Job* job : jobs) job->log.finish_sync(job->backlog);
  for (const Job* job : jobs) job->log.notify();
}

}  // namespace baton::storage
