#pragma once

#include <deque>
#include <memory>

#include "base/server/executor.h"
#include "broker/access/rights.h"
#include "broker/partitions/requests.h"

namespace baton::broker {

class ClusterClock;
class PartitionTable;
class RefusedBatches;
class TopicAdmin;
class TransactionRouter;
struct HostedTopic;

// One connection's writes. Each partition's are appended in the order given, normally before produce()
// returns, and then wait for their commits side by side, so answers can come in any order. The door bounds
// how many are unanswered.
//
// Use it only on the executor that it was opened with, where its callbacks run too, perhaps before the call
// returns. It finishes its requests even if the door lets go of it.
class ProduceSession : public std::enable_shared_from_this<ProduceSession> {
 public:
  struct Dependencies {
    const PartitionTable& partitions;
    TopicAdmin& topics;
    Scheduler& timers;
    // They append part of a request that has many batches.
    Executor& helpers;
    const ClusterClock& clock;
    RefusedBatches& refused_batches;
    const TransactionRouter& transactions;
    bool syncs_writes = true;  // durability=sync
  };

  ProduceSession(const Dependencies& dependencies, Rights rights, std::shared_ptr<Executor> loop);
  ~ProduceSession();

  void produce(ProduceRequest request, Callback<ProduceReply> done);

 private:
  class Call;
  struct BatchSubset;

  void serve();
  void wake_by(Instant deadline);
  void give_up_overdue();
  bool await_topics(const std::shared_ptr<Call>& call);
  bool await_coordinator(const std::shared_ptr<Call>& call);
  bool append_batches(const std::shared_ptr<Call>& call, Instant turn_ends);
  void give_half_to_helpers(const std::shared_ptr<Call>& call);
  bool append_subset(const std::shared_ptr<Call>& call, BatchSubset& subset, Instant turn_ends);
  // These run on the helpers too.
  void take_helper_turn(const std::shared_ptr<Call>& call);
  bool try_append(const std::shared_ptr<Call>& call, std::size_t index) const;
  Status append(const std::shared_ptr<Call>& call, std::size_t index) const;
  Acks acks_for(const ProduceRequest& request, const HostedTopic& topic) const;
  Task resumption();

  const Dependencies dependencies_;
  const Rights rights_;
  const std::shared_ptr<Executor> loop_;
  std::deque<std::shared_ptr<Call>> calls_;  // Not wholly appended yet.
  bool busy_ = false;                        // In serve(), or waiting to resume it.
  std::deque<std::weak_ptr<Call>> committing_;
  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;
  Instant timer_deadline_ = Instant::max();
};

}  // namespace baton::broker
