#pragma once

#include <filesystem>
#include <memory>

#include "broker/peers/peers.h"
#include "coordinator/queues/state_shard.h"
#include "coordinator/runtime/runtime.h"

namespace baton::broker {

// Keeps the state of the queues whose partitions of __queue_state this node leads, and takes requests about
// other queues to the nodes that keep theirs. Thread-safe, and no call blocks.
class QueueStateKeeper {
 public:
  using Done = Callback<Result<coordinator::StateReply>>;

  // `folder` and `dependencies` are the Runtime's. The references must outlive it.
  static Result<std::unique_ptr<QueueStateKeeper>> open(
      const std::filesystem::path& folder, NodeId self, const Catalog& catalog, Peers& peers,
      const coordinator::Runtime::Dependencies& dependencies);

  coordinator::Runtime& runtime() { return *runtime_; }

  // Both answer once the changes are committed. After a failure they may or may not have been made.
  void submit(std::shared_ptr<const coordinator::StateRequest> request, Done done);
  void submit_here(std::shared_ptr<const coordinator::StateRequest> request, Done done);

 private:
  QueueStateKeeper(NodeId self, const Catalog& catalog, Peers& peers)
      : self_(self), catalog_(catalog), peers_(peers) {}

  Result<PartitionIndex> partition_of(std::string_view queue) const;
  bool is_read(std::string_view queue, const queue_topic::PartitionKey& key) const;

  const NodeId self_;
  const Catalog& catalog_;
  Peers& peers_;
  std::unique_ptr<coordinator::Runtime> runtime_;
};

}  // namespace baton::broker
