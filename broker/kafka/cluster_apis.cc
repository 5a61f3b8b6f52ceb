#include <algorithm>
#include <unordered_set>

#include "base/server/work_queue.h"
#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/leader_hints.h"
#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/replica_messages.h"

namespace baton::broker::kafka_door {
namespace {

using Topics = std::vector<Result<TopicPtr>>;

constexpr std::int8_t kBrokerEndpoints = 1;
constexpr ErrorCode kUnsupportedEndpointType{115};

// The nodes that have a listener of this name, with its address.
template <typename Encoded>
std::vector<Encoded> encode_nodes(const Api& api, std::string_view listener) {
  std::vector<Encoded> nodes;
  const auto roster = api.roster();
  for (const auto& [id, node] : roster->nodes) {
    if (auto encoded = encode_node<Encoded>(*roster, id, listener)) nodes.push_back(std::move(*encoded));
  }
  return nodes;
}

std::vector<NodeId> offline_among(std::vector<NodeId> nodes, const Roster& roster) {
  std::erase_if(nodes, [&](NodeId node) { return roster.node(node) != nullptr; });
  return nodes;
}

// With the partitions from `first` to before `end`.
template <typename Encoded>
Encoded encode_part_of_topic(const Roster& roster, const TopicInfo& topic, PartitionIndex first,
                             PartitionIndex end) {
  // A pattern that skips internal topics then does not read a record twice, in its topic and in a view.
  Encoded encoded{
      .name = topic.name, .topic_id = topic.id, .is_internal = is_internal_topic(topic.name) || topic.view};
  encoded.partitions.reserve(static_cast<std::size_t>(end - first));
  for (PartitionIndex index = first; index < end; ++index) {
    const PartitionState& state = topic.partition(index);
    const NodeId leader = roster.working_leader(state);
    encoded.partitions.push_back(
        {.error_code = leader == kNoNode ? ErrorCode::kLeaderNotAvailable : ErrorCode::kNone,
         .partition_index = index,
         .leader_id = leader,
         .leader_epoch = state.leader_epoch,
         .replica_nodes = plain_ids(state.holders()),
         .isr_nodes = plain_ids(roster.working_replicas(state)),
         .offline_replicas = plain_ids(offline_among(state.holders(), roster))});
  }
  return encoded;
}

kafka::MetadataResponseTopic encode_topic(const Api& api, const TopicInfo& topic) {
  return encode_part_of_topic<kafka::MetadataResponseTopic>(*api.roster(), topic, 0, topic.partition_count);
}

// The topics that a request asks for, each once: repeats would let a short request have an enormous answer.
struct Wanted {
  std::vector<std::string> names;
  std::vector<TopicId> ids;
};

Wanted distinct(const std::vector<kafka::MetadataRequestTopic>& topics) {
  Wanted wanted;
  std::unordered_set<std::string_view> names;
  std::unordered_set<TopicId> ids;
  for (const kafka::MetadataRequestTopic& topic : topics) {
    if (topic.name && topic.topic_id.is_nil()) {
      if (names.insert(*topic.name).second) wanted.names.push_back(*topic.name);
    } else if (ids.insert(topic.topic_id).second) {
      wanted.ids.push_back(topic.topic_id);
    }
  }
  return wanted;
}

// `named` has one for each of the wanted names.
std::vector<kafka::MetadataResponseTopic> encode_topics(const Api& api, const Wanted& wanted,
                                                        const Topics& named) {
  std::vector<kafka::MetadataResponseTopic> topics;
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (named[i]) {
      topics.push_back(encode_topic(api, **named[i]));
    } else {
      topics.push_back({.error_code = named[i].error().code, .name = wanted.names[i]});
    }
  }
  for (const TopicId& id : wanted.ids) {
    if (const Result<TopicPtr> topic = api.topics().find(id)) {
      topics.push_back(encode_topic(api, **topic));
    } else {
      topics.push_back({.error_code = topic.error().code, .name = std::nullopt, .topic_id = id});
    }
  }
  return topics;
}

void metadata(const Api& api, kafka::MetadataRequest& request, Reply<kafka::MetadataResponse> reply) {
  // The response has no way to say "ask another".
  if (const Status informed = api.check_informed(); !informed)
    return reply.call().refuse(informed.error().message);
  kafka::MetadataResponse response{
      .brokers = encode_nodes<kafka::MetadataResponseBroker>(api, reply.context().listener),
      .cluster_id = api.cluster_id().to_string(),
      .controller_id = api.controller_id()};
  response.cluster_authorized_operations = authorized_operations(
      request.include_cluster_authorized_operations, api.rights(), ResourceType::kCluster);
  auto finish = [api, reply, response = std::move(response),
                 with_operations = request.include_topic_authorized_operations](
                    std::vector<kafka::MetadataResponseTopic> topics) mutable {
    for (kafka::MetadataResponseTopic& topic : topics) {
      topic.topic_authorized_operations = authorized_operations(
          with_operations && topic.name, api.rights(), ResourceType::kTopic, topic.name.value_or(""));
    }
    response.topics = std::move(topics);
    reply(response);
  };

  if (!request.topics || (reply.context().version == 0 && request.topics->empty())) {
    std::vector<kafka::MetadataResponseTopic> all;
    for (const TopicPtr& topic : api.topics().all()) all.push_back(encode_topic(api, *topic));
    return finish(std::move(all));
  }
  const Wanted wanted = distinct(*request.topics);
  if (!request.allow_auto_topic_creation) {
    const auto find = [api](const std::string& name) { return api.topics().find(name); };
    return finish(encode_topics(api, wanted, outcome_of_each(wanted.names, find)));
  }
  api.topics().find_or_create(wanted.names,
                              [api, wanted, finish = std::move(finish)](const Topics& named) mutable {
                                finish(encode_topics(api, wanted, named));
                              });
}

// Sorted, and from the cursor on.
std::vector<std::string> names_to_describe(const Api& api,
                                           const kafka::DescribeTopicPartitionsRequest& request) {
  std::vector<std::string> names;
  for (const kafka::TopicToDescribe& topic : request.topics) names.push_back(topic.name);
  if (request.topics.empty()) {
    for (const TopicPtr& topic : api.topics().all()) names.push_back(topic->name);
  }
  drop_repeats(names);
  std::ranges::sort(names);
  if (request.cursor) names.erase(names.begin(), std::ranges::lower_bound(names, request.cursor->topic_name));
  return names;
}

void describe_topic_partitions(const Api& api, kafka::DescribeTopicPartitionsRequest& request,
                               Reply<kafka::DescribeTopicPartitionsResponse> reply) {
  if (const Status informed = api.check_informed(); !informed)
    return reply.call().refuse(informed.error().message);
  kafka::DescribeTopicPartitionsResponse response;
  PartitionIndex room = std::max(request.response_partition_limit, 1);
  for (const std::string& name : names_to_describe(api, request)) {
    const Result<TopicPtr> topic = api.topics().find(name);
    if (!topic) {
      response.topics.push_back({.error_code = topic.error().code, .name = name});
      continue;
    }
    const PartitionIndex count = (*topic)->partition_count;
    const bool resumes = request.cursor && request.cursor->topic_name == name;
    const PartitionIndex first = resumes ? std::clamp(request.cursor->partition_index, 0, count) : 0;
    const PartitionIndex end = first + std::min(room, count - first);
    if (room > 0) {
      auto& described = response.topics.emplace_back(
          encode_part_of_topic<kafka::DescribedTopic>(*api.roster(), **topic, first, end));
      described.topic_authorized_operations =
          authorized_operations(true, api.rights(), ResourceType::kTopic, name);
      // Baton's in-sync set never shrinks below a quorum, so it needs no further list of eligible replicas.
      for (kafka::DescribedPartition& partition : described.partitions)
        partition.last_known_elr = partition.eligible_leader_replicas.emplace();
    }
    room -= end - first;
    if (end == count) continue;
    response.next_cursor = {name, end};
    break;
  }
  reply(response);
}

void describe_cluster(const Api& api, kafka::DescribeClusterRequest& request,
                      Reply<kafka::DescribeClusterResponse> reply) {
  if (request.endpoint_type != kBrokerEndpoints) {
    return reply({.error_code = kUnsupportedEndpointType,
                  .error_message = "Baton has brokers only, and no separate controllers"});
  }
  reply({.cluster_id = api.cluster_id().to_string(),
         .controller_id = api.controller_id(),
         .brokers = encode_nodes<kafka::DescribeClusterBroker>(api, reply.context().listener),
         .cluster_authorized_operations = authorized_operations(request.include_cluster_authorized_operations,
                                                                api.rights(), ResourceType::kCluster)});
}

}  // namespace

void add_cluster_apis(Routes& routes) {
  routes.add(metadata);
  routes.add(describe_topic_partitions);
  routes.add(describe_cluster);
}

}  // namespace baton::broker::kafka_door
