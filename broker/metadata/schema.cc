#include "broker/metadata/schema.h"

#include <absl/strings/str_replace.h>
#include "base/text.h"
#include "baton/stored/metadata.pb.h"
#include "proto/acl_messages.h"
#include "proto/mirror_messages.h"
#include "proto/quota_messages.h"
#include "proto/view_settings.h"

namespace baton::broker::schema {
namespace {

// Release 0.1.0 knows nothing of feature levels, so the format rises with the first of them to lock it out.
constexpr std::int32_t kFirstFormatVersion = 1;
constexpr std::int32_t kFormatVersion = 2;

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

std::string member_key(NodeId node) { return fmt::format("{}{}", kMembersPrefix, node); }

std::string node_key(NodeId node) { return fmt::format("{}{}", kNodesPrefix, node); }

std::string clock_key(NodeId node) { return fmt::format("clocks/{}", node); }

std::string ban_key(std::string_view topic) { return fmt::format("bans/{}", topic); }

std::string topic_key(std::string_view name) { return fmt::format("{}{}", kTopicsPrefix, name); }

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

  using enum Key::Kind;
  if (kind == "members" && number) return {.kind = kMember, .node = static_cast<NodeId>(*number)};
  if (kind == "nodes" && number) return {.kind = kNode, .node = static_cast<NodeId>(*number)};
  if (kind == "clocks" && number) return {.kind = kClock, .node = static_cast<NodeId>(*number)};
  if (kind == "bans") return {.kind = kBan, .topic = std::string(parts[1])};
  if (kind == "topics") return {.kind = kTopic, .topic = std::string(parts[1])};
  if (kind == "pages" && id && number)
    return {.kind = kPage, .topic_id = *id, .page = static_cast<std::int32_t>(*number)};
  if (kind == "leftovers" && id) return {.kind = kLeftovers, .topic_id = *id};
  return {};
}

bool is_transient(std::string_view key) {
  return key == kBarrierKey || key == kControllerKey || key.starts_with(kNodesPrefix);
}

bool is_definition(std::string_view key) {
  return key.starts_with(kTopicsPrefix) || key.starts_with(kGroupsPrefix) || key.starts_with(kUsersPrefix) ||
         key.starts_with(kAclsPrefix) || key.starts_with(kQuotasPrefix) || key.starts_with(kMirrorsPrefix) ||
         key == kSettingsKey;
}

std::string encode_cluster(const ClusterRecord& record) {
  stored::Cluster cluster;
  cluster.set_format_version(record.level == kLevelOfRelease01 ? kFirstFormatVersion : kFormatVersion);
  cluster.set_feature_level(record.level);
  cluster.set_id(std::string(record.id.raw()));
  cluster.set_importing(record.importing);
  cluster.set_recovery_count(record.recovery_count);
  cluster.set_recovered_revision(record.recovered_revision);
  return cluster.SerializeAsString();
}

Result<ClusterRecord> decode_cluster(const std::string& value) {
  BATON_ASSIGN(const auto cluster, parse<stored::Cluster>(value));
  if (cluster.format_version() > kFormatVersion) {
    return fail(ErrorCode::kUnsupportedVersion,
                "the metadata has format version {}, but this batond knows only {}", cluster.format_version(),
                kFormatVersion);
  }
  if (cluster.feature_level() > kSupportedLevel) {
    return fail(ErrorCode::kUnsupportedVersion,
                "the cluster is at feature level {}, but this batond supports only {}; start a newer one",
                cluster.feature_level(), kSupportedLevel);
  }
  BATON_ASSIGN(const Uuid id, parse_id(cluster.id()));
  return ClusterRecord{id, cluster.importing(), cluster.feature_level(), cluster.recovery_count(),
                       cluster.recovered_revision()};
}

Result<std::optional<ClusterRecord>> find_cluster(const Entries& entries) {
  const Entry* entry = entries.find(kClusterKey);
  if (entry == nullptr) return std::nullopt;
  return decode_cluster(*entry->value);
}

std::string encode_controller(NodeId node) {
  stored::Controller controller;
  controller.set_node(node);
  return controller.SerializeAsString();
}

Result<NodeId> decode_controller(const std::string& value) {
  BATON_ASSIGN(const auto controller, parse<stored::Controller>(value));
  return controller.node();
}

std::string encode_move_rate(std::uint64_t bytes_per_second) {
  stored::MoveRate rate;
  rate.set_bytes_per_second(bytes_per_second);
  return rate.SerializeAsString();
}

Result<std::uint64_t> decode_move_rate(const std::string& value) {
  BATON_ASSIGN(const auto rate, parse<stored::MoveRate>(value));
  return rate.bytes_per_second();
}

std::string encode_live_settings(const LiveSettings& live) {
  stored::LiveSettings message;
  message.mutable_values()->insert(live.values.begin(), live.values.end());
  return message.SerializeAsString();
}

Result<LiveSettings> decode_live_settings(const std::string& value) {
  BATON_ASSIGN(const auto message, parse<stored::LiveSettings>(value));
  return LiveSettings{{message.values().begin(), message.values().end()}};
}

// A length keeps the two names apart, whatever they hold.
std::string quota_key(const QuotaEntity& entity) {
  const auto part = [](const std::optional<std::string>& name) {
    return name ? fmt::format("{}:{}", name->size(), *name) : "-";
  };
  return fmt::format("{}{}/{}", kQuotasPrefix, part(entity.user), part(entity.client_id));
}

std::string encode_quota(const Quota& quota) {
  stored::Quota message;
  encode_quota_entity(quota.entity, message);
  message.mutable_limits()->insert(quota.limits.begin(), quota.limits.end());
  return message.SerializeAsString();
}

Result<Quota> decode_quota(const std::string& value) {
  BATON_ASSIGN(const auto message, parse<stored::Quota>(value));
  return Quota{decode_quota_entity(message), {message.limits().begin(), message.limits().end()}};
}

std::string encode_member(const Member& member) {
  stored::Member message;
  message.set_disk(std::string(member.disk.raw()));
  message.set_run(member.run);
  message.set_incarnation(member.incarnation);
  message.set_disk_since(member.disk_since);
  message.set_draining(member.draining);
  message.set_version(member.release.version);
  message.set_feature_level(member.release.level);
  message.set_rack(member.rack);
  return message.SerializeAsString();
}

Result<Member> decode_member(const Entry& entry) {
  BATON_ASSIGN(const auto message, parse<stored::Member>(*entry.value));
  BATON_ASSIGN(const Uuid disk, parse_id(message.disk()));
  Member member{disk,          message.run(), message.incarnation(), message.disk_since(), message.draining(),
                entry.revision};
  if (!message.version().empty()) member.release = {message.version(), message.feature_level()};
  member.rack = message.rack();
  return member;
}

std::string encode_clock(const ClockReport& report) {
  stored::Clock clock;
  clock.set_sure_time(report.sure.count());
  clock.set_wall_time(report.wall.count());
  return clock.SerializeAsString();
}

Result<ClockReport> decode_clock(const std::string& value) {
  BATON_ASSIGN(const auto clock, parse<stored::Clock>(value));
  return ClockReport{Millis(clock.sure_time()), Millis(clock.wall_time())};
}

std::string encode_ban(const AutoCreationBan& ban) {
  stored::AutoCreationBan message;
  message.set_reason(printable(ban.reason));
  message.set_asked_at(ban.asked_at);
  return message.SerializeAsString();
}

Result<AutoCreationBan> decode_ban(const Entry& entry) {
  BATON_ASSIGN(const auto message, parse<stored::AutoCreationBan>(*entry.value));
  return AutoCreationBan{message.reason(), message.asked_at(), entry.revision};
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

std::string encode_node(const NodeInfo& info) {
  stored::Node node;
  node.set_phase(static_cast<stored::Node::Phase>(info.phase));
  node.mutable_unreachable()->Add(info.unreachable.begin(), info.unreachable.end());
  node.set_lease_ms(info.lease_time.count());
  for (const Endpoint& endpoint : info.endpoints) {
    stored::Node::Endpoint& added = *node.add_endpoints();
    added.set_door(endpoint.door);
    added.set_listener(endpoint.listener);
    added.set_host(endpoint.host);
    added.set_port(endpoint.port);
  }
  return node.SerializeAsString();
}

Result<NodeInfo> decode_node(NodeId id, const std::string& value) {
  BATON_ASSIGN(const auto node, parse<stored::Node>(value));
  std::vector<Endpoint> endpoints;
  for (const stored::Node::Endpoint& endpoint : node.endpoints()) {
    endpoints.push_back({.door = endpoint.door(),
                         .listener = endpoint.listener(),
                         .host = endpoint.host(),
                         .port = static_cast<std::uint16_t>(endpoint.port())});
  }
  return NodeInfo{id,
                  std::move(endpoints),
                  static_cast<NodeInfo::Phase>(node.phase()),
                  {node.unreachable().begin(), node.unreachable().end()},
                  Millis(node.lease_ms())};
}

std::string encode_topic(const TopicInfo& topic) {
  stored::Topic message;
  message.set_id(std::string(topic.id.raw()));
  message.set_partition_count(topic.partition_count);
  for (const auto& [name, setting] : topic.settings) (*message.mutable_settings())[name] = setting;
  if (const std::optional<MirrorLink>& link = topic.mirror) {
    stored::MirrorLink& out = *message.mutable_mirror();
    out.set_mirror_id(std::string(link->mirror_id.raw()));
    out.set_source_id(std::string(link->source_id.raw()));
    out.set_phase(std::to_underlying(link->phase));
    out.set_cause(link->cause);
    out.set_created_at(link->created_at);
    out.set_needs_all(link->needs_all);
    out.set_give_up_at(link->give_up_at);
    encode_aborted(link->aborted, out);
  }
  return message.SerializeAsString();
}

Result<TopicInfo> decode_topic(const std::string& value) {
  BATON_ASSIGN(const auto message, parse<stored::Topic>(value));
  TopicInfo topic{.partition_count = message.partition_count()};
  BATON_ASSIGN(topic.id, parse_id(message.id()));
  for (const auto& setting : message.settings()) topic.settings.emplace(setting.first, setting.second);
  if (message.has_mirror()) {
    const stored::MirrorLink& in = message.mirror();
    topic.mirror = {{},
                    {},
                    in.created_at(),
                    static_cast<MirrorLink::Phase>(in.phase()),
                    in.cause(),
                    in.give_up_at(),
                    in.needs_all(),
                    decode_aborted(in)};
    BATON_ASSIGN(topic.mirror->mirror_id, parse_id(in.mirror_id()));
    BATON_ASSIGN(topic.mirror->source_id, parse_id(in.source_id()));
  }
  if (defines_view(topic.settings)) {
    BATON_ASSIGN(topic.view, view_of_settings(topic.settings));
  }
  return topic;
}

std::string encode_page(const std::vector<PartitionState>& partitions) {
  stored::PartitionPage page;
  for (const PartitionState& state : partitions) {
    stored::PartitionPage::Partition& added = *page.add_partitions();
    added.set_leader(state.leader);
    added.set_leader_epoch(state.leader_epoch);
    added.mutable_replicas()->Add(state.replicas.begin(), state.replicas.end());
    for (const Replica& replica : state.in_sync) {
      added.add_in_sync(replica.node);
      added.add_incarnations(replica.incarnation);
    }
    added.set_leader_run(state.leader_run);
    added.mutable_target()->Add(state.target.begin(), state.target.end());
    added.mutable_erasing()->Add(state.erasing.begin(), state.erasing.end());
    added.mutable_interim()->Add(state.interim.begin(), state.interim.end());
  }
  return page.SerializeAsString();
}

Result<std::vector<PartitionState>> decode_page(const std::string& value) {
  BATON_ASSIGN(const auto page, parse<stored::PartitionPage>(value));
  std::vector<PartitionState> partitions;
  partitions.reserve(static_cast<std::size_t>(page.partitions_size()));
  for (const stored::PartitionPage::Partition& state : page.partitions()) {
    if (state.replicas().empty() || state.in_sync_size() != state.incarnations_size()) {
      return fail(ErrorCode::kKafkaStorageError, "the metadata holds a damaged partition");
    }
    std::vector<Replica> in_sync;
    for (int i = 0; i < state.in_sync_size(); ++i)
      in_sync.push_back({state.in_sync(i), state.incarnations(i)});
    partitions.push_back({.leader = state.leader(),
                          .leader_run = state.leader_run(),
                          .leader_epoch = state.leader_epoch(),
                          .replicas = {state.replicas().begin(), state.replicas().end()},
                          .in_sync = std::move(in_sync),
                          .target = {state.target().begin(), state.target().end()},
                          .erasing = {state.erasing().begin(), state.erasing().end()},
                          .interim = {state.interim().begin(), state.interim().end()}});
  }
  return partitions;
}

std::string encode_leftovers(const Leftovers& leftovers) {
  stored::Leftovers message;
  message.set_topic(leftovers.topic);
  message.mutable_nodes()->Add(leftovers.nodes.begin(), leftovers.nodes.end());
  return message.SerializeAsString();
}

Result<Leftovers> decode_leftovers(const TopicId& id, const Entry& entry) {
  BATON_ASSIGN(const auto message, parse<stored::Leftovers>(*entry.value));
  // The name becomes part of a path that is deleted.
  BATON_TRY(check_topic_name(message.topic()));
  return Leftovers{id, message.topic(), {message.nodes().begin(), message.nodes().end()}, entry.revision};
}

std::string group_key(std::string_view name) { return fmt::format("{}{}", kGroupsPrefix, name); }

std::string encode_group(const GroupInfo& group) {
  stored::Group message;
  for (const auto& [name, setting] : group.settings) (*message.mutable_settings())[name] = setting;
  if (!group.queue) return message.SerializeAsString();
  message.mutable_queue()->set_paused(group.queue->is_paused);
  for (const auto& [name, subscription] : group.queue->topics) {
    stored::Group::Subscription& added = (*message.mutable_queue()->mutable_topics())[name];
    added.set_id(std::string(subscription.id.raw()));
    added.set_topic_id(std::string(subscription.topic_id.raw()));
    added.set_partition_count(subscription.partition_count);
  }
  return message.SerializeAsString();
}

Result<GroupInfo> decode_group(const Entry& entry) {
  BATON_ASSIGN(const auto message, parse<stored::Group>(*entry.value));
  GroupInfo group{.name = entry.key.substr(kGroupsPrefix.size()), .revision = entry.revision};
  for (const auto& setting : message.settings()) group.settings.emplace(setting.first, setting.second);
  group.config = read_group_config(group.name, group.settings);
  if (!message.has_queue()) return group;
  group.queue.emplace().is_paused = message.queue().paused();
  for (const auto& topic : message.queue().topics()) {
    QueueTopic& subscription = group.queue->topics[topic.first];
    BATON_ASSIGN(subscription.id, parse_id(topic.second.id()));
    BATON_ASSIGN(subscription.topic_id, parse_id(topic.second.topic_id()));
    subscription.partition_count = topic.second.partition_count();
  }
  return group;
}

std::string user_key(std::string_view name) { return fmt::format("{}{}", kUsersPrefix, name); }

// Only the name, which comes last, can hold a slash.
std::string rule_key(const Acl& acl) {
  const auto field = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"%", "%25"}, {"/", "%2F"}});
  };
  return fmt::format("{}{}/{}/{}/{}/{}/{}/{}", kAclsPrefix, field(acl.user), field(acl.host),
                     to_string(acl.permission), to_string(acl.operation), to_string(acl.resource_type),
                     to_string(acl.pattern_type), acl.name);
}

