#include "coordinator/runtime/materializer.h"

#include <map>

#include "base/server/log.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"

namespace baton::coordinator {
namespace {

constexpr std::size_t kReadBytes = std::size_t{1} << 20U;

Checkpoint checkpoint_of(const BatchView& batch) { return {batch.base_offset(), batch.checksum()}; }

// Compaction never passes the stored checkpoint. So if this is the log that the store was made from, the
// checkpoint's batch is still there, and no offset is missing after it. Otherwise a tombstone may be gone.
bool continues(const Checkpoint& from, Offset next, const BatchView& batch) {
  if (next == from.base_offset) return checkpoint_of(batch) == from;
  return batch.base_offset() == next && batch.record_count() == batch.last_offset_delta() + 1;
}

Status collect(const BatchView& batch, StateStore::Changes& changes) {
  BATON_TRY(batch.verify_checksum());
  if (batch.is_control()) return {};
  BATON_ASSIGN(auto records, RecordReader::open(batch));
  while (const RecordView* record = records.next()) {
    changes[std::string(record->key.value_or(""))] = record->value;
  }
  return records.status();
}

}  // namespace

Result<Materializer::Records> Materializer::load(PartitionIndex partition) {
  BATON_ASSIGN(const LogBounds bounds, log_.bounds(partition));
  if (!bounds.leads)
    return fail(ErrorCode::kCoordinatorLoadInProgress, "this node does not lead the log yet");
  if (bounds.high_watermark < bounds.end) {
    return fail(ErrorCode::kCoordinatorLoadInProgress, "the end of the log is not committed yet");
  }
  Records records;
  const Status loaded = with_repair([&]() -> Status {
    records.clear();
    BATON_TRY(catch_up(partition, bounds));
    return store_->for_each(partition, [&](std::string_view key, std::string_view value) {
      records.push_back({std::string(key), std::string(value)});
    });
  });
  BATON_TRY(loaded);
  return records;
}

Status Materializer::save(const std::set<PartitionIndex>& partitions) {
  Status outcome;
  std::map<PartitionIndex, Offset> limits;
  for (const PartitionIndex partition : partitions) {
    const Status stored = with_repair([&]() -> Status {
      BATON_ASSIGN(const LogBounds bounds, log_.bounds(partition));
      BATON_ASSIGN(const std::optional<Checkpoint> checkpoint, catch_up(partition, bounds));
      if (checkpoint) limits[partition] = checkpoint->base_offset;
      return {};
    });
    if (!stored) outcome = stored;
  }
  if (limits.empty()) return outcome;
  BATON_TRY(with_repair([&] { return store_->sync(); }));
  for (const auto& [partition, limit] : limits) log_.set_compaction_limit(partition, limit);
  return outcome;
}

Status Materializer::with_repair(const std::function<Status()>& action) {
  BATON_TRY(store_->open());
  Status outcome =
      store_->broken() ? fail(ErrorCode::kKafkaStorageError, "the state store failed") : action();
  for (const auto medium : {StateStore::Medium::kDisk, StateStore::Medium::kMemory}) {
    if (!store_->broken()) break;
    log::warn("{}; rebuilding it from the log", outcome.error().message);
    outcome = store_->reset(medium);
    if (outcome) outcome = action();
  }
  return outcome;
}

Result<std::optional<Checkpoint>> Materializer::catch_up(PartitionIndex partition, const LogBounds& bounds) {
  BATON_ASSIGN(const std::optional<Checkpoint> stored, store_->checkpoint(partition));
  if (stored) {
    // After a restart the high watermark can trail the checkpoint. Once it has passed, the two are compared.
    if (bounds.high_watermark <= stored->base_offset && stored->base_offset < bounds.end) return std::nullopt;
    BATON_ASSIGN(const Progress resumed, replay(partition, stored, bounds));
    if (!resumed.diverged) return resumed.checkpoint;
    log::warn("the state store does not match {}/{}; rebuilding it from the log", topic_, partition);
    BATON_TRY(store_->clear(partition));
  }
  log_.set_compaction_limit(partition, 0);
  BATON_ASSIGN(const Progress rebuilt, replay(partition, std::nullopt, bounds));
  return rebuilt.checkpoint;
}

Result<Materializer::Progress> Materializer::replay(PartitionIndex partition, std::optional<Checkpoint> from,
                                                    const LogBounds& bounds) {
  Offset next = from ? from->base_offset : bounds.start;
  if (from && (next < bounds.start || next >= bounds.high_watermark)) return Progress{.diverged = true};

  std::optional<Checkpoint> stored = from;
  while (next < bounds.high_watermark) {
    BATON_ASSIGN(const std::string bytes, log_.read(partition, next, kReadBytes));
    if (bytes.empty()) return Progress{stored, from.has_value()};

    StateStore::Changes changes;
    std::optional<Checkpoint> last;
    BatchSplitter batches(bytes);
    while (const std::optional<BatchView> batch = batches.next()) {
      if (from && !continues(*from, next, *batch)) return Progress{.diverged = true};
      last = checkpoint_of(*batch);
      if (last != from) BATON_TRY(collect(*batch, changes));
      next = batch->next_offset();
    }
    BATON_TRY(batches.status());
    if (!last) return fail(ErrorCode::kCorruptMessage, "the batch at offset {} is cut short", next);
    if (last != stored) BATON_TRY(store_->write(partition, changes, *last));
    stored = last;
  }
  return Progress{stored};
}

}  // namespace baton::coordinator
