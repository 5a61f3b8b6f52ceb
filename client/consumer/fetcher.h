#pragma once

#include <map>
#include <memory>

#include "client/consumer/context.h"
#include "client/consumer/topic_watch.h"

namespace baton::client {

// Prefetches records into the assignment while that has room, over one stream for each node.
class Fetcher {
 public:
  Fetcher(Context& context, TopicWatch& watch);
  ~Fetcher();

  // Reads the partition from `leader` until its version changes or that fails.
  void add(const PartitionPtr& partition, const Node& leader);
  // Does nothing if it is not being read.
  void remove(const PartitionPtr& partition);

  // Stops reading from the nodes that are no longer live.
  void abandon_lost_nodes();
  void advance();

 private:
  class Session;

  Context& context_;
  TopicWatch& watch_;
  std::map<NodeId, std::unique_ptr<Session>> sessions_;
};

}  // namespace baton::client
