#pragma once

#include <optional>
#include <string>
#include <utility>

#include "coordinator/runtime/step.h"
#include "coordinator/transactions/api.h"

namespace baton::coordinator {

// One transactional id: who its producer is, and what may happen to its transaction.
//
//   Empty or Complete  ->  Ongoing  ->  PrepareCommit or PrepareAbort  ->  Complete
//
// A method fails with kConcurrentTransactions if it should be called again after complete().
class Transaction {
 public:
  using Stored = transactions_topic::StoredTransaction;

  Transaction(std::string id, Stored stored) : id_(std::move(id)), stored_(std::move(stored)) {}

  const std::string& id() const { return id_; }
  const Stored& stored() const { return stored_; }
  bool is_open() const { return stored_.state == TransactionState::kOngoing; }
  // Its outcome is decided, and its markers are not all written.
  bool is_finishing() const { return is_unfinished(stored_.state) && !is_open(); }
  // Only while it is finishing.
  Marker marker() const;
  TransactionDescription describe() const;

  // Follows a load. Nobody knows which connection opened the transaction, so only new ones may end it.
  void resume(const Step& step) { opened_at_ = step.now; }

  Result<ProducerIdentity> init(const InitProducerRequest& request, Step& step);
  Result<TransactionNumber> add(const AddPartitionsRequest& request, std::size_t max_partitions, Step& step);
  Result<ProducerIdentity> end(const EndTransactionRequest& request, Step& step);
  // Aborts the open transaction without its producer, who is fenced until it aborts too or starts again.
  void interrupt(Step& step);

  // The markers are written. This records nothing, since the next transaction's first record usually follows
  // at once, and writing the markers again after a crash does no harm.
  void complete();
  bool is_saved() const { return is_saved_; }
  void save(Step& step);

 private:
  // What the producer is to use now. After a timeout in its last epoch, it needs a new id first.
  ProducerIdentity identity() const;
  Status check_current(const ProducerIdentity& producer) const;
  bool is_previous(const ProducerIdentity& producer) const;
  ProducerIdentity catch_up(ProducerId spare_id, Step& step);
  Result<ProducerIdentity> repeat_end(const EndTransactionRequest& request, Step& step);
  Status check_connection(Instant connection) const;
  void raise_epoch(ProducerId spare_id);
  void decide(bool is_commit, Step& step);
  std::unexpected<Failure> still_finishing() const;
  std::unexpected<Failure> refuse_end(bool is_commit) const;

  std::string id_;
  Stored stored_;
  bool is_saved_ = true;
  Instant opened_at_{};
  std::optional<Instant> opening_connection_;
};

}  // namespace baton::coordinator
