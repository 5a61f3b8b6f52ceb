#pragma once

#include <baton/client_options.h>
#include <baton/error.h>
#include <baton/metadata.h>
#include <baton/metrics.h>
#include <baton/producer_record.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {
class Outcome;
class ProducerCore;
}  // namespace client

// When a record counts as delivered.
enum class Acks : std::int8_t {
  kAll = -1,    // Once it is committed: on every in-sync replica, and on disk under durability=sync.
  kNone = 0,    // Once it has been sent. It can be lost without notice.
  kLeader = 1,  // Once the leader has appended it. A power cut can still lose it.
};

// Comments begin with the name that set() takes. client_options.h describes the common members.
struct ProducerOptions {
  std::vector<std::string> brokers = {kDefaultBroker};
  std::string client_id = "baton-producer";
  // acks: all, 1 or 0.
  Acks acks = Acks::kAll;
  // enable.idempotence: a retry never stores a record twice. On unless Acks::kNone rules it out.
  std::optional<bool> enable_idempotence{};
  // compression.type
  Compression compression = Compression::kNone;
  // linger.ms: how long a batch waits for more records. They also gather while earlier batches are on their
  // way, so 0 batches well under load.
  std::chrono::milliseconds linger{0};
  // batch.size: the most bytes in a batch, before compression. A larger record travels alone.
  std::size_t batch_bytes = std::size_t{256} << 10;
  // buffer.memory: the most bytes held for records that are not yet delivered.
  std::size_t buffer_bytes = std::size_t{64} << 20;
  // max.request.size: the largest record that send() accepts. The topic's max.message.bytes applies too.
  std::size_t max_request_bytes = std::size_t{64} << 20;
  // max.in.flight.requests.per.connection: unanswered batches for each partition, from 1 to 5. Without
  // idempotence it is 1, which keeps retries in order.
  int max_in_flight = 5;
  // max.block.ms: how long send() waits for room, or to learn a topic's partitions.
  std::chrono::milliseconds max_block = std::chrono::seconds(60);
  // delivery.timeout.ms: how long a record is retried before it fails with kTimedOut.
  std::chrono::milliseconds delivery_timeout = std::chrono::minutes(2);
  std::chrono::milliseconds request_timeout = std::chrono::seconds(30);
  // metadata.max.age.ms: how soon partitions that were added to a topic are used.
  std::chrono::milliseconds metadata_max_age = std::chrono::seconds(5);
  LogHook log{};
  SecurityOptions security{};
  // transactional.id: makes the producer write in transactions. Keep it across restarts, and give it to one
  // producer at a time.
  std::optional<std::string> transactional_id{};
  // transaction.timeout.ms: the broker aborts a transaction that is open for this long. 60 s, or 10 s in a
  // Processor.
  std::optional<std::chrono::milliseconds> transaction_timeout{};

  void set(std::string_view name, std::string_view value);
};

// The outcome of one send(). Cheap to copy or to drop, thread-safe, and valid after its producer has gone.
class SendFuture {
 public:
  // Waits. Throws the Error of a record that failed; after kTimedOut or kClosed it may still have been
  // stored.
  RecordMetadata get() const;
  void wait() const;
  // Whether the outcome came in time.
  bool wait_for(std::chrono::milliseconds timeout) const;
  bool is_ready() const { return wait_for(std::chrono::milliseconds(0)); }

 private:
  friend class client::ProducerCore;
  SendFuture(std::shared_ptr<client::Outcome> batch, std::int32_t index, TimestampMs timestamp)
      : batch_(std::move(batch)), index_(index), timestamp_(timestamp) {}

  std::shared_ptr<client::Outcome> batch_;
  std::int32_t index_;
  TimestampMs timestamp_;
};

// `error` is null if the record was delivered. A producer runs its callbacks one at a time on a thread of its
// own, in order for each partition. They may call send(), but not flush() or close().
using SendCallback = std::function<void(const RecordMetadata& record, const Error* error)>;

// Writes records: batched, retried, and by default stored exactly once and in order for each partition.
// Thread-safe; one producer for a whole process batches best.
class Producer {
 public:
  // Throws kInvalidConfig. Connects on first use.
  explicit Producer(ProducerOptions options = {});
  // Closes, and logs what close() would have thrown.
  ~Producer();
  Producer(Producer&&) noexcept;
  Producer& operator=(Producer&&) noexcept;

  // Queues the record. A missing topic is created, if the broker allows that.
  //
  // Throws if it does not take the record: kMessageTooLarge, kInvalidTopicException, kInvalidArgument,
  // kUnknownTopicOrPartition or kClosed; or after max_block, kBufferFull or kTimedOut. Otherwise the
  // outcome goes to the future or the callback, exactly once. With a transactional id it also throws
  // kIllegalState outside a transaction, and what commit_transaction() would once that is bound to fail.
  SendFuture send(const ProducerRecord& record);
  void send(const ProducerRecord& record, SendCallback callback);

  // Waits until every record sent before it has its outcome, and its callback has returned. Then throws,
  // once, if records have failed that had no callback and on whose futures get() was not called. In a
  // transaction, commit_transaction() does that.
  void flush();

  // Transactions, for a producer with a transactional id. The records and offsets of one take effect
  // together or not at all. Any thread may send(), but make these five calls from one thread at a time.
  //
  //   producer.init_transactions();
  //   producer.begin_transaction();
  //   producer.send({.topic = "debits", .value = "ann 5"});
  //   producer.send({.topic = "credits", .value = "bob 5"});
  //   producer.commit_transaction();
  //
  // Each waits for at most max.block.ms. What it throws says how to go on:
  // - kTimedOut: make the same call again.
  // - kTransactionAbortable: call abort_transaction(). The same work may then succeed in a new transaction.
  // - kProducerFenced: another producer has taken the id. Close this one. A commit may have come first.
  // - Anything else, such as kMessageTooLarge: abort. The same work would fail again.
  // If a send() throws, the transaction can no longer commit.

  // Call it once, first. It fences the id's earlier producer, and aborts the transaction that was left open.
  void init_transactions();
  void begin_transaction();
  // Commits a group's offsets if the transaction commits. Fails if the partitions have gone to another
  // member.
  void send_offsets_to_transaction(const Offsets& offsets, const ConsumerGroupMetadata& group);
  // Waits for the transaction's records first, and fails if any of them has.
  void commit_transaction();
  // Records that are still undelivered fail with kInvalidTxnState.
  void abort_transaction();

  // Stops taking records, and flushes. Records still undelivered after `timeout` fail with kClosed. An open
  // transaction is aborted.
  void close();
  void close(std::chrono::milliseconds timeout);

  // Waits and throws as send() does.
  std::vector<PartitionInfo> partitions_for(std::string_view topic);

  // Asks no broker, and works after close() too.
  ProducerMetrics metrics() const;

 private:
  client::ProducerCore& core() const;

  std::unique_ptr<client::ProducerCore> core_;
};

}  // namespace baton
