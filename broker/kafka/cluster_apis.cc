#include <algorithm>
#include <unordered_set>

#include "broker/broker.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/cluster_messages.h"

namespace baton::broker::kafka_door {
namespace {

using Topics = std::vector<Result<TopicPtr>>;

// Everybody may do everything. Each bit is one of Kafka's ACL operations that applies to the resource.
constexpr std::int32_t kAllTopicOperations = 0b0'1101'1111'1000;
constexpr std::int32_t kAllClusterOperations = 0b1'1111'1010'0000;

constexpr std::int8_t kBrokerEndpoints = 1;
constexpr ErrorCode kUnsupportedEndpointType{115};

// The nodes that have a listener of this name, with its address.
template <typename Encoded>
std::vector<Encoded> encode_nodes(const Catalog& catalog, std::string_view listener) {
  std::vector<Encoded> nodes;
  const auto roster = catalog.roster();
  for (const auto& [id, node] : roster->nodes) {
    if (const Endpoint* endpoint = node.find(kDoorName, listener)) {
      nodes.push_back({node.id, endpoint->host, endpoint->port});
    }
  }
  return nodes;
}

std::vector<NodeId> offline_among(std::vector<NodeId> nodes, const Roster& roster) {
  std::erase_if(nodes, [&](NodeId node) { return roster.node(node) != nullptr; });
  return nodes;
}

kafka::MetadataResponseTopic encode_topic(const Catalog& catalog, const TopicInfo& topic) {
  const auto roster = catalog.roster();
  kafka::MetadataResponseTopic encoded{
      .name = topic.name, .topic_id = topic.id, .is_internal = is_internal_topic(topic.name)};
  encoded.partitions.reserve(static_cast<std::size_t>(topic.partition_count));
  for (PartitionIndex index = 0; index < topic.partition_count; ++index) {
    const PartitionState& state = topic.partition(index);
    const NodeId leader = roster->working_leader(state);
    encoded.partitions.push_back(
        {.error_code = leader == kNoNode ? ErrorCode::kLeaderNotAvailable : ErrorCode::kNone,
         .partition_index = index,
         .leader_id = leader,
         .leader_epoch = state.leader_epoch,
         .replica_nodes = state.holders(),
         .isr_nodes = roster->working_replicas(state),
         .offline_replicas = offline_among(state.holders(), *roster)});
  }
  return encoded;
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
std::vector<kafka::MetadataResponseTopic> encode_topics(const Catalog& catalog, const Wanted& wanted,
                                                        const Topics& named) {
  std::vector<kafka::MetadataResponseTopic> topics;
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (named[i]) {
      topics.push_back(encode_topic(catalog, **named[i]));
    } else {
      topics.push_back({.error_code = named[i].error().code, .name = wanted.names[i]});
    }
  }
  for (const TopicId& id : wanted.ids) {
    if (const Result<TopicPtr> topic = catalog.find(id)) {
      topics.push_back(encode_topic(catalog, **topic));
    } else {
      topics.push_back({.error_code = ErrorCode::kUnknownTopicId, .name = std::nullopt, .topic_id = id});
    }
  }
  return topics;
}

void metadata(Broker& broker, kafka::MetadataRequest& request, const Context& context,
              Reply<kafka::MetadataResponse> reply) {
  // The response has no way to say "ask another".
  if (const Status informed = broker.check_informed(); !informed)
    return reply.call().refuse(informed.error().message);
  const Catalog& catalog = broker.catalog();
  kafka::MetadataResponse response{
      .brokers = encode_nodes<kafka::MetadataResponseBroker>(catalog, context.listener),
      .cluster_id = broker.cluster_id().to_string(),
      .controller_id = broker.controller_id()};
  if (request.include_cluster_authorized_operations) {
    response.cluster_authorized_operations = kAllClusterOperations;
  }
  auto finish = [reply, response = std::move(response),
                 with_operations = request.include_topic_authorized_operations](
                    std::vector<kafka::MetadataResponseTopic> topics) mutable {
    for (kafka::MetadataResponseTopic& topic : topics) {
      if (with_operations) topic.topic_authorized_operations = kAllTopicOperations;
    }
    response.topics = std::move(topics);
    reply(response);
  };

  if (!request.topics || (context.version == 0 && request.topics->empty())) {
    std::vector<kafka::MetadataResponseTopic> all;
    for (const TopicPtr& topic : catalog.topics()) all.push_back(encode_topic(catalog, *topic));
    return finish(std::move(all));
  }
  const Wanted wanted = distinct(*request.topics);
  if (!request.allow_auto_topic_creation) {
    const auto find = [&catalog](const std::string& name) { return catalog.find(name); };
    return finish(encode_topics(catalog, wanted, outcome_of_each(wanted.names, find)));
  }
  broker.topics().find_or_create(wanted.names,
                                 [&catalog, wanted, finish = std::move(finish)](const Topics& named) mutable {
                                   finish(encode_topics(catalog, wanted, named));
                                 });
}

void describe_cluster(Broker& broker, kafka::DescribeClusterRequest& request, const Context& context,
                      Reply<kafka::DescribeClusterResponse> reply) {
  if (request.endpoint_type != kBrokerEndpoints) {
    return reply({.error_code = kUnsupportedEndpointType,
                  .error_message = "Baton has brokers only, and no separate controllers"});
  }
  reply({.cluster_id = broker.cluster_id().to_string(),
         .controller_id = broker.controller_id(),
         .brokers = encode_nodes<kafka::DescribeClusterBroker>(broker.catalog(), context.listener),
         .cluster_authorized_operations = request.include_cluster_authorized_operations
                                              ? kAllClusterOperations
                                              : kafka::kOperationsOmitted});
}

}  // namespace

void add_cluster_apis(Routes& routes, Broker& broker) {
  routes.add(broker, metadata);
  routes.add(broker, describe_cluster);
}

}  // namespace baton::broker::kafka_door
