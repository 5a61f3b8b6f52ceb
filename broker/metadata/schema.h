#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "broker/metadata/model.h"

// The metadata store's keys and values. proto/baton/stored/metadata.proto defines the values.
//
//   cluster                 Cluster
//   producer-ids            ProducerIds
//   nodes/<id>              Node
//   topics/<name>           Topic
//   pages/<topic id>/<n>    PartitionPage
//   leftovers/<topic id>    Leftovers
namespace baton::broker::schema {

inline constexpr std::string_view kClusterKey = "cluster";
inline constexpr std::string_view kProducerIdsKey = "producer-ids";

std::string node_key(NodeId node);
std::string topic_key(std::string_view name);
std::string page_key(const TopicId& topic, std::int32_t page);
std::string leftovers_key(const TopicId& topic);

struct NodeKey {
  NodeId node;
};
struct TopicKey {
  std::string name;
};
struct PageKey {
  TopicId topic;
  std::int32_t page;
};
struct LeftoversKey {
  TopicId topic;
};
// Monostate stands for any other key.
using Key = std::variant<std::monostate, NodeKey, TopicKey, PageKey, LeftoversKey>;

Key parse_key(std::string_view key);

std::string encode_cluster(const Uuid& id);
// Fails if the metadata is in a newer format.
Result<Uuid> decode_cluster(const std::string& value);

std::string encode_producer_ids(ProducerId next);
Result<ProducerId> decode_producer_ids(const std::string& value);

std::string encode_node(const std::vector<Endpoint>& endpoints);
Result<std::vector<Endpoint>> decode_node(const std::string& value);

// A topic's value holds neither its name, nor its revision, nor its pages.
std::string encode_topic(const TopicInfo& topic);
Result<TopicInfo> decode_topic(const std::string& value);

std::string encode_page(const std::vector<PartitionState>& partitions);
Result<std::vector<PartitionState>> decode_page(const std::string& value);

std::string encode_leftovers(const std::string& topic);
Result<std::string> decode_leftovers(const std::string& value);

}  // namespace baton::broker::schema
