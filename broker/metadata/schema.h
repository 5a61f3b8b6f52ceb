#pragma once

#include <baton/acl.h>
#include <baton/quota.h>

#include <string>
#include <string_view>

#include "broker/metadata/model.h"
#include "broker/settings/live_settings.h"
#include "broker/support/scram.h"

// The metadata store's keys and values. proto/baton/stored/metadata.proto defines the values.
//
//   cluster                 Cluster
//   controller              Controller
//   barrier                 empty; written to learn the latest revision
//   move-rate               MoveRate
//   settings                LiveSettings
//   producer-ids            ProducerIds
//   members/<id>            Member
//   nodes/<id>              Node
//   clocks/<id>             Clock
//   topics/<name>           Topic
//   pages/<topic id>/<n>    PartitionPage
//   leftovers/<topic id>    Leftovers
//   bans/<topic name>       AutoCreationBan
//   groups/<name>           Group
//   mirrors/<name>          Mirror
//   users/<name>            User
//   acls/<its fields>       Acl
//   quotas/<whose it is>    Quota
namespace baton::broker::schema {

inline constexpr std::string_view kClusterKey = "cluster";
inline constexpr std::string_view kControllerKey = "controller";
inline constexpr std::string_view kBarrierKey = "barrier";
inline constexpr std::string_view kMoveRateKey = "move-rate";
inline constexpr std::string_view kSettingsKey = "settings";
inline constexpr std::string_view kQuotasPrefix = "quotas/";
inline constexpr std::string_view kMembersPrefix = "members/";
inline constexpr std::string_view kNodesPrefix = "nodes/";
inline constexpr std::string_view kTopicsPrefix = "topics/";
inline constexpr std::string_view kProducerIdsKey = "producer-ids";
inline constexpr std::string_view kGroupsPrefix = "groups/";
inline constexpr std::string_view kMirrorsPrefix = "mirrors/";
inline constexpr std::string_view kUsersPrefix = "users/";
inline constexpr std::string_view kAclsPrefix = "acls/";

std::string member_key(NodeId node);
std::string node_key(NodeId node);
std::string clock_key(NodeId node);
std::string ban_key(std::string_view topic);
std::string topic_key(std::string_view name);
std::string page_key(const TopicId& topic, std::int32_t page);
std::string leftovers_key(const TopicId& topic);
std::string group_key(std::string_view name);
std::string mirror_key(std::string_view name);
std::string user_key(std::string_view name);
std::string rule_key(const Acl& acl);

// What a key names. Only the fields that its kind has in the table above are set.
struct Key {
  enum class Kind : std::uint8_t { kOther, kMember, kNode, kClock, kTopic, kPage, kLeftovers, kBan };

  Kind kind = Kind::kOther;
  NodeId node = kNoNode;
  std::string topic{};
  TopicId topic_id{};
  std::int32_t page = 0;
};

Key parse_key(std::string_view key);

// Whether the key goes with a lease, or only marks a moment, so that no copy of the metadata needs it.
bool is_transient(std::string_view key);
// Whether the key holds what a user has defined, such as a topic, a user or a rule.
bool is_definition(std::string_view key);
std::string encode_cluster(const ClusterRecord& cluster);
// Fails if the metadata is in a newer format, or at a higher feature level, than this node knows.
Result<ClusterRecord> decode_cluster(const std::string& value);

// Nothing if `entries` have no such key.
Result<std::optional<ClusterRecord>> find_cluster(const Entries& entries);

std::string encode_controller(NodeId node);
Result<NodeId> decode_controller(const std::string& value);

std::string encode_move_rate(std::uint64_t bytes_per_second);
Result<std::uint64_t> decode_move_rate(const std::string& value);

std::string encode_live_settings(const LiveSettings& live);
Result<LiveSettings> decode_live_settings(const std::string& value);

std::string quota_key(const QuotaEntity& entity);
std::string encode_quota(const Quota& quota);
Result<Quota> decode_quota(const std::string& value);

std::string encode_member(const Member& member);
Result<Member> decode_member(const Entry& entry);

std::string encode_clock(const ClockReport& report);
Result<ClockReport> decode_clock(const std::string& value);

std::string encode_ban(const AutoCreationBan& ban);
Result<AutoCreationBan> decode_ban(const Entry& entry);

std::string encode_producer_ids(ProducerId next);
Result<ProducerId> decode_producer_ids(const std::string& value);

std::string encode_node(const NodeInfo& node);
Result<NodeInfo> decode_node(NodeId id, const std::string& value);

// A topic's value holds neither its name, nor its revision, nor its pages.
std::string encode_topic(const TopicInfo& topic);
Result<TopicInfo> decode_topic(const std::string& value);

std::string encode_page(const std::vector<PartitionState>& partitions);
Result<std::vector<PartitionState>> decode_page(const std::string& value);

std::string encode_leftovers(const Leftovers& leftovers);
Result<Leftovers> decode_leftovers(const TopicId& id, const Entry& entry);

std::string encode_group(const GroupInfo& group);
Result<GroupInfo> decode_group(const Entry& entry);

std::string encode_user(const Credential& credential);
Result<Credential> decode_user(const std::string& value);

std::string encode_mirror(const MirrorInfo& mirror);
Result<MirrorInfo> decode_mirror(const Entry& entry);

struct StoredRule {
  Acl acl;
  Uuid mirror_id{};  // Nil unless a mirror copied it.
};
std::string encode_rule(const StoredRule& rule);
Result<StoredRule> decode_rule(const std::string& value);

}  // namespace baton::broker::schema
