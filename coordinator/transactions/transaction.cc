#include "coordinator/transactions/transaction.h"

#include <algorithm>

#include "base/text.h"

namespace baton::coordinator {
namespace {

constexpr std::int16_t kLastEpoch = EndTransactionRequest::kLastProducerEpoch;

// Nothing unless a transaction has been decided.
std::optional<bool> was_committed(TransactionState state) {
  using enum TransactionState;
  if (state == kEmpty || state == kOngoing) return std::nullopt;
  return state == kPrepareCommit || state == kCompleteCommit;
}

}  // namespace

Marker Transaction::marker() const {
  return {stored_.producer.id, stored_.producer.epoch, was_committed(stored_.state).value(), stored_.number};
}

TransactionDescription Transaction::describe() const {
  return {
      id_, stored_.state, stored_.producer, stored_.timeout, stored_.start_time, stored_.partitions.size()};
}

Result<ProducerIdentity> Transaction::init(const InitProducerRequest& request, Step& step) {
  if (is_finishing()) return still_finishing();
  if (is_previous(request.known)) return catch_up(request.spare_id, step);
  const bool is_newcomer = request.known.id == kNoProducer;
  if (!is_newcomer && !check_current(request.known))
    return fail(ErrorCode::kProducerFenced, "another producer has taken transactional id {}", quote(id_));

  const bool was_open = is_open();
  raise_epoch(was_open ? kNoProducer : request.spare_id);
  if (is_newcomer) stored_.previous = {};
  stored_.timeout = request.timeout;
  if (was_open) {
    decide(/*is_commit=*/false, step);
    return still_finishing();
  }
  complete();
  stored_.state = TransactionState::kEmpty;
  stored_.start_time = kNoTimestamp;
  save(step);
  return identity();
}

Result<TransactionNumber> Transaction::add(const AddPartitionsRequest& request, std::size_t max_partitions,
                                           Step& step) {
  BATON_TRY(check_current(request.producer));
  std::set<TopicPartition> added;
  for (const TransactionPartition& each : request.partitions) {
    if (!is_open() || !stored_.partitions.contains(each.where)) added.insert(each.where);
    // The new topic would get only the transaction's later records.
    const auto known = stored_.topic_ids.find(each.where.topic);
    if (is_open() && known != stored_.topic_ids.end() && known->second != each.topic_id) {
      return fail(ErrorCode::kInvalidTxnState,
                  "topic {} was deleted and created again during the transaction", quote(each.where.topic));
    }
  }
  if (added.empty()) return stored_.number;
  if (request.verify_only) {
    return fail(ErrorCode::kInvalidTxnState, "{} is not in an open transaction of {}",
                to_string(*added.begin()), quote(id_));
  }
  if (is_finishing()) return still_finishing();
  if (stored_.partitions.size() + added.size() > max_partitions) {
    return fail(ErrorCode::kPolicyViolation,
                "a transaction may have {} partitions (max.partitions.per.transaction)", max_partitions);
  }

  if (!is_open()) {
    stored_.state = TransactionState::kOngoing;
    stored_.number = advance_sequence(stored_.number, 1);
    stored_.start_time = step.wall_time;
    stored_.previous = {};
    opened_at_ = step.now;
    opening_connection_ = request.connection;
  }
  stored_.partitions.merge(added);
  for (const auto& [where, topic_id] : request.partitions) stored_.topic_ids[where.topic] = topic_id;
  save(step);
  return stored_.number;
}

Result<ProducerIdentity> Transaction::end(const EndTransactionRequest& request, Step& step) {
  if (is_previous(request.producer)) return repeat_end(request, step);
  BATON_TRY(check_current(request.producer));
  if (!request.raises_epoch) {
    if (!is_open()) {
      if (was_committed(stored_.state) == request.is_commit) return identity();
      return refuse_end(request.is_commit);
    }
    BATON_TRY(check_connection(request.connection));
  } else if (!is_open()) {
    // The producer cannot know whether a write opened a transaction, and the new epoch stops one that is
    // late.
    if (request.is_commit)
      return fail(ErrorCode::kInvalidTxnState, "{} has no transaction to commit", quote(id_));
    if (is_finishing()) return still_finishing();
    stored_.start_time = step.wall_time;
  }
  if (request.raises_epoch) raise_epoch(request.spare_id);
  decide(request.is_commit, step);
  return identity();
}

// The epoch has risen since the producer last heard: by this very request, or by a timeout.
Result<ProducerIdentity> Transaction::repeat_end(const EndTransactionRequest& request, Step& step) {
  const std::optional<bool> outcome = was_committed(stored_.state);
  // Flink recovers by repeating a commit under the first version, whichever version made it.
  const bool is_repeated_commit = request.is_commit && outcome == true;
  if (!outcome || (!request.raises_epoch && !is_repeated_commit)) BATON_TRY(check_current(request.producer));
  if (outcome != request.is_commit) return refuse_end(request.is_commit);
  if (identity().epoch > kLastEpoch && is_finishing()) return still_finishing();
  return catch_up(request.spare_id, step);
}

void Transaction::interrupt(Step& step) {
  raise_epoch(kNoProducer);
  decide(/*is_commit=*/false, step);
}

void Transaction::complete() {
  stored_.producer = identity();
  stored_.next_producer_id = kNoProducer;
  stored_.partitions.clear();
  stored_.topic_ids.clear();
  if (is_finishing())
    stored_.state = marker().is_commit ? TransactionState::kCompleteCommit : TransactionState::kCompleteAbort;
  is_saved_ = false;
}

void Transaction::save(Step& step) {
  stored_.update_time = step.wall_time;
  step.append(transactions_topic::Record{id_, stored_});
  is_saved_ = true;
}

ProducerIdentity Transaction::identity() const {
  return stored_.next_producer_id == kNoProducer ? stored_.producer
                                                 : ProducerIdentity{stored_.next_producer_id, 0};
}

Status Transaction::check_current(const ProducerIdentity& producer) const {
  if (producer == identity() && producer.epoch <= kLastEpoch) return {};
  if (producer.id == identity().id || producer.id == stored_.producer.id || is_previous(producer)) {
    return fail(ErrorCode::kProducerFenced, "epoch {} of transactional id {} is over: {}", producer.epoch,
                quote(id_),
                is_previous(producer) ? "its transaction has ended, perhaps by a timeout"
                                      : "another producer has taken the id");
  }
  return fail(ErrorCode::kInvalidProducerIdMapping, "producer {} does not have transactional id {}",
              producer.id, quote(id_));
}

bool Transaction::is_previous(const ProducerIdentity& producer) const {
  return producer.id != kNoProducer && producer == stored_.previous;
}

ProducerIdentity Transaction::catch_up(ProducerId spare_id, Step& step) {
  if (identity().epoch > kLastEpoch && spare_id != kNoProducer) {
    stored_.producer = {spare_id, 0};
    save(step);
  }
  return identity();
}

Status Transaction::check_connection(Instant connection) const {
  if (connection == opening_connection_ || connection >= opened_at_) return {};
  return fail(ErrorCode::kNetworkException,
              "it is older than the transaction of {} that it would end, so the request may be meant for an "
              "earlier one",
              quote(id_));
}

// Without a spare id, the last epoch is followed by one that no producer can use.
void Transaction::raise_epoch(ProducerId spare_id) {
  stored_.previous = stored_.producer;
  if (stored_.producer.epoch >= kLastEpoch) stored_.next_producer_id = spare_id;
  if (stored_.producer.epoch <= kLastEpoch) ++stored_.producer.epoch;
}

void Transaction::decide(bool is_commit, Step& step) {
  stored_.state = is_commit ? TransactionState::kPrepareCommit : TransactionState::kPrepareAbort;
  if (stored_.partitions.empty()) complete();
  save(step);
}

std::unexpected<Failure> Transaction::still_finishing() const {
  return fail(ErrorCode::kConcurrentTransactions, "the last transaction of {} is still finishing",
              quote(id_));
}

std::unexpected<Failure> Transaction::refuse_end(bool is_commit) const {
  if (!was_committed(stored_.state))
    return fail(ErrorCode::kInvalidTxnState, "{} has no transaction to end", quote(id_));
  return fail(ErrorCode::kInvalidTxnState, "the transaction of {} has been {}", quote(id_),
              is_commit ? "aborted: by its producer, its timeout or an administrator" : "committed");
}

}  // namespace baton::coordinator
