#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/api/api.h"
#include "broker/queues/queue_session.h"
#include "coordinator/queues/state_shard.h"

namespace baton::broker {

// Queues, which Kafka calls share groups. Any node takes any call, other than a heartbeat. A call about one
// queue fails with kGroupIdNotFound if there is none.
class QueuesApi : ApiArea {
 public:
  using ApiArea::ApiArea;

  // For workers.

  // Goes to the node that GroupsApi::find_coordinator() gives. It creates the queue if need be.
  void heartbeat(ShareHeartbeat heartbeat, Callback<Result<ShareHeartbeatReply>> done) const;
  // The same for a worker without heartbeats, which is a member for as long as it holds the result.
  void join(std::string queue, QueueMember member, Callback<Result<std::shared_ptr<const void>>> done) const;
  Result<std::unique_ptr<QueueSession>> open_session(std::string queue, std::string member,
                                                     bool follows_leader, bool is_detached = false) const;
  // Those of the queue's topics that the caller may read.
  Result<std::vector<std::string>> topics_of(const std::string& queue) const;
  // For a worker that has a session.
  Millis lock_duration(std::string_view queue) const;

  // For administrators. Reports leave out the topics that the caller may not describe, and the keys and
  // reasons of those that it may not read.

  bool exists(std::string_view queue) const;
  void create(NewQueue queue, Callback<Status> done) const;
  void list(Callback<QueueReports> done) const;
  void describe(std::string queue, bool lists_blocked_keys, Callback<Result<QueueReport>> done) const;
  // These two give only the workers that this node knows, and no partitions.
  std::vector<QueueReport> list_coordinated() const;
  Result<QueueReport> describe_coordinated(const std::string& queue) const;
  // It adds the topics to the queue if need be. Gives one outcome for each position.
  void seek(std::string queue, std::vector<std::pair<TopicPartition, Offset>> positions, bool must_be_idle,
            Callback<Result<Each<void>>> done) const;
  void pause(std::string queue, bool is_paused, Callback<Status> done) const;
  // Gives how many dead letters will be offered again.
  void redrive(std::string queue, Callback<Result<std::int64_t>> done) const;
  // These two fail with kNonEmptyGroup while the queue has workers. The first gives an outcome for each
  // topic.
  void remove_topics(std::string queue, std::vector<std::string> topics,
                     Callback<Result<Each<void>>> done) const;
  void remove(std::string queue, bool keeps_settings, Callback<Status> done) const;

  // For other nodes.
  void keep_state(coordinator::StateRequest request, Callback<Result<coordinator::StateReply>> done) const;
  void answer(QueueQuestion question, Callback<Result<QueueReports>> done) const;

 private:
  void survey(QueueQuestion question, Callback<Result<QueueReport>> done) const;
  void when_idle(const std::string& queue, Callback<Status> done) const;
  // Passes a success on once the leaders have seen the queue as it is now.
  Callback<Status> after_leaders(std::string queue, Callback<Status> done) const;
};

}  // namespace baton::broker
