#include "broker/metadata/schema.h"

#include "baton/stored/metadata.pb.h"
#include "proto/support/text.h"

namespace baton::broker::schema {
namespace {

constexpr std::int32_t kFormatVersion = 1;

template <typename Message>
Result<Message> parse(const std::string& value) {
  Message message;
  if (!message.ParseFromString(value)) {
    return fail(ErrorCode::kKafkaStorageError, "the metadata holds a damaged {}", message.GetTypeName());
  }
  return message;
}

Result<Uuid> parse_id(const std::string& raw) {
  const std::optional<Uuid> id = Uuid::from_bytes(raw);
  if (!id) return fail(ErrorCode::kKafkaStorageError, "the metadata holds a damaged id");
  return *id;
}

}  // namespace

std::string node_key(NodeId node) { return fmt::format("nodes/{}", node); }

std::string topic_key(std::string_view name) { return fmt::format("topics/{}", name); }

std::string page_key(const TopicId& topic, std::int32_t page) {
  return fmt::format("pages/{}/{}", topic.to_string(), page);
}

std::string leftovers_key(const TopicId& topic) { return fmt::format("leftovers/{}", topic.to_string()); }

Key parse_key(std::string_view key) {
  const std::vector<std::string_view> parts = split_list(key, '/');
  if (parts.size() < 2) return {};
  const std::string_view kind = parts.front();
  const std::optional<TopicId> id = Uuid::parse(parts[1]);
  const std::optional<std::int64_t> number = parse_integer(parts.back());

  if (kind == "nodes" && number) return NodeKey{static_cast<NodeId>(*number)};
  if (kind == "topics") return TopicKey{std::string(parts[1])};
  if (kind == "pages" && id && number) return PageKey{*id, static_cast<std::int32_t>(*number)};
  if (kind == "leftovers" && id) return LeftoversKey{*id};
  return {};
}

std::string encode_cluster(const Uuid& id) {
  stored::Cluster cluster;
  cluster.set_format_version(kFormatVersion);
  cluster.set_id(std::string(id.raw()));
  return cluster.SerializeAsString();
}

Result<Uuid> decode_cluster(const std::string& value) {
  BATON_ASSIGN(const auto cluster, parse<stored::Cluster>(value));
  if (cluster.format_version() > kFormatVersion) {
    return fail(ErrorCode::kUnsupportedVersion,
                "the metadata has format version {}, but this batond knows only {}", cluster.format_version(),
                kFormatVersion);
  }
  return parse_id(cluster.id());
}

std::string encode_producer_ids(ProducerId next) {
  stored::ProducerIds ids;
  ids.set_next(next);
  return ids.SerializeAsString();
}

Result<ProducerId> decode_producer_ids(const std::string& value) {
  BATON_ASSIGN(const auto ids, parse<stored::ProducerIds>(value));
  return ids.next();
}

std::string encode_node(const std::vector<Endpoint>& endpoints) {
  stored::Node node;
  for (const Endpoint& endpoint : endpoints) {
    stored::Node::Endpoint& added = *node.add_endpoints();
    added.set_door(endpoint.door);
    added.set_listener(endpoint.listener);
    added.set_host(endpoint.host);
    added.set_port(endpoint.port);
  }
  return node.SerializeAsString();
}

Result<std::vector<Endpoint>> decode_node(const std::string& value) {
  BATON_ASSIGN(const auto node, parse<stored::Node>(value));
  std::vector<Endpoint> endpoints;
  for (const stored::Node::Endpoint& endpoint : node.endpoints()) {
    endpoints.push_back({.door = endpoint.door(),
                         .listener = endpoint.listener(),
                         .host = endpoint.host(),
                         .port = static_cast<std::uint16_t>(endpoint.port())});
  }
  return endpoints;
}

std::string encode_topic(const TopicInfo& topic) {
  stored::Topic message;
  message.set_id(std::string(topic.id.raw()));
  message.set_partition_count(topic.partition_count);
  for (const auto& [name, setting] : topic.settings) (*message.mutable_settings())[name] = setting;
  return message.SerializeAsString();
}

Result<TopicInfo> decode_topic(const std::string& value) {
  BATON_ASSIGN(const auto message, parse<stored::Topic>(value));
  TopicInfo topic{.partition_count = message.partition_count()};
  BATON_ASSIGN(topic.id, parse_id(message.id()));
  for (const auto& setting : message.settings()) topic.settings.emplace(setting.first, setting.second);
  return topic;
}

std::string encode_page(const std::vector<PartitionState>& partitions) {
  stored::PartitionPage page;
  for (const PartitionState& state : partitions) {
    stored::PartitionPage::Partition& added = *page.add_partitions();
    added.set_leader(state.leader);
    added.set_leader_epoch(state.leader_epoch);
    added.mutable_replicas()->Add(state.replicas.begin(), state.replicas.end());
    added.mutable_in_sync()->Add(state.in_sync.begin(), state.in_sync.end());
  }
  return page.SerializeAsString();
}

Result<std::vector<PartitionState>> decode_page(const std::string& value) {
  BATON_ASSIGN(const auto page, parse<stored::PartitionPage>(value));
  std::vector<PartitionState> partitions;
  partitions.reserve(static_cast<std::size_t>(page.partitions_size()));
  for (const stored::PartitionPage::Partition& state : page.partitions()) {
    partitions.push_back({.leader = state.leader(),
                          .leader_epoch = state.leader_epoch(),
                          .replicas = {state.replicas().begin(), state.replicas().end()},
                          .in_sync = {state.in_sync().begin(), state.in_sync().end()}});
  }
  return partitions;
}

std::string encode_leftovers(const std::string& topic) {
  stored::Leftovers leftovers;
  leftovers.set_topic(topic);
  return leftovers.SerializeAsString();
}

Result<std::string> decode_leftovers(const std::string& value) {
  BATON_ASSIGN(const auto leftovers, parse<stored::Leftovers>(value));
  return leftovers.topic();
}

}  // namespace baton::broker::schema
