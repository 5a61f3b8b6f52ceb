#pragma once

#include <vector>

#include "broker/metadata/model.h"
#include "proto/server/thread_pool.h"

namespace baton::broker {

// Keeps a node among the live ones for as long as it exists, by a lease that it renews.
class NodeRegistration {
 public:
  static constexpr Millis kDefaultTimeToLive{6000};

  // `store` must outlive it.
  NodeRegistration(MetadataStore& store, NodeInfo node, Millis time_to_live = kDefaultTimeToLive);
  // Withdraws the node. Blocks.
  ~NodeRegistration();

  // Gives the revision at which the node appears. Blocks.
  Result<Revision> start();

 private:
  Result<Revision> enter();
  void renew_later();

  MetadataStore& store_;
  const NodeInfo node_;
  const Millis time_to_live_;
  LeaseId lease_ = LeaseId::kNone;
  ThreadPool thread_{"lease", 1};
};

}  // namespace baton::broker
