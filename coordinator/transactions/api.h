#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/api.h"
#include "proto/transactions_topic.h"

// What is asked of the transaction coordinator, and its answers.
//
// A producer's request fails with kInvalidProducerIdMapping if its id is not the transactional id's, and with
// kProducerFenced if its epoch is not. While the id's last transaction is finishing, a request waits, and
// fails with kConcurrentTransactions only if that takes over a second.
namespace baton::coordinator {

using transactions_topic::ProducerIdentity;

// Fences the id's earlier producer, and aborts the transaction that it has left open.
struct InitProducerRequest {
  using Reply = ProducerIdentity;
  std::string transactional_id;
  Millis timeout{};
  // From a producer that only wants a new epoch. If another has fenced it, it stays fenced.
  ProducerIdentity known{};
  // One that no producer has had, in case it is needed.
  ProducerId spare_id = kNoProducer;
};

struct TransactionPartition {
  TopicPartition where;
  TopicId topic_id{};  // Unless nil, another id is kUnknownTopicId.
};

// Opens a transaction, unless one is open, and adds the partitions to it. The reply is its number.
struct AddPartitionsRequest {
  using Reply = TransactionNumber;
  std::string transactional_id;
  ProducerIdentity producer;
  std::vector<TransactionPartition> partitions;
  // Changes nothing, and fails with kInvalidTxnState unless the open transaction has all the partitions.
  bool verify_only = false;
  // When the caller's connection was accepted, if the producer itself is asking.
  std::optional<Instant> connection{};
};

// Answered once the outcome is durable and the markers are written, or a second after the first if they are
// not. The reply is the identity for the next transaction. A repeat gets the same answer.
//
// Without a new epoch, nothing in the request says which transaction it means. So it counts only on the
// connection that opened the transaction, or on one accepted since, where no older request can be waiting.
// Otherwise it fails with kNetworkException, and the door must close the connection: a live producer then
// sends it again on a new one.
struct EndTransactionRequest {
  using Reply = ProducerIdentity;
  std::string transactional_id;
  ProducerIdentity producer;
  bool is_commit = false;
  // The second version of the protocol, in which each transaction has an epoch of its own.
  bool raises_epoch = true;
  Instant connection{};
  // As in InitProducerRequest, if needs_spare_id().
  ProducerId spare_id = kNoProducer;

  bool needs_spare_id() const { return raises_epoch && producer.epoch >= kLastProducerEpoch; }

  // The one after it is only for markers.
  static constexpr std::int16_t kLastProducerEpoch = 32'766;
};

// An administrator aborts the open transaction, as its timeout would. Fails with kTransactionalIdNotFound or
// kInvalidTxnState.
struct AbortTransactionRequest {
  using Reply = void;
  std::string transactional_id;
  ProducerIdentity only_of{};  // Unless it is left out, the transaction of another is kInvalidProducerEpoch.
};

struct TransactionDescription {
  std::string transactional_id;
  TransactionState state = TransactionState::kEmpty;
  ProducerIdentity producer;
  Millis timeout{};
  TimestampMs start_time = kNoTimestamp;  // Of its latest transaction.
  std::size_t partition_count = 0;
  std::vector<TopicPartition> partitions{};  // Left out of a list.
};

// Fails with kTransactionalIdNotFound.
struct DescribeTransactionRequest {
  using Reply = TransactionDescription;
  std::string transactional_id;
};

// Sorted by id. An empty filter picks any.
struct ListTransactionsRequest {
  using Reply = std::vector<TransactionDescription>;
  std::vector<TransactionState> states{};
  std::vector<ProducerId> producer_ids{};
  std::optional<TimestampMs> started_before{};
  std::string pattern{};  // In RE2's syntax, for whole ids.
  // Fails with kNotCoordinator unless the node leads this many partitions, so that a list of all misses none.
  std::optional<std::int32_t> led_partitions{};
};

// The outcome of a transaction, for the partitions that may lack its marker.
struct Decision {
  std::string transactional_id;
  Marker marker;
  std::vector<TopicPartition> partitions;
};

// Writes the markers, and must not block. It calls back with the partitions where that failed.
using WriteMarkers = std::function<void(const Decision&, Callback<std::vector<TopicPartition>>)>;

}  // namespace baton::coordinator
