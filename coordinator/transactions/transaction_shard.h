#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/server/budget.h"
#include "coordinator/options.h"
#include "coordinator/ports.h"
#include "coordinator/runtime/deadlines.h"
#include "coordinator/runtime/state_machine.h"
#include "coordinator/transactions/transaction.h"

namespace baton::coordinator {

// The transactional ids of one partition of the transactions topic. It times their transactions out, has
// their markers written, and keeps requests waiting meanwhile.
class TransactionShard final : public StateMachine {
 public:
  // Is given each decision once that is committed, and again until note_markers() leaves no partition.
  using Announce = std::function<void(Decision)>;

  // The references must outlive the shard. Its ids count against `room`, which the node's shards share.
  TransactionShard(const TransactionOptions& options, const TopicCatalog& topics, Announce announce,
                   std::shared_ptr<Budget> room)
      : options_(options),
        topics_(topics),
        announce_(std::move(announce)),
        room_(room),
        claim_(std::move(room)) {}

  Status restore(std::string_view key, std::string_view value) override;
  void resume(Step& step) override;
  Instant next_deadline() const override { return deadlines_.next(); }
  void expire(Step& step) override;
  // Deletes the ids that have long been idle.
  void sweep(TimestampMs expiry_time, Step& step) override;
  void fail_parked(const Failure& why, Step& step) override;

  // Each request's id has passed check_transactional_id().
  void handle(InitProducerRequest request, ReplyCallback<InitProducerRequest> done, Step& step);
  void handle(AddPartitionsRequest request, ReplyCallback<AddPartitionsRequest> done, Step& step);
  void handle(EndTransactionRequest request, ReplyCallback<EndTransactionRequest> done, Step& step);
  void handle(const AbortTransactionRequest& request, Callback<Status> done, Step& step);
  void handle(const DescribeTransactionRequest& request, ReplyCallback<DescribeTransactionRequest> done,
              Step& step);
  // Calls `visit` for each id, in no order.
  void for_each(const std::function<void(const Transaction&)>& visit) const;

  // The transaction's markers are committed everywhere but in `unmarked`.
  void note_markers(const std::string& id, TransactionNumber number, std::vector<TopicPartition> unmarked,
                    Step& step);

 private:
  // A request that waits for the transaction to finish.
  struct Waiter {
    Instant deadline;
    // Gets the reason if it is to wait no longer although the transaction has not finished.
    std::move_only_function<void(const Status&, Step&)> wake;
  };

  struct Entry {
    Transaction transaction;
    // The state that `due` was set for. It is when an open transaction times out, when a finishing one's
    // markers are sent again, and when a complete one is saved.
    TransactionState seen = TransactionState::kEmpty;
    Instant due = kNever;
    std::vector<TopicPartition> unmarked{};
    Millis retry_delay{};
    std::list<Waiter> waiters{};
  };

  Result<Entry*> find(const std::string& id, ErrorCode otherwise);
  Result<ProducerIdentity> create(const InitProducerRequest& request, Step& step);
  // Fills in the topic ids. Fails unless each partition exists.
  Status identify(std::vector<TransactionPartition>& partitions) const;
  // Replies, or has the request handled again once the transaction has finished.
  template <typename Request>
  void reply_or_retry(Entry& entry, Request request, Result<typename Request::Reply> outcome,
                      ReplyCallback<Request> done, Step& step);
  // Holds a reply back while the markers are being written, so that readers see the outcome once it has come.
  template <typename T>
  void reply_when_marked(Entry& entry, Result<T> outcome, Callback<Result<T>> done, Step& step);
  static bool can_wait(const Entry& entry);
  // Ends every change to an entry.
  void follow_up(Entry& entry, Step& step);
  void send_markers(Entry& entry, Step& step);
  void act_on_due(Entry& entry, Step& step);

  const TransactionOptions& options_;
  const TopicCatalog& topics_;
  const Announce announce_;
  std::unordered_map<std::string, Entry> entries_;
  const std::shared_ptr<Budget> room_;
  Claim claim_;  // The size of `entries_`.
  Deadlines deadlines_;
};

}  // namespace baton::coordinator
