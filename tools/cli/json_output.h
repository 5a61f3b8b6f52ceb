#pragma once

#include <baton/admin.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "proto/placed_record.h"
#include "tools/cli/reports.h"

// Everything that --json prints, each as one line without its newline. Scripts rely on these shapes, which
// docs/cli.md lists: add members, but never rename or remove one.
namespace baton::cli {

std::string to_json(const std::vector<TopicListing>& topics);
std::string to_json(const TopicReport& report);
std::string to_json(const std::vector<GroupStanding>& groups);
std::string to_json(const GroupReport& report);
std::string to_json(const std::vector<Rebalance>& history);
std::string to_json(const MoveReport& report);
std::string to_json(const TransactionDescription& transaction);
std::string to_json(const std::vector<TransactionDescription>& transactions);
std::string to_json(const std::vector<QueueListing>& queues);
std::string to_json(const QueueDescription& queue);
std::string to_json(const ClusterStatus& status);
std::string to_json(const std::vector<DamagedRange>& ranges);
std::string to_json(const PlanReport& report);
std::string to_json(const ThroughputReport& report);
std::string to_json(const LatencyReport& report);
// `decoded` is JSON already.
std::string to_json(const PlacedRecord& record, const std::optional<std::string>& decoded);
std::string to_json(const BatchReport& report);
std::string to_json(const std::vector<Acl>& acls);
std::string to_json(const std::vector<Quota>& quotas);

// An object of a few plain members, as in {"group":"billing","paused":true}.
using FlatMember = std::pair<const char*, std::variant<std::string_view, bool, std::int64_t>>;
std::string flat_json(std::initializer_list<FlatMember> members);

std::string created_topic_json(const TopicListing& topic, bool is_new);
std::string deleted_offsets_json(const std::string& group, const std::vector<TopicPartition>& partitions);
std::string evicted_json(const std::string& group, const std::vector<MemberDescription>& members);
std::string group_settings_json(const std::string& group, const std::vector<ConfigEntry>& settings);
std::string cluster_settings_json(const std::vector<ConfigEntry>& settings);
std::string users_json(const std::vector<std::string>& users);

}  // namespace baton::cli
