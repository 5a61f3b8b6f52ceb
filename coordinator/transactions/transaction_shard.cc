#include "coordinator/transactions/transaction_shard.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace baton::coordinator {
namespace {

// Less than a call between nodes may take.
constexpr Millis kLongestWait{1000};
constexpr std::size_t kMaxWaiters = 256;
constexpr Millis kFirstMarkerRetry{10};
constexpr Millis kLongestMarkerRetry{250};
// Markers are sent again after this long without an answer.
constexpr Millis kMarkerTimeout{3000};
constexpr Millis kCompletionSaveDelay{200};

}  // namespace

Status TransactionShard::restore(std::string_view key, std::string_view value) {
  BATON_ASSIGN(transactions_topic::Record record, transactions_topic::decode(key, value));
  entries_.emplace(record.transactional_id, Entry{{record.transactional_id, std::move(*record.value)}});
  return {};
}

// An open transaction gets its whole timeout, until sweep() has a time that can be trusted.
void TransactionShard::resume(Step& step) {
  claim_.resize(entries_.size());
  for (auto& [id, entry] : entries_) {
    entry.transaction.resume(step);
    follow_up(entry, step);
  }
}

void TransactionShard::expire(Step& step) {
  while (const std::optional<std::string> id = deadlines_.take_due(step.now)) {
    Entry& entry = entries_.at(*id);
    const Status too_long = fail(ErrorCode::kConcurrentTransactions,
                                 "the last transaction of {} still awaits its markers", quote(*id));
    for (; !entry.waiters.empty() && entry.waiters.front().deadline <= step.now; entry.waiters.pop_front())
      entry.waiters.front().wake(too_long, step);
    if (entry.due <= step.now) act_on_due(entry, step);
    follow_up(entry, step);
  }
}

void TransactionShard::act_on_due(Entry& entry, Step& step) {
  Transaction& transaction = entry.transaction;
  entry.due = kNever;
  if (transaction.is_open()) {
    step.events.push_back(
        fmt::format("aborting the transaction of {}, which has outlasted its timeout of {} ms",
                    quote(transaction.id()), transaction.stored().timeout.count()));
    transaction.interrupt(step);
  } else if (transaction.is_finishing()) {
    send_markers(entry, step);
  } else if (!transaction.is_saved()) {
    transaction.save(step);
  }
}

void TransactionShard::sweep(TimestampMs expiry_time, Step& step) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    auto& [id, entry] = *next;
    const Transaction::Stored& stored = entry.transaction.stored();
    if (entry.transaction.is_open()) {
      entry.due = std::min(entry.due, step.now + stored.timeout - Millis(expiry_time - stored.start_time));
      follow_up(entry, step);
    }
    if (is_unfinished(stored.state) || Millis(expiry_time - stored.update_time) < options_.id_expiry) {
      ++next;
      continue;
    }
    step.append(transactions_topic::Record{.transactional_id = id});
    deadlines_.set(id, kNever);
    next = entries_.erase(next);
  }
  claim_.resize(entries_.size());
}

void TransactionShard::fail_parked(const Failure& why, Step& step) {
  for (auto& [id, entry] : entries_) {
    for (Waiter& waiter : std::exchange(entry.waiters, {})) waiter.wake(std::unexpected(why), step);
  }
}

void TransactionShard::handle(InitProducerRequest request, ReplyCallback<InitProducerRequest> done,
                              Step& step) {
  if (request.timeout <= Millis::zero() || request.timeout > options_.max_timeout) {
    return step.reply(done,
                      fail(ErrorCode::kInvalidTransactionTimeout,
                           "a transaction timeout of {} ms is outside 1 to transaction.max.timeout.ms ({})",
                           request.timeout.count(), options_.max_timeout.count()));
  }
  const auto found = entries_.find(request.transactional_id);
  if (found == entries_.end()) return step.reply(done, create(request, step));
  Result<ProducerIdentity> outcome = found->second.transaction.init(request, step);
  reply_or_retry(found->second, std::move(request), std::move(outcome), std::move(done), step);
}

