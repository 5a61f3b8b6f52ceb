#pragma once

#include <baton/admin.h>
#include <baton/record.h>

#include <string>
#include <vector>

#include "tools/cli/reports.h"

// Everything that --json prints, each as one line without its newline. Scripts rely on these shapes, which
// docs/cli.md lists: add members, but never rename or remove one.
namespace baton::cli {

std::string to_json(const std::vector<TopicListing>& topics);
std::string to_json(const TopicReport& report);
std::string to_json(const std::vector<ConsumerGroupListing>& groups);
std::string to_json(const GroupReport& report);
std::string to_json(const std::vector<Rebalance>& history);
std::string to_json(const MoveReport& report);
std::string to_json(const ClusterStatus& status);
std::string to_json(const PlanReport& report);
std::string to_json(const ProduceReport& report);
std::string to_json(const ThroughputReport& report);
std::string to_json(const LatencyReport& report);
std::string to_json(const Record& record);
std::string to_json(const BatchReport& report);
std::string to_json(const std::vector<Acl>& acls);

std::string created_topic_json(const TopicListing& topic, bool is_new);
std::string deleted_topic_json(const std::string& topic, bool existed);
std::string deleted_group_json(const std::string& group);
std::string deleted_offsets_json(const std::string& group, const std::vector<TopicPartition>& partitions);
std::string paused_json(const std::string& group, bool paused);
std::string undrained_json(NodeId node);
std::string evicted_json(const std::string& group, const std::vector<MemberDescription>& members);
std::string users_json(const std::vector<std::string>& users);
std::string changed_user_json(const std::string& user, const std::string& change, bool happened);
std::string demo_event_json(const std::string& member, std::string_view event);

}  // namespace baton::cli
