#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "broker/metadata/catalog.h"
#include "broker/queues/requests.h"

namespace baton::broker {

// The workers of each queue, as far as this node knows them: those with a stream to it, and Kafka's share
// consumers if it coordinates their queue. Nothing depends on who else is a member, so none of it is stored,
// and after a failover members simply join again. Thread-safe.
class QueueMembers {
 public:
  // The references must outlive it, and it must outlive what attach() gives.
  QueueMembers(NodeId self, const Catalog& catalog, const coordinator::Options& options)
      : self_(self), catalog_(catalog), options_(options) {}

  NodeId coordinator_of(std::string_view queue) const;
  // Fails with kNotCoordinator.
  Status check_coordinates(std::string_view queue) const;

  // The queue must have the topics that the heartbeat names.
  Result<ShareHeartbeatReply> heartbeat(ShareHeartbeat heartbeat);
  // The member counts for as long as the result is held.
  std::shared_ptr<const void> attach(const std::string& queue, QueueMember member);

  // Sorted by id.
  std::vector<QueueMember> of(const std::string& queue) const;

 private:
  struct Beating {
    QueueMember member;
    std::vector<std::pair<TopicId, std::int32_t>> assigned{};  // With the partition counts.
    Instant expiry{};
  };

  void drop_silent(Instant now);

  const NodeId self_;
  const Catalog& catalog_;
  const coordinator::Options& options_;

  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::string, Beating>> beating_;  // By queue, and then by member.
  std::multimap<std::string, QueueMember> attached_;               // By queue.
  Instant next_sweep_{};
};

}  // namespace baton::broker