Result<ProducerIdentity> TransactionShard::create(const InitProducerRequest& request, Step& step) {
  const std::string& id = request.transactional_id;
  if (room_->is_spent()) {
    return fail(ErrorCode::kPolicyViolation,
                "transactional id {} cannot be created: max.transactional.ids is {}; reuse ids, or lower "
                "transactional.id.expiration.ms",
                quote(id), room_->limit());
  }
  const ProducerIdentity producer{request.spare_id, 0};
  entries_.emplace(id, Entry{{id, {producer, request.timeout}}}).first->second.transaction.save(step);
  claim_.resize(entries_.size());
  return producer;
}

void TransactionShard::handle(AddPartitionsRequest request, ReplyCallback<AddPartitionsRequest> done,
                              Step& step) {
  if (const Status exist = identify(request.partitions); !exist)
    return step.reply(done, std::unexpected(exist.error()));
  const Result<Entry*> entry = find(request.transactional_id, ErrorCode::kInvalidProducerIdMapping);
  if (!entry) return step.reply(done, std::unexpected(entry.error()));
  Result<TransactionNumber> outcome = (*entry)->transaction.add(request, options_.max_partitions, step);
  reply_or_retry(**entry, std::move(request), std::move(outcome), std::move(done), step);
}

// A partition that this node knows of now, and no longer when the markers are due, has been deleted.
Status TransactionShard::identify(std::vector<TransactionPartition>& partitions) const {
  for (auto& [where, topic_id] : partitions) {
    const std::optional<CatalogTopic> topic = topics_.find(where.topic);
    if (!topic || topic->is_view || where.partition < 0 || where.partition >= topic->partition_count)
      return fail(ErrorCode::kUnknownTopicOrPartition, "there is no partition {}", quote(to_string(where)));
    if (!topic_id.is_nil() && topic_id != topic->id)
      return fail(ErrorCode::kUnknownTopicId, "topic {} was deleted and created again", quote(where.topic));
    topic_id = topic->id;
  }
  return {};
}

void TransactionShard::handle(EndTransactionRequest request, ReplyCallback<EndTransactionRequest> done,
                              Step& step) {
  const Result<Entry*> entry = find(request.transactional_id, ErrorCode::kInvalidProducerIdMapping);
  if (!entry) return step.reply(done, std::unexpected(entry.error()));
  Result<ProducerIdentity> outcome = (*entry)->transaction.end(request, step);
  if (outcome) return reply_when_marked(**entry, std::move(outcome), std::move(done), step);
  reply_or_retry(**entry, std::move(request), std::move(outcome), std::move(done), step);
}

void TransactionShard::handle(const AbortTransactionRequest& request, Callback<Status> done, Step& step) {
  const Result<Entry*> entry = find(request.transactional_id, ErrorCode::kTransactionalIdNotFound);
  if (!entry) return step.reply(done, std::unexpected(entry.error()));
  Transaction& transaction = (*entry)->transaction;
  if (!transaction.is_open()) {
    return step.reply(done, fail(ErrorCode::kInvalidTxnState, "{} has no open transaction; its state is {}",
                                 quote(transaction.id()), to_string(transaction.stored().state)));
  }
  if (request.only_of.id != kNoProducer && request.only_of != transaction.stored().producer) {
    return step.reply(
        done, fail(ErrorCode::kInvalidProducerEpoch, "the transaction of {} has epoch {}, not {}",
                   quote(transaction.id()), transaction.stored().producer.epoch, request.only_of.epoch));
  }
  step.events.push_back(
      fmt::format("aborting the transaction of {}, as an administrator asks", quote(transaction.id())));
  transaction.interrupt(step);
  reply_when_marked(**entry, Status(), std::move(done), step);
}

