#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "coordinator/queues/jobs.h"
#include "coordinator/runtime/state_machine.h"

namespace baton::coordinator {

// A partition's leader loads its state, which fences every earlier leader.
struct StateOpening {
  queue_topic::PartitionKey key;
  LeaderEpoch leader_epoch = kNoEpoch;
};

// All of a partition's state in the answer to an opening, or else what its leader has changed.
struct StateWrite {
  queue_topic::PartitionKey key;
  queue_topic::Fence fence;
  StoredJobs jobs;
};

// What the leaders of a queue's partitions on one node ask of the node that keeps the queue's state.
struct StateRequest {
  std::string queue;
  std::vector<StateOpening> openings{};
  std::vector<StateWrite> writes{};
};

// One outcome for each part of the request. kFencedLeaderEpoch means that another leader has taken over.
struct StateReply {
  Each<StateWrite> opened;
  Each<void> written;
};

// Keeps the state of the queues that belong to one partition of __queue_state. It does not look inside what
// their leaders store.
class QueueStateShard final : public StateMachine {
 public:
  // Whether the queue still reads the topic, as far as this node knows.
  using IsRead = std::function<bool(std::string_view queue, const queue_topic::PartitionKey& key)>;

  explicit QueueStateShard(IsRead is_read) : is_read_(std::move(is_read)) {}

  Status restore(std::string_view key, std::string_view value) override;
  void resume(Step& /*step*/) override {}
  Instant next_deadline() const override { return kNever; }
  void expire(Step& /*step*/) override {}
  // Deletes the state of the partitions that are no longer read.
  void sweep(TimestampMs expiry_time, Step& step) override;
  void fail_parked(const Failure& /*why*/, Step& /*step*/) override {}

  // Repeating a write changes nothing.
  StateReply handle(const StateRequest& request, Step& step);

 private:
  struct Stored {
    queue_topic::Header header;
    queue_topic::Pages pages;
  };

  Result<StateWrite> open(const std::string& queue, const StateOpening& opening, Step& step);
  Status write(const StateWrite& write, Step& step);

  const IsRead is_read_;
  std::map<queue_topic::PartitionKey, Stored> partitions_;
};

}  // namespace baton::coordinator
