#pragma once

#include <baton/producer.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>

#include "client/producer/transaction_calls.h"

namespace baton::client {

// Where a transactional producer stands, and so which calls it may make. It lets records into the accumulator
// only while a transaction is open and can still commit. Thread-safe.
class TransactionManager {
 public:
  // All four must outlive this.
  TransactionManager(const ProducerOptions& options, Loop& loop, Accumulator& accumulator, Sender& sender);

  // As in Producer.
  void init();
  void begin();
  void add_offsets(const Offsets& offsets, const ConsumerGroupMetadata& group);
  void commit();
  void abort();

  // Aborts an open transaction, so that readers need not wait for its timeout. A commit that is in doubt is
  // left to the broker.
  Status close(Instant deadline);

  // A number that is new for each transaction, or 0 while none takes records.
  std::uint64_t open_number() const { return open_number_; }
  // A send() that began in that transaction has thrown, so it lacks a record. A later one is not affected.
  void note_unsent(std::uint64_t transaction, const Failure& cause);
  // On the loop, for each batch that has been settled.
  void note(const Outcome& outcome);

 private:
  enum class State : std::uint8_t {
    kNew,
    kReady,
    kOpen,
    kSealed,      // It takes no more records, and may yet be committed or aborted.
    kCommitting,  // These two last until the coordinator has answered.
    kAborting,
    kFenced,
  };

  // Throws unless the state is one of `allowed`.
  void expect(std::string_view call, std::initializer_list<State> allowed) const;
  void enter(State state);
  // Keeps the transaction from committing. Only the first cause counts.
  void doom(const Failure& cause);
  void raise_if_doomed() const;
  // These three need `mutex_`.
  void set_doom(const Failure& cause);
  std::optional<Failure> refusal() const;
  std::string_view describe_state() const;

  Status abort_by(Instant deadline);
  // Follows a call that has failed.
  Failure learn_from(Failure failure);

  const ProducerOptions& options_;
  Loop& loop_;
  Accumulator& accumulator_;
  Sender& sender_;

  // Held during each of the application's calls.
  std::mutex call_mutex_;
  TransactionCalls calls_;

  mutable std::mutex mutex_;
  State state_ = State::kNew;
  std::uint64_t begun_count_ = 0;
  std::atomic<std::uint64_t> open_number_ = 0;
  // Whether a broker may have heard of the transaction.
  bool has_content_ = false;
  std::optional<Failure> doom_;
};

}  // namespace baton::client
