#include "broker/sources/stored_source.h"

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
  BATON_ASSIGN(const auto found, query.target == Target::kTime
                                     ? log.offset_for_time(query.time, latest.offset)
                                     : log.offset_of_max_timestamp(latest.offset));
  return found.value_or(FoundOffset{});
}

Result<RecordCount> StoredSource::count(Offset from, Offset end, ScanBudget& /*budget*/) const {
  // The count stands even if the first record cannot be read.
  return RecordCount{.records = end - from,
                     .first_timestamp = first_timestamp(*partition_, from, end).value_or(std::nullopt),
                     .high_watermark = end};
}

}  // namespace baton::broker