// Release 0.1.0 reads only the salt and the count that both keys share.
std::string encode_user(const Credential& credential) {
  const auto encode_keys = [&](const Credential::Keys& keys, stored::User::Keys& out) {
    out.set_stored_key(keys.stored);
    out.set_server_key(keys.server);
    if (keys.salt != credential.sha256.salt) out.set_salt(keys.salt);
    if (keys.iterations != credential.sha256.iterations) out.set_iterations(keys.iterations);
  };
  stored::User message;
  message.set_salt(credential.sha256.salt);
  message.set_iterations(credential.sha256.iterations);
  if (credential.sha256.is_set()) encode_keys(credential.sha256, *message.mutable_sha256());
  if (credential.sha512.is_set()) encode_keys(credential.sha512, *message.mutable_sha512());
  return message.SerializeAsString();
}

Result<Credential> decode_user(const std::string& value) {
  BATON_ASSIGN(const auto message, parse<stored::User>(value));
  const auto decode_keys = [&](const stored::User::Keys& keys) -> Credential::Keys {
    if (keys.stored_key().empty()) return {};
    return {keys.salt().empty() ? message.salt() : keys.salt(),
            keys.iterations() == 0 ? message.iterations() : keys.iterations(), keys.stored_key(),
            keys.server_key()};
  };
  return Credential{decode_keys(message.sha256()), decode_keys(message.sha512())};
}

