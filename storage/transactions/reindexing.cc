#include "storage/transactions/reindexing.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "storage/log/log_reading.h"

namespace baton::storage {
namespace {

Result<Offset> index_some(SharedLog& log, OffsetSpan range, TransactionIndex& index) {
  const TimestampMs now = log.home.store->options.clock();
  return visit_some(log, range, [&](BatchView batch) { index.record(batch, read_marker(batch), now); });
}

}  // namespace

Result<Offset> visit_some(SharedLog& log, OffsetSpan range, const std::function<void(BatchView)>& visit) {
  const Offset first = std::max(range.first, log.lock()->state.start_offset);
  BATON_ASSIGN(ReadResult read, read_log(log, {.offset = first, .limit = range.end}));
  const Offset next = read.next_offset;
  if (next <= first && first < range.end)
    return fail(ErrorCode::kKafkaStorageError, "{} ends before offset {}", to_string(log.home.id), range.end);
  BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());
  BatchSplitter batches(bytes);
  while (const auto batch = batches.next()) visit(*batch);
  return next;
}

Status reindex_if_in_doubt(SharedLog& log) {
  auto core = log.lock();
  if (!core->state.damage.empty()) return {};
  core->state.transactions.forget_unseen();
  if (!core->state.transactions.is_in_doubt()) return {};
  TransactionIndex index;
  if (core->state.transactions.is_used()) {
    log::info("reading all of {} to learn its transactions", to_string(log.home.id));
    // Appends go on meanwhile, so it is over only when the mutex is held at the log's end.
    for (Offset next = core->state.start_offset; next < core->durability.end_offset(); core.lock()) {
      const Offset end = core->durability.end_offset();
      index.commit_up_to(core->state.committed_offset);
      core.unlock();
      if (log.maintenance.is_interrupted())
        return fail(ErrorCode::kRequestTimedOut, "replication needs {}", to_string(log.home.id));
      BATON_ASSIGN(next, index_some(log, {next, end}, index));
    }
  }
  BATON_TRY(core->status());
  index.commit_up_to(core->state.committed_offset);
  core->state.transactions = std::move(index);
  ++log.reindex_count;
  core->request_checkpoint();
  core->request_sync();  // So that the listener hears of it.
  log.aborted_pages.forget_cached();
  return {};
}

Result<std::vector<AbortedTransaction>> scan_for_aborted(SharedLog& log, OffsetSpan range) {
  TransactionIndex index;
  for (Offset next = range.first; next < range.end; index.commit_up_to(next)) {
    BATON_ASSIGN(next, index_some(log, {next, range.end}, index));
  }
  return index.aborted.search(range).found;
}

}  // namespace baton::storage
