#include "broker/sources/stored_source.h"

#include <algorithm>
#include "broker/sources/batch_scan.h"

namespace baton::broker {
namespace {

// Of the first record from one offset to before another, if it is near.
Result<std::optional<TimestampMs>> first_timestamp(const Partition& partition, Offset from, Offset limit) {
  constexpr int kMostBatches = 16;  // Compaction can leave some without records.
  std::optional<TimestampMs> found;
  const auto look = [&found, from](BatchView /*batch*/, RecordReader& records) {
    const RecordView* record = records.next();
    while (record != nullptr && record->offset < from) record = records.next();
    if (record != nullptr) found = record->timestamp;
    return Status{};
  };
  Offset next = from;
  for (int i = 0; i < kMostBatches && next < limit && !found; ++i) {
    BATON_ASSIGN(const Scanned scanned, scan(partition, {.from = next, .limit = limit}, look));
    next = scanned.next;
  }
  return found;
}

// The first part of a backlog, which is counted exactly.
struct Head {
  Offset first_record = 0;
  Offset end = 0;
  std::int64_t records = 0;
};

Result<Head> measure_head(const Partition& partition, Offset from, Offset limit) {
  constexpr std::size_t kHeadBytes = std::size_t{256} << 10;
  BATON_ASSIGN(storage::ReadResult read, partition.read({.offset = from,
                                                         .limit = limit,
                                                         .max_bytes = kHeadBytes,
                                                         .aborted = storage::AbortedBatches::kDrop}));
  Head head{read.next_offset, read.next_offset};
  BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());
  BatchSplitter batches(bytes);
  while (const std::optional<BatchView> batch = batches.next()) {
    if (batch->is_control()) continue;
    head.first_record = std::clamp<Offset>(batch->base_offset(), from, head.first_record);
    head.records += std::min<std::int64_t>(batch->record_count(), batch->next_offset() - from);
  }
  return head;
}

}  // namespace

Result<SourceRead> StoredSource::read(const SourceRequest& request, ScanBudget& /*budget*/) const {
  BATON_ASSIGN(storage::ReadResult read, partition_->read(request.read));
  // A read that may block ends in memory, so that the door's thread does not meet the disk after all. A batch
  // beyond the limit does not, since the limit may be all the memory that there is.
  if (request.read.may_block && read.slice.size > 0 && read.slice.size <= request.read.max_bytes) {
    BATON_TRY(read.slice.copy_to(read.buffer));
    read.slice = {};
  }
  const bool is_full = read.next_offset < request.read.limit;
  return SourceRead{.read = std::move(read), .is_full = is_full};
}

Result<FoundOffset> StoredSource::find_offset(const OffsetQuery& query, ScanBudget& /*budget*/) const {
  using Target = OffsetQuery::Target;
  const LeaderEpoch epoch = query.partition.leader_epoch;
  if (query.target == Target::kEarliest) return partition_->as_leader(epoch, &LeaderRole::earliest_offset);
  BATON_ASSIGN(const FoundOffset latest,
               partition_->as_leader(epoch, &LeaderRole::latest_offset, query.isolation));
  if (query.target == Target::kLatest) return latest;
  const storage::PartitionLog& log = partition_->log();
  const storage::AbortedBatches aborted = aborted_batches_for(query.isolation);
  BATON_ASSIGN(const auto found, query.target == Target::kTime
                                     ? log.offset_for_time(query.time, latest.offset, aborted)
                                     : log.offset_of_max_timestamp(latest.offset, aborted));
  return found.value_or(FoundOffset{});
}

Result<RecordCount> StoredSource::count(Offset from, const Bounds& bounds, ScanBudget& /*budget*/) const {
  const std::optional<Offset> end_of_records = partition_->log().end_of_records();
  const Offset end = std::clamp(end_of_records.value_or(storage::kNoLimit), from, bounds.high_watermark);
  // The count stands even if the first records cannot be read.
  const Head head =
      end_of_records ? measure_head(*partition_, from, end).value_or(Head{from, from}) : Head{from, from};
  return RecordCount{
      .records = head.records + (end - std::min(head.end, end)),
      .first_timestamp = first_timestamp(*partition_, head.first_record, end).value_or(std::nullopt),
      .high_watermark = bounds.high_watermark};
}

}  // namespace baton::broker
