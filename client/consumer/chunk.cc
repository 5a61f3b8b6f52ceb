#include "client/consumer/chunk.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace baton::client {

void RecordsBuilder::begin_batch(std::shared_ptr<const RecordOrigin> origin, std::size_t count) {
  if (result_.records_.empty()) result_.records_.reserve(count);
  result_.origins_.push_back(std::move(origin));
}

void RecordsBuilder::truncate(std::size_t count) {
  result_.records_.erase(result_.records_.begin() + static_cast<std::ptrdiff_t>(count),
                         result_.records_.end());
}

Records RecordsBuilder::finish(std::shared_ptr<PollProgress> progress) && {
  result_.progress_ = std::move(progress);
  const auto partition_of = [](const auto& origin) -> const TopicPartition& { return *origin->where; };
  if (!std::ranges::is_sorted(result_.origins_, {}, partition_of)) {
    // Sorting whole batches compares far fewer names than sorting records would.
    std::vector<std::span<Record>> batches;
    for (auto first = result_.records_.begin(); first != result_.records_.end();) {
      const auto last = std::find_if(first, result_.records_.end(), [&](const Record& record) {
        return record.fields_.origin != first->fields_.origin;
      });
      batches.emplace_back(std::exchange(first, last), last);
    }
    std::ranges::stable_sort(batches, {}, [](std::span<Record> batch) -> const TopicPartition& {
      return batch[0].topic_partition();
    });
    std::vector<Record> sorted;
    sorted.reserve(size());
    for (const std::span<Record> batch : batches) std::ranges::move(batch, std::back_inserter(sorted));
    result_.records_ = std::move(sorted);
  }
  return std::move(result_);
}

// Records keep this alive, and with it both the fetched and the inflated bytes.
struct Chunk::OpenBatch : RecordOrigin {
  OpenBatch(std::shared_ptr<const Bytes> fetched, BatchView view, RecordReader reader)
      : bytes(std::move(fetched)), batch(view), records(std::move(reader)) {
    where = &bytes->where;
    leader_epoch = batch.leader_epoch();
    timestamp_type = batch.timestamp_type();
  }

  std::shared_ptr<const Bytes> bytes;
  BatchView batch;
  RecordReader records;
};

Chunk::Chunk(TopicPartition where, std::string batches, Offset end, bool check_crcs)
    : bytes_(std::make_shared<const Bytes>(Bytes{std::move(where), std::move(batches)})),
      end_(end),
      check_crcs_(check_crcs),
      batches_(bytes_->batches) {}

std::shared_ptr<Chunk> Chunk::unread_copy() const {
  auto copy = std::make_shared<Chunk>(*this);
  copy->batches_ = BatchSplitter(bytes_->batches);
  copy->open_.reset();
  copy->exhausted_ = false;
  return copy;
}

Status Chunk::read(RecordsBuilder& output, std::size_t limit, Position& position, EpochStarts& entered) {
  while (output.size() < limit) {
    if (!open_) {
      const std::optional<BatchView> batch = batches_.next();
      if (!batch) return finish(position);
      if (batch->next_offset() <= position.offset) continue;
      BATON_TRY(open(*batch));
      if (batch->leader_epoch() != position.epoch) {
        entered.emplace(batch->leader_epoch(), std::max(batch->base_offset(), position.offset));
      }
    }
    BATON_TRY(read_open_batch(output, limit, position));
  }
  return {};
}

Status Chunk::open(BatchView batch) {
  if (check_crcs_) BATON_TRY(batch.verify_checksum());
  BATON_ASSIGN(RecordReader records, RecordReader::open(batch));
  open_ = std::make_shared<OpenBatch>(bytes_, batch, std::move(records));
  return {};
}

Status Chunk::read_open_batch(RecordsBuilder& output, std::size_t limit, Position& position) {
  const BatchView batch = open_->batch;
  if (!batch.is_control()) {
    // The count is only a claim so far; no record is smaller than a byte.
    const std::size_t count = std::min<std::size_t>(batch.record_count(), open_->records.encoded().size());
    output.begin_batch(open_, std::min(count, limit - output.size()));
    const LeaderEpoch epoch = batch.leader_epoch();
    while (const RecordView* record = open_->records.next()) {
      if (record->offset < position.offset) continue;
      output.add(*record);
      position = {record->offset + 1, epoch};
      if (output.size() == limit) return {};
    }
    BATON_TRY(open_->records.status());
  }
  if (batch.next_offset() > position.offset) position = {batch.next_offset(), batch.leader_epoch()};
  open_.reset();
  return {};
}

Status Chunk::finish(Position& position) {
  BATON_TRY(batches_.status());
  if (!batches_.rest().empty()) return fail(ErrorCode::kCorruptMessage, "a batch is cut short");
  // Nothing tells which leader wrote what compaction removed.
  if (end_ > position.offset) position = {end_, kNoEpoch};
  exhausted_ = true;
  return {};
}

}  // namespace baton::client
