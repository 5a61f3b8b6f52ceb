#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "broker/topics/internal_topics.h"
#include "broker/transactions/marker_writer.h"
#include "coordinator/transactions/transaction_shard.h"
#include "tests/replication/surroundings.h"
#include "tests/support/coordinator/fakes.h"

namespace baton::broker::simulation {

// One node's part in transactions: the real state machine while the node leads kStatePartition, and the real
// marker writer. Use it on the node's threads.
class TransactionService {
 public:
  struct Dependencies {
    Surroundings& world;
    NodeId self;
    Process& process;
    const Catalog& catalog;
    const PartitionTable& partitions;
    // Runs a task at another node, unless that cannot be reached.
    std::function<void(NodeId, Callback<TransactionService&>)> visit;
  };

  explicit TransactionService(Dependencies dependencies);

  void on_role_changed(const Partition& partition);

  template <typename Request>
  void submit(Request request, coordinator::ReplyCallback<Request> done) {
    strand_.post([this, request = std::move(request), done = std::move(done)]() mutable {
      if (!loaded_) return done(fail(ErrorCode::kNotCoordinator, "it is not loaded here"));
      run([&](coordinator::TransactionShard& shard, coordinator::Step& step) {
        shard.handle(std::move(request), std::move(done), step);
      });
    });
  }

  // As a produce request of one batch. `question` is put to the coordinator if the batch needs that.
  void write(coordinator::AddPartitionsRequest question, std::string batch, Callback<Result<Stored>> done);

 private:
  template <typename Action>
  void run(Action action) {
    loaded_->run([&](coordinator::StateMachine& machine, coordinator::Step& step) {
      action(static_cast<coordinator::TransactionShard&>(machine), step);
    });
  }

  // A call to another node, which times out.
  template <typename T>
  void call(NodeId node, std::function<void(TransactionService&, Callback<Result<T>>)> request,
            Callback<Result<T>> done);
  void send_markers(NodeId node, const std::vector<PlacedMarker>& markers,
                    Callback<Result<MarkerWriter::Written>> done);
  void announce(const coordinator::Decision& decision);
  void reload();
  Status load();

  const Dependencies dependencies_;
  const coordinator::TransactionOptions options_;
  test::MemoryCatalog topics_;
  InternalLog log_;
  MarkerWriter markers_;
  Strand strand_;
  const coordinator::LedPartition::Host host_;
  LeaderEpoch epoch_ = kNoEpoch;  // While it leads.
  Scheduler::TimerId next_load_ = Scheduler::TimerId::kNone;
  std::shared_ptr<coordinator::LedPartition> loaded_;
};

}  // namespace baton::broker::simulation
