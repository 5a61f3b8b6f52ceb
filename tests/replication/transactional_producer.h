#pragma once

#include <array>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "coordinator/transactions/api.h"
#include "tests/replication/node.h"
#include "tests/support/transaction_checker.h"

namespace baton::broker::simulation {

// Writes two records to each partition in a transaction, and commits it, aborts it or walks away from it. It
// repeats a request that is not answered on a new connection, while the first may still arrive.
class TransactionalProducer {
 public:
  enum class Protocol : std::uint8_t { kFirst, kSecond };

  // It notes its transactions in `attempts`.
  TransactionalProducer(Surroundings& world, std::deque<Node>& nodes, Protocol protocol,
                        std::vector<test::AttemptedTransaction>& attempts);

  void start() { init(); }
  // Ends the present transaction, and begins no other.
  void finish() { is_finishing_ = true; }
  bool has_finished() const { return has_finished_; }

 private:
  using Identity = coordinator::ProducerIdentity;
  template <typename T>
  using Request = std::function<void(TransactionService&, Instant connection, Callback<Result<T>>)>;

  // Sends the request to the partition's leader until it has a final answer.
  template <typename T>
  void ask(PartitionIndex index, Request<T> request, std::function<void(Result<T>)> done);

  void init();
  void adopt(Identity identity);
  void begin();
  void write(std::size_t number);
  void end(bool is_commit);
  coordinator::AddPartitionsRequest addition_of(PartitionIndex index) const;
  test::AttemptedTransaction& attempt() { return attempts_[attempt_]; }

  Surroundings& world_;
  std::deque<Node>& nodes_;
  const Protocol protocol_;
  const std::string id_;
  std::vector<test::AttemptedTransaction>& attempts_;

  Identity identity_;
  std::array<std::int32_t, kStatePartition> sequences_{};
  std::size_t attempt_ = 0;
  Instant connection_{};
  // Rises with each sending, so that the answer to an earlier one is ignored.
  std::uint64_t turn_ = 0;
  bool is_finishing_ = false;
  bool has_finished_ = false;
};

}  // namespace baton::broker::simulation
