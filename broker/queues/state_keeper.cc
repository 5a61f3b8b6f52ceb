#include "broker/queues/state_keeper.h"

#include <utility>

#include "broker/queues/queue_messages.h"
#include "proto/partitioner.h"

namespace baton::broker {

Result<std::unique_ptr<QueueStateKeeper>> QueueStateKeeper::open(
    const std::filesystem::path& folder, NodeId self, const Catalog& catalog, Peers& peers,
    const coordinator::Runtime::Dependencies& dependencies) {
  std::unique_ptr<QueueStateKeeper> keeper(new QueueStateKeeper(self, catalog, peers));
  const auto make_shard = [is_read = std::bind_front(&QueueStateKeeper::is_read, keeper.get())] {
    return std::make_unique<coordinator::QueueStateShard>(is_read);
  };
  const coordinator::Runtime::Definition definition{.topic = std::string(kQueuesTopic),
                                                    .make_machine = make_shard,
                                                    .sweep_interval = std::chrono::minutes(1),
                                                    .is_optional = true};
  BATON_ASSIGN(keeper->runtime_, coordinator::Runtime::open(folder, definition, dependencies));
  return keeper;
}

void QueueStateKeeper::submit(std::shared_ptr<const coordinator::StateRequest> request, Done done) {
  const Result<PartitionIndex> partition = partition_of(request->queue);
  if (!partition) return done(std::unexpected(partition.error()));
  const NodeId keeper = catalog_.leader_of({std::string(kQueuesTopic), *partition});
  if (keeper == self_) return submit_here(std::move(request), std::move(done));
  if (keeper == kNoNode)
    return done(fail(ErrorCode::kCoordinatorNotAvailable, "{}/{} has no leader", kQueuesTopic, *partition));
  peers_.call(keeper, encode_state_request(*request), Rights::unlimited(),
              [request, done = std::move(done)](const NodeReply& reply) mutable {
                if (!reply) return done(std::unexpected(reply.error()));
                done(decode_state_reply(static_cast<const peer::KeepQueueStateResponse&>(**reply), *request));
              });
}

void QueueStateKeeper::submit_here(std::shared_ptr<const coordinator::StateRequest> request, Done done) {
  const Result<PartitionIndex> partition = partition_of(request->queue);
  if (!partition) return done(std::unexpected(partition.error()));
  runtime_->submit(*partition, coordinator::Runtime::Urgency::kBrief,
                   [request = std::move(request), done = std::move(done)](
                       const Result<coordinator::Runtime::MachineAccess>& access) mutable {
                     if (!access) return done(std::unexpected(access.error()));
                     auto& shard = static_cast<coordinator::QueueStateShard&>(access->machine);
                     access->step.reply(done, shard.handle(*request, access->step));
                   });
}

Result<PartitionIndex> QueueStateKeeper::partition_of(std::string_view queue) const {
  BATON_ASSIGN(const TopicPtr topic, catalog_.find(kQueuesTopic));
  return partition_for_group(queue, topic->partition_count);
}

bool QueueStateKeeper::is_read(std::string_view queue, const queue_topic::PartitionKey& key) const {
  const Result<GroupPtr> group = catalog_.find_queue(queue);
  const Result<TopicPtr> topic = catalog_.find(key.topic_id);
  if (!group || !topic) return false;
  const auto& topics = (*group)->queue->topics;
  const auto subscription = topics.find((*topic)->name);
  return subscription != topics.end() && subscription->second.id == key.subscription;
}

}  // namespace baton::broker