void TransactionShard::handle(const DescribeTransactionRequest& request,
                              ReplyCallback<DescribeTransactionRequest> done, Step& step) {
  const Result<Entry*> entry = find(request.transactional_id, ErrorCode::kTransactionalIdNotFound);
  if (!entry) return step.reply(done, std::unexpected(entry.error()));
  const Transaction& transaction = (*entry)->transaction;
  TransactionDescription description = transaction.describe();
  description.partitions.assign(transaction.stored().partitions.begin(),
                                transaction.stored().partitions.end());
  step.reply(done, std::move(description));
}

void TransactionShard::for_each(const std::function<void(const Transaction&)>& visit) const {
  for (const auto& [id, entry] : entries_) visit(entry.transaction);
}

void TransactionShard::note_markers(const std::string& id, TransactionNumber number,
                                    std::vector<TopicPartition> unmarked, Step& step) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (!entry.transaction.is_finishing() || entry.transaction.stored().number != number) return;
  entry.unmarked = std::move(unmarked);
  if (!entry.unmarked.empty()) {
    entry.due = step.now + entry.retry_delay;
    entry.retry_delay = std::min(entry.retry_delay * 2, kLongestMarkerRetry);
    return follow_up(entry, step);
  }
  entry.transaction.complete();
  std::list<Waiter> waiters = std::exchange(entry.waiters, {});
  follow_up(entry, step);
  for (Waiter& waiter : waiters) waiter.wake({}, step);
}

Result<TransactionShard::Entry*> TransactionShard::find(const std::string& id, ErrorCode otherwise) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return fail(otherwise, "there is no transactional id {}", quote(id));
  return &found->second;
}

template <typename Request>
void TransactionShard::reply_or_retry(Entry& entry, Request request, Result<typename Request::Reply> outcome,
                                      ReplyCallback<Request> done, Step& step) {
  if (outcome || outcome.error().code != ErrorCode::kConcurrentTransactions || !can_wait(entry)) {
    step.reply(done, std::move(outcome));
  } else {
    entry.waiters.push_back(
        {step.now + kLongestWait, [this, request = std::move(request), done = std::move(done)](
                                      const Status& finished, Step& later) mutable {
           if (!finished) return later.reply(done, std::unexpected(finished.error()));
           handle(std::move(request), std::move(done), later);
         }});
  }
  follow_up(entry, step);
}

template <typename T>
void TransactionShard::reply_when_marked(Entry& entry, Result<T> outcome, Callback<Result<T>> done,
                                         Step& step) {
  if (can_wait(entry)) {
    entry.waiters.push_back({step.now + kLongestWait, [outcome = std::move(outcome), done = std::move(done)](
                                                          const Status& /*finished*/, Step& later) mutable {
                               later.reply(done, std::move(outcome));
                             }});
  } else {
    step.reply(done, std::move(outcome));
  }
  follow_up(entry, step);
}

bool TransactionShard::can_wait(const Entry& entry) {
  return entry.transaction.is_finishing() && entry.waiters.size() < kMaxWaiters;
}

void TransactionShard::follow_up(Entry& entry, Step& step) {
  const Transaction& transaction = entry.transaction;
  const Transaction::Stored& stored = transaction.stored();
  if (std::exchange(entry.seen, stored.state) != stored.state) {
    if (transaction.is_open()) {
      entry.due = step.now + stored.timeout;
    } else if (transaction.is_finishing()) {
      entry.unmarked.assign(stored.partitions.begin(), stored.partitions.end());
      entry.retry_delay = kFirstMarkerRetry;
      send_markers(entry, step);
    } else {
      entry.due = transaction.is_saved() ? kNever : step.now + kCompletionSaveDelay;
    }
  }
  deadlines_.set(transaction.id(),
                 std::min(entry.due, entry.waiters.empty() ? kNever : entry.waiters.front().deadline));
}

void TransactionShard::send_markers(Entry& entry, Step& step) {
  entry.due = step.now + kMarkerTimeout;
  step.replies.emplace_back(
      [announce = announce_, decision = Decision{entry.transaction.id(), entry.transaction.marker(),
                                                 entry.unmarked}](const Status& committed) mutable {
        if (committed) announce(std::move(decision));
      });
}

}  // namespace baton::coordinator
