#include "storage/durability/syncer.h"

#include <utility>

#include "base/server/metrics.h"
#include "base/text.h"
#include "storage/durability/flush.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

// Reading back from the page cache spares appends a copy. The checksums prove that no failed sync has
// evicted the bytes since.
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
  round.add(backlog.log->home().id, backlog.incarnation, range.segment->base(), range.to, bytes);
}

Status add_with_bytes(JournalRound& round, const Backlog& backlog) {
  for (const Backlog::Range& range : backlog.ranges) {
    BATON_ASSIGN(const std::string bytes, read_back(range));
    add_entry(round, backlog, range, bytes);
  }
  return {};
}

void finish(std::span<Backlog* const> backlogs) {
  for (const Backlog* backlog : backlogs) backlog->log->finish_sync(*backlog);
  for (const Backlog* backlog : backlogs) backlog->log->notify();
}

}  // namespace

Syncer::Syncer(StoreContext& store, Journal& journal, Scheduler* thread,
               std::function<void()> request_checkpoint)
    : store_(store), journal_(journal), thread_(thread), request_checkpoint_(std::move(request_checkpoint)) {}

void Syncer::add(std::shared_ptr<Log> log, Millis delay) {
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
  const std::scoped_lock lock(round_mutex_);
  std::vector<Backlog> backlogs = take_backlogs();
  if (backlogs.empty()) return;
  const Instant began = steady_now();
  make_durable(backlogs);
  static const metrics::Timer rounds("baton_sync_duration_seconds",
                                     "Time to put one round of appends on the disk.");
  rounds.observe(steady_now() - began);
  // A sealed generation has its checkpoint already. Asking again would chain checkpoints without a pause.
  if (journal_.awaits_seal()) request_checkpoint_();
}

std::vector<Backlog> Syncer::take_backlogs() {
  std::unique_lock lock(queue_mutex_);
  const auto logs = std::exchange(queue_, {});
  lock.unlock();
  std::vector<Backlog> backlogs;
  backlogs.reserve(logs.size());
  for (const auto& log : logs) backlogs.push_back(log->take_backlog());
  return backlogs;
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
  finish(small);
  sync_directly(large);
  finish(large);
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