std::string encode_rule(const StoredRule& rule) {
  stored::Acl message;
  encode_acl(rule.acl, message);
  if (!rule.mirror_id.is_nil()) message.set_mirror_id(std::string(rule.mirror_id.raw()));
  return message.SerializeAsString();
}

Result<StoredRule> decode_rule(const std::string& value) {
  BATON_ASSIGN(const auto message, parse<stored::Acl>(value));
  return StoredRule{decode_acl(message), Uuid::from_bytes(message.mirror_id()).value_or(Uuid{})};
}

std::string mirror_key(std::string_view name) { return fmt::format("{}{}", kMirrorsPrefix, name); }

std::string encode_mirror(const MirrorInfo& mirror) {
  stored::Mirror message;
  encode_mirror_definition(mirror.definition, message);
  message.set_id(std::string(mirror.id.raw()));
  message.set_source_cluster(mirror.source_cluster);
  message.set_paused(mirror.is_paused);
  return message.SerializeAsString();
}

Result<MirrorInfo> decode_mirror(const Entry& entry) {
  BATON_ASSIGN(const auto message, parse<stored::Mirror>(*entry.value));
  BATON_ASSIGN(const Uuid id, parse_id(message.id()));
  return MirrorInfo{decode_mirror_definition(message), id, message.source_cluster(), message.paused(),
                    entry.revision};
}

}  // namespace baton::broker::schema
