#include "storage/transactions/transaction_index.h"

#include <algorithm>
#include <utility>

#include "proto/batch_skipping.h"

namespace baton::storage {
namespace {

// Only a scan of a whole log, which knows no high watermark, leaves so many markers uncommitted.
constexpr std::size_t kMaxEndings = 100'000;

}  // namespace

Result<std::optional<Appended>> TransactionIndex::check(const BatchHeaderView& batch,
                                                        const std::optional<Marker>& marker,
                                                        const AppendRules& rules) const {
  if (!marker) {
    if (is_used_ || batch.is_transactional()) BATON_TRY(check_records(batch, rules.verified));
  } else if (rules.is_forced) {
    BATON_TRY(check_forced(*marker));
  } else if (const LastMarker last = last_marker_of(marker->producer_id);
             !is_later_transaction(marker->number, last.number)) {
    return Appended{.base_offset = last.offset, .end_offset = last.offset + 1, .duplicate = true};
  }
  return std::nullopt;
}

Status TransactionIndex::check_records(const BatchHeaderView& batch, TransactionNumber verified) const {
  const ProducerId producer = batch.producer_id();
  const LastMarker last = last_marker_of(producer);
  if (batch.has_producer() && batch.producer_epoch() < last.producer_epoch) {
    return fail(ErrorCode::kInvalidProducerEpoch, "producer {} sent epoch {}, but has gone on to epoch {}",
                producer, batch.producer_epoch(), last.producer_epoch);
  }
  if (const OpenTransaction* open = find_open(producer)) {
    if (batch.is_transactional() && batch.producer_epoch() == open->producer_epoch) return {};
    return fail(ErrorCode::kInvalidTxnState,
                "the batch is not part of the transaction that producer {} has open", producer);
  }
  // The marker may have come since the coordinator answered.
  const bool may_begin = verified != kNoTransaction && is_later_transaction(verified, last.number);
  if (!batch.is_transactional() || may_begin) return {};
  return fail(ErrorCode::kInvalidTxnState, "the transaction of producer {} has ended", producer);
}

Status TransactionIndex::check_forced(const Marker& marker) const {
  const OpenTransaction* open = find_open(marker.producer_id);
  if (open == nullptr)
    return fail(ErrorCode::kInvalidTxnState, "producer {} has no open transaction here", marker.producer_id);
  if (marker.producer_epoch != open->producer_epoch) {
    return fail(ErrorCode::kInvalidProducerEpoch, "the transaction of producer {} has epoch {}, not {}",
                marker.producer_id, open->producer_epoch, marker.producer_epoch);
  }
  if (marker.number == last_marker_of(marker.producer_id).number) return {};
  return fail(ErrorCode::kTransactionCoordinatorFenced, "producer {} has begun another transaction since",
              marker.producer_id);
}

void TransactionIndex::record(const BatchHeaderView& batch, const std::optional<Marker>& marker,
                              TimestampMs now) {
  if (marker) return record_marker(*marker, batch.base_offset(), now);
  if (batch.is_control()) return;
  if (!batch.is_transactional()) {
    settled_end_ = batch.next_offset();
    return;
  }
  // A recovery point keeps nothing of an index that is not used.
  if (!std::exchange(is_used_, true)) settled_end_ = batch.base_offset();
  const Offset first = open_.try_emplace(batch.producer_id(), batch.base_offset()).first->second;
  const OpenTransaction begun{batch.producer_id(), batch.producer_epoch(), first, first, now};
  unstable_.try_emplace(first, begun).first->second.end_offset = batch.next_offset();
}

void TransactionIndex::record_marker(const Marker& marker, Offset offset, TimestampMs now) {
  if (!std::exchange(is_used_, true)) settled_end_ = offset;
  Ending& ending = endings_[offset];
  ending.producer_id = marker.producer_id;
  ending.replaced =
      std::exchange(last_markers_[marker.producer_id], {offset, marker.producer_epoch, marker.number, now});
  if (const auto open = open_.extract(marker.producer_id)) {
    ending.first_offset = open.mapped();
    if (marker.is_commit) {
      settled_end_ = std::max(settled_end_, unstable_.at(ending.first_offset).end_offset);
    } else {
      aborted.add({marker.producer_id, ending.first_offset, offset});
    }
  }
  if (endings_.size() > kMaxEndings) commit_up_to(endings_.begin()->first + 1);
}

void TransactionIndex::commit_up_to(Offset offset) {
  for (; !endings_.empty() && endings_.begin()->first < offset; endings_.erase(endings_.begin())) {
    committed_marker_ = endings_.begin()->first;
    unstable_.erase(endings_.begin()->second.first_offset);
  }
}

void TransactionIndex::forget_from(Offset offset) {
  if (offset <= committed_marker_) {
    *this = {};
    mark_used();
    return doubt_from(0);
  }
  // A doubt from 0 is about all that the index says, and no cut ends it.
  if (offset <= doubtful_from_ && doubtful_from_ > 0) doubtful_from_ = kNoLimit;
  while (!endings_.empty() && endings_.rbegin()->first >= offset) {
    const Ending ending = endings_.extract(std::prev(endings_.end())).mapped();
    last_markers_[ending.producer_id] = ending.replaced;
    if (ending.replaced.offset == kNoOffset) last_markers_.erase(ending.producer_id);
    if (ending.first_offset != kNoOffset) open_[ending.producer_id] = ending.first_offset;
  }
  unstable_.erase(unstable_.lower_bound(offset), unstable_.end());
  std::erase_if(open_, [offset](const auto& open) { return open.second >= offset; });
  for (auto& [first, each] : unstable_) each.end_offset = std::min(each.end_offset, offset);
  settled_end_ = std::min(settled_end_, offset);
  aborted.forget_from(offset);
}

void TransactionIndex::note_unseen(Offset offset) {
  unseen_from_ = std::min(unseen_from_, offset);
  if (!unstable_.empty()) doubt_from(offset);
}

void TransactionIndex::note_repaired(const BatchHeaderView& batch) {
  if (!batch.is_transactional() || is_skip_marker(batch) || batch.base_offset() < unseen_from_) return;
  mark_used();
  doubt_from(batch.base_offset());
}

Offset TransactionIndex::first_unstable_from(Offset offset) const {
  const auto first = unstable_.lower_bound(offset);
  return first == unstable_.end() ? kNoLimit : first->first;
}

bool TransactionIndex::forget_markers_before(TimestampMs time) {
  const auto is_old = [&](const auto& entry) {
    return entry.second.time < time && !open_.contains(entry.first);
  };
  return std::erase_if(last_markers_, is_old) > 0;
}

Offset TransactionIndex::first_unstable_offset() const {
  if (!is_used_) return kNoLimit;
  return unstable_.empty() ? doubtful_from_ : std::min(doubtful_from_, unstable_.begin()->first);
}

std::optional<OpenTransaction> TransactionIndex::oldest_open() const {
  for (const auto& [first, each] : unstable_) {
    if (find_open(each.producer_id) == &each) return each;
  }
  return std::nullopt;
}

std::optional<Offset> TransactionIndex::end_of_records() const {
  if (!is_used_) return std::nullopt;
  if (is_in_doubt()) return kNoLimit;
  Offset end = settled_end_;
  for (const auto& [producer, first] : open_) end = std::max(end, unstable_.at(first).end_offset);
  return end;
}

const OpenTransaction* TransactionIndex::find_open(ProducerId producer) const {
  const auto found = open_.find(producer);
  return found == open_.end() ? nullptr : &unstable_.at(found->second);
}

void TransactionIndex::describe(std::map<ProducerId, ProducerState>& producers) const {
  for (const auto& [id, marker] : last_markers_) {
    ProducerState& producer = producers.try_emplace(id, id).first->second;
    if (marker.producer_epoch > producer.epoch) producer.last_sequence = -1;
    producer.epoch = std::max(producer.epoch, marker.producer_epoch);
    producer.last_write_time = std::max(producer.last_write_time, marker.time);
    producer.last_transaction = marker.number;
  }
  for (const auto& [id, first] : open_) {
    ProducerState& producer = producers.try_emplace(id, id).first->second;
    producer.epoch = unstable_.at(first).producer_epoch;
    producer.open_since = first;
  }
}

TransactionIndex::LastMarker TransactionIndex::last_marker_of(ProducerId producer) const {
  const auto found = last_markers_.find(producer);
  return found == last_markers_.end() ? LastMarker{} : found->second;
}

}  // namespace baton::storage
