#include <set>

#include "broker/api/cluster_api.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/replica_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::int8_t kPreferredElection = 0;
constexpr std::int8_t kUncleanElection = 1;

// Nothing stands for all of them.
template <typename Topic>
PartitionSelection decode_selection(const std::optional<std::vector<Topic>>& topics,
                                    std::string Topic::* name, std::vector<std::int32_t> Topic::* indexes) {
  if (!topics) return std::nullopt;
  std::set<TopicPartition> selected;
  for (const Topic& topic : *topics) {
    for (const PartitionIndex index : topic.*indexes) selected.insert(partition_of(topic.*name, index));
  }
  return selected;
}

PartitionSelection decode_selection(const std::optional<std::vector<kafka::PartitionsOfTopic>>& topics) {
  return decode_selection(topics, &kafka::PartitionsOfTopic::topic, &kafka::PartitionsOfTopic::partitions);
}

// For a response that is built in the order of its topics.
template <typename Topic>
Topic& topic_named(std::vector<Topic>& topics, std::string Topic::* name, const std::string& wanted) {
  if (topics.empty() || topics.back().*name != wanted) topics.emplace_back().*name = wanted;
  return topics.back();
}

void describe_log_dirs(const Api& api, kafka::DescribeLogDirsRequest& request,
                       Reply<kafka::DescribeLogDirsResponse> reply) {
  api.cluster().describe_folder(decode_selection(request.topics), [reply](const Result<FolderUsage>& folder) {
    if (!folder) return reply({.error_code = folder.error().code});
    kafka::DescribeLogDirsResult result{.log_dir = folder->path,
                                        .total_bytes = folder->total_bytes,
                                        .usable_bytes = folder->usable_bytes,
                                        .is_cordoned = folder->is_draining};
    for (const FolderUsage::Log& log : folder->logs) {
      topic_named(result.topics, &kafka::DescribeLogDirsTopic::name, log.where.topic)
          .partitions.push_back({log.where.partition, log.size_bytes});
    }
    reply({.results = {std::move(result)}});
  });
}

// A node has one folder, so a replica is either where it is wanted or cannot go there.
void alter_replica_log_dirs(const Api& api, kafka::AlterReplicaLogDirsRequest& request,
                            Reply<kafka::AlterReplicaLogDirsResponse> reply) {
  kafka::AlterReplicaLogDirsResponse response;
  for (const kafka::AlterReplicaLogDir& folder : request.dirs) {
    for (const kafka::AlterReplicaLogDirTopic& topic : folder.topics) {
      auto& results = response.results.emplace_back(topic.name).partitions;
      for (const PartitionIndex index : topic.partitions)
        results.push_back({index, error_code_of(api.cluster().check_in_folder(partition_of(topic.name, index),
                                                                              folder.path))});
    }
  }
  reply(response);
}

void alter_reassignments(const Api& api, kafka::AlterPartitionReassignmentsRequest& request,
                         Reply<kafka::AlterPartitionReassignmentsResponse> reply) {
  std::vector<Reassignment> wanted;
  kafka::AlterPartitionReassignmentsResponse response{.allow_replication_factor_change =
                                                          request.allow_replication_factor_change};
  for (const kafka::ReassignableTopic& topic : request.topics) {
    auto& results = response.responses.emplace_back(topic.name).partitions;
    for (const kafka::ReassignablePartition& partition : topic.partitions) {
      results.push_back({partition.partition_index});
      wanted.push_back({.where = partition_of(topic.name, partition.partition_index),
                        .may_resize = request.allow_replication_factor_change});
      if (partition.replicas)
        wanted.back().replicas.emplace(partition.replicas->begin(), partition.replicas->end());
    }
  }
  api.cluster().reassign(
      std::move(wanted), [reply, response = std::move(response)](const Result<Each<void>>& outcomes) mutable {
        if (!outcomes) return reply(with_outcome(kafka::AlterPartitionReassignmentsResponse{}, outcomes));
        auto outcome = outcomes->begin();
        for (kafka::ReassignableTopicResponse& topic : response.responses) {
          for (auto& partition : topic.partitions) partition = with_outcome(partition, *outcome++);
        }
        reply(response);
      });
}

