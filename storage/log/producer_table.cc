#include "storage/log/producer_table.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace baton::storage {
namespace {

Result<std::optional<Appended>> expect_sequence(const BatchHeaderView& batch, std::int32_t expected) {
  if (batch.base_sequence() == expected) return std::nullopt;
  return fail(ErrorCode::kOutOfOrderSequenceNumber, "producer {} sent sequence {}, but {} comes next",
              batch.producer_id(), batch.base_sequence(), expected);
}

bool is_idempotent(const BatchHeaderView& batch) {
  return batch.has_producer() && batch.base_sequence() >= 0;
}

bool is_key(ProducerId id) { return id >= kLeastKeyedProducer; }

}  // namespace

Result<std::optional<Appended>> ProducerTable::check(const BatchHeaderView& batch,
                                                     FirstSequence first_sequence) const {
  if (!is_idempotent(batch)) return std::nullopt;
  // For a batch whose predecessors the log may have forgotten. In a transaction the one before it may instead
  // have been refused a moment ago, for want of an answer from the coordinator.
  const auto skip_from = [&](std::int32_t expected, bool may_guess) -> Result<std::optional<Appended>> {
    if (batch.base_sequence() == expected || first_sequence == FirstSequence::kAny ||
        (may_guess && !batch.is_transactional()))
      return std::nullopt;
    return fail(ErrorCode::kUnknownProducerId, "producer {} sent sequence {}, but {} comes next",
                batch.producer_id(), batch.base_sequence(), expected);
  };
  const auto found = producers_.find(batch.producer_id());
  if (found == producers_.end())
    return is_key(batch.producer_id()) ? std::nullopt : skip_from(0, accepts_any_first_sequence_);

  const Producer& producer = found->second;
  if (batch.producer_epoch() < producer.epoch) {
    return fail(ErrorCode::kInvalidProducerEpoch, "producer {} sent epoch {}, but has written with epoch {}",
                batch.producer_id(), batch.producer_epoch(), producer.epoch);
  }
  const StoredBatch& last = producer.batches.back();
  const bool may_skip = last.base_offset < last_gap_end_;
  if (batch.producer_epoch() > producer.epoch)
    return may_skip ? skip_from(0, /*may_guess=*/true) : expect_sequence(batch, 0);

  for (const StoredBatch& stored : producer.batches) {
    if (stored.base_sequence == batch.base_sequence() &&
        stored.last_offset_delta == batch.last_offset_delta()) {
      return Appended{.base_offset = stored.base_offset,
                      .end_offset = stored.end_offset(),
                      .max_timestamp = stored.max_timestamp,
                      .duplicate = true};
    }
  }
  if (is_key(batch.producer_id()))
    return fail(ErrorCode::kDuplicateSequenceNumber, "the idempotency key has been used for other records");
  const std::int32_t next = advance_sequence(advance_sequence(last.base_sequence, last.last_offset_delta), 1);
  if (may_skip && is_at_or_after(batch.base_sequence(), next)) return skip_from(next, /*may_guess=*/true);
  return expect_sequence(batch, next);
}

void ProducerTable::record(const BatchHeaderView& batch, TimestampMs now) {
  if (!is_idempotent(batch)) return;
  Producer& producer = producers_[batch.producer_id()];
  if (key_count_ && producer.batches.empty() && is_key(batch.producer_id())) ++*key_count_;
  if (producer.epoch != batch.producer_epoch()) producer.batches.clear();
  if (producer.batches.size() == kRememberedBatches) producer.batches.erase(producer.batches.begin());
  producer.epoch = batch.producer_epoch();
  producer.last_write_time = now;
  producer.batches.push_back({.base_sequence = batch.base_sequence(),
                              .last_offset_delta = batch.last_offset_delta(),
                              .base_offset = batch.base_offset(),
                              .max_timestamp = batch.max_timestamp()});
}

std::set<ProducerId> ProducerTable::forget_from(Offset offset) {
  std::set<ProducerId> with_older_batches;
  for (auto& [id, producer] : producers_) {
    const bool remembers_all =
        is_key(id) || (producer.epoch == 0 && producer.batches.front().base_sequence == 0);
    std::erase_if(producer.batches,
                  [offset](const StoredBatch& batch) { return batch.end_offset() > offset; });
    if (producer.batches.empty() && !remembers_all) with_older_batches.insert(id);
  }
  std::erase_if(producers_, [](const auto& entry) { return entry.second.batches.empty(); });
  key_count_.reset();
  last_gap_end_ = std::min(last_gap_end_, offset);
  return with_older_batches;
}

void ProducerTable::note_gap_before(Offset offset) {
  last_gap_end_ = std::max(last_gap_end_, offset);
  accept_any_first_sequence();
}

bool ProducerTable::forget_quiet_since(TimestampMs time, const TransactionIndex& transactions) {
  const auto is_quiet = [&](const auto& entry) {
    return !is_key(entry.first) && entry.second.last_write_time <= time &&
           transactions.find_open(entry.first) == nullptr;
  };
  if (std::erase_if(producers_, is_quiet) == 0) return false;
  accept_any_first_sequence();
  return true;
}

void ProducerTable::forget_old_keys(TimestampMs now) {
  key_count_.reset();
  std::erase_if(producers_, [now](const auto& entry) {
    return is_key(entry.first) && entry.second.last_write_time < now - kKeyLifetime.count();
  });
}

void ProducerTable::shrink_to(std::size_t limit, const TransactionIndex& transactions) {
  if (key_count() > kRememberedKeys + (kRememberedKeys / 10)) {
    keep_latest(kRememberedKeys, first_key(), producers_.end(), transactions);
    key_count_.reset();
  }
  if (producers_.size() - key_count() <= limit + transactions.open_count()) return;
  keep_latest(limit - (limit / 10), producers_.begin(), first_key(), transactions);
  accept_any_first_sequence();
}

std::size_t ProducerTable::key_count() {
  if (!key_count_) key_count_ = std::distance(first_key(), producers_.cend());
  return *key_count_;
}

void ProducerTable::keep_latest(std::size_t count, Producers::const_iterator from,
                                Producers::const_iterator to, const TransactionIndex& transactions) {
  std::vector<std::pair<Offset, ProducerId>> by_last_write;
  for (const auto& [id, producer] : std::ranges::subrange(from, to)) {
    if (transactions.find_open(id) == nullptr)
      by_last_write.emplace_back(producer.batches.back().base_offset, id);
  }
  std::ranges::sort(by_last_write);
  by_last_write.resize(by_last_write.size() - std::min(count, by_last_write.size()));
  for (const auto& [offset, id] : by_last_write) producers_.erase(id);
}

std::map<ProducerId, ProducerState> ProducerTable::describe() const {
  std::map<ProducerId, ProducerState> described;
  for (const auto& [id, producer] : std::ranges::subrange(producers_.begin(), first_key())) {
    const StoredBatch& last = producer.batches.back();
    described[id] = {id, producer.epoch, advance_sequence(last.base_sequence, last.last_offset_delta),
                     producer.last_write_time};
  }
  return described;
}

}  // namespace baton::storage
