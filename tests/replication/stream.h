#pragma once

#include <functional>
#include <memory>

#include "base/server/strand.h"
#include "broker/peers/peer_stream.h"
#include "broker/replication/replica_manager.h"
#include "tests/replication/surroundings.h"

namespace baton::broker::simulation {

// What a node offers to the streams of its followers. Destroying it ends them.
class StreamServer {
 public:
  StreamServer(Surroundings& world, NodeId node, Scheduler& process, ReplicaManager& replicas)
      : world_(world), node_(node), replicas_(replicas), loop_(process) {}
  ~StreamServer();

  // Gives the follower's end.
  std::unique_ptr<PeerStream> accept(NodeId follower);

 private:
  struct Connection;
  class FollowerEnd;

  Surroundings& world_;
  const NodeId node_;
  ReplicaManager& replicas_;
  std::vector<std::shared_ptr<Connection>> connections_;
  Strand loop_;
};

}  // namespace baton::broker::simulation