std::vector<std::int32_t> not_among(std::vector<NodeId> nodes, const std::vector<NodeId>& others) {
  std::erase_if(nodes, [&](NodeId node) { return has_node(others, node); });
  return plain_ids(nodes);
}

void list_reassignments(const Api& api, kafka::ListPartitionReassignmentsRequest& request,
                        Reply<kafka::ListPartitionReassignmentsResponse> reply) {
  using Asked = kafka::ListPartitionReassignmentsTopics;
  api.cluster().list_moves(
      decode_selection(request.topics, &Asked::name, &Asked::partition_indexes),
      [reply](const Result<MovingPartitions>& moving) {
        kafka::ListPartitionReassignmentsResponse response;
        if (!moving) return reply(with_outcome(response, moving));
        for (const auto& [where, state] : *moving) {
          // As in Kafka, the target comes first.
          std::vector<std::int32_t> replicas = plain_ids(state.target);
          const std::vector<std::int32_t> leaving = not_among(state.holders(), state.target);
          replicas.insert(replicas.end(), leaving.begin(), leaving.end());
          topic_named(response.topics, &kafka::OngoingTopicReassignment::name, where.topic)
              .partitions.push_back(
                  {where.partition, replicas, not_among(state.target, state.origin()), leaving});
        }
        reply(response);
      });
}

void elect_leaders(const Api& api, kafka::ElectLeadersRequest& request,
                   Reply<kafka::ElectLeadersResponse> reply) {
  if (request.election_type != kPreferredElection && request.election_type != kUncleanElection)
    return reply({.error_code = ErrorCode::kInvalidRequest});
  const PartitionSelection selection = decode_selection(request.topic_partitions);
  api.cluster().elect(
      request.election_type == kUncleanElection ? Election::kUnclean : Election::kPreferred, selection,
      [reply, selection](const Result<ElectionOutcomes>& outcomes) {
        kafka::ElectLeadersResponse response{.error_code = error_code_of(outcomes)};
        const auto add = [&](const TopicPartition& where, const auto& outcome) {
          topic_named(response.replica_election_results, &kafka::ReplicaElectionResult::topic, where.topic)
              .partition_result.push_back(with_outcome(kafka::ElectionResult{where.partition}, outcome));
        };
        if (outcomes) {
          for (const auto& [where, outcome] : *outcomes) add(where, outcome);
        } else if (selection) {
          // Version 0 has no error for the whole request.
          for (const TopicPartition& where : *selection) add(where, outcomes);
        }
        reply(response);
      });
}

// Baton's quorum is etcd, whose members are no brokers. So the controller is shown as the one voter, and the
// other live nodes as observers. An offset is a revision of the metadata, which a node knows only of itself.
void describe_quorum(const Api& api, kafka::DescribeQuorumRequest& /*request*/,
                     Reply<kafka::DescribeQuorumResponse> reply) {
  const Result<Revision> revision = api.cluster().metadata_revision();
  if (!revision) return reply(with_outcome(kafka::DescribeQuorumResponse{}, revision));
  kafka::QuorumPartition quorum{.leader_id = api.controller_id(), .high_watermark = *revision};
  const auto roster = api.roster();
  for (const auto& [id, node] : roster->nodes) {
    const bool leads = id == quorum.leader_id;
    (leads ? quorum.current_voters : quorum.observers)
        .push_back(
            {.replica_id = id, .log_end_offset = leads || id == api.node_id() ? *revision : Revision{-1}});
  }
  reply({.topics = {{"__cluster_metadata", {std::move(quorum)}}}});
}

}  // namespace

void add_replica_apis(Routes& routes) {
  routes.add(describe_log_dirs);
  routes.add(alter_replica_log_dirs);
  routes.add(alter_reassignments);
  routes.add(list_reassignments);
  routes.add(elect_leaders);
  routes.add(describe_quorum);
}

}  // namespace baton::broker::kafka_door
