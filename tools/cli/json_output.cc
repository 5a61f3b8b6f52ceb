#include "tools/cli/json_output.h"

#include "base/text.h"
#include "proto/view_settings.h"
#include "tools/cli/json_parts.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

Json node_json(NodeId node) { return node == kNoNode ? Json() : Json(node); }

void add_range(Json& json, const std::optional<OffsetRange>& range) {
  json["start_offset"] = range ? Json(range->start) : Json();
  json["end_offset"] = range ? Json(range->end) : Json();
}

Json damaged_range_json(const DamagedRange& range) {
  Json json = partition_json(range.where);
  json["first_offset"] = range.first_offset;
  json["last_offset"] = range.last_offset;
  json["lost"] = range.lost;
  return json;
}

Json disk_json(const DiskStatus& disk) {
  return {{"scrubbing", disk.scrubbing},
          {"scrubbed_bytes", disk.scrubbed_bytes},
          {"total_bytes", disk.total_bytes},
          {"unreadable_count", disk.unreadable_count},
          {"last_scrub", or_null(disk.last_scrub)},
          {"repaired_count", disk.repaired_count},
          {"damaged_count", disk.damaged_count},
          {"damage", array_of(disk.damage, damaged_range_json)}};
}

Json node_status_json(const NodeStatus& node) {
  return {{"node", node.id},
          {"address", text_or_null(node.address)},
          {"state", to_string(node.state)},
          {"version", node.version},
          {"feature_level", node.feature_level},
          {"rack", text_or_null(node.rack)},
          {"draining", node.draining},
          {"replica_count", node.replica_count},
          {"leader_count", node.leader_count},
          {"disk", node.disk ? disk_json(*node.disk) : Json()}};
}

Json problem_json(const ClusterProblem& problem) {
  return {{"kind", problem.kind},
          {"node", node_json(problem.node)},
          {"cause", problem.cause},
          {"remedy", problem.remedy}};
}

Json partition_status_json(const PartitionStatus& partition) {
  Json json = partition_json(partition.where);
  json["leader"] = node_json(partition.leader);
  json["replicas"] = partition.replicas;
  json["in_sync_replicas"] = partition.in_sync_replicas;
  json["target"] = partition.target.empty() ? Json() : Json(partition.target);
  json["writable"] = partition.writable;
  return json;
}

Json view_json(const ViewDefinition& view) {
  return {{"source", view.source},
          {"match", view.match},
          {"lanes", view.lanes},
          {"tombstones", view.tombstones ? Json(to_string(*view.tombstones)) : Json()}};
}

Json suggestion_json(const ViewSuggestion& suggestion) {
  return {{"instead_of", suggestion.topic}, {"topic", suggestion.name}, {"view", view_json(suggestion.view)}};
}

Json listing_json(const TopicListing& topic) {
  return {{"topic", topic.name},
          {"id", topic.id},
          {"internal", topic.internal},
          {"partition_count", topic.partition_count},
          {"replica_count", topic.replica_count},
          {"view", topic.view ? view_json(*topic.view) : Json()}};
}

Json identity_json(const MemberDescription& member) {
  return {{"member_id", member.member_id},
          {"instance_id", or_null(member.instance_id)},
          {"client_id", member.client_id},
          {"host", member.host}};
}

Json member_json(const GroupReport& report, const MemberDescription& member) {
  Json json = identity_json(member);
  json["topics"] = member.topics;
  json["partitions"] = array_of(member.assignment, partition_json);
  json["session_timeout_ms"] = member.session_timeout.count();
  json["rebalance_timeout_ms"] = member.rebalance_timeout.count();
  json["last_heartbeat"] = or_null(member.last_heartbeat);
  json["last_commit"] = or_null(member.last_commit);
  json["idle"] = report.is_idle(member);
  json["holds_up_rebalance"] = member.holds_up_rebalance;
  json["releasing"] = array_of(member.releasing, partition_json);
  json["protocol"] = to_string(member.protocol);
  return json;
}

Json seconds_json(std::optional<Millis> time) {
  return time ? Json(std::chrono::duration<double>(*time).count()) : Json();
}

Json hand_off_json(const HandOff& hand_off) {
  Json json = partition_json(hand_off.where);
  json["from"] = text_or_null(hand_off.from);
  json["to"] = text_or_null(hand_off.to);
  json["waited_ms"] = hand_off.waited.count();
  return json;
}

Json rebalance_json(const Rebalance& rebalance) {
  return {{"number", rebalance.number},
          {"protocol", to_string(rebalance.protocol)},
          {"start_time", rebalance.start_time},
          {"duration_ms", rebalance.duration ? Json(rebalance.duration->count()) : Json()},
          {"member_count", rebalance.member_count},
          {"causes", rebalance.causes},
          {"cause_count", rebalance.cause_count},
          {"hand_offs", array_of(rebalance.hand_offs, hand_off_json)},
          {"hand_off_count", rebalance.hand_off_count},
          {"longest_wait_ms", rebalance.longest_wait.count()}};
}

Json open_transaction_json(const OpenTransaction& open) {
  return {{"transactional_id", or_null(open.transactional_id)},
          {"producer_id", open.producer_id},
          {"start_time", or_null(open.start_time)}};
}

Json transaction_json(const TransactionDescription& transaction) {
  return {{"transactional_id", transaction.transactional_id}, {"state", to_string(transaction.state)},
          {"producer_id", transaction.producer_id},           {"producer_epoch", transaction.producer_epoch},
          {"timeout_ms", transaction.timeout.count()},        {"start_time", or_null(transaction.start_time)},
          {"partition_count", transaction.partition_count}};
}

Json settings_json(const std::vector<ConfigEntry>& settings) {
  Json json = Json::object();
  for (const ConfigEntry& setting : settings) {
    json[setting.name] = {{"value", setting.value},
                          {"source", source_name(setting.source)},
                          {"has_effect", setting.has_effect}};
  }
  return json;
}

void add_job_counts(Json& json, const JobCounts& jobs) {
  json.update({{"waiting", jobs.waiting},
               {"held", jobs.held},
               {"retrying", jobs.retrying},
               {"failed", jobs.failed},
               {"dead", jobs.dead},
               {"accepted", jobs.accepted},
               {"removed", jobs.removed},
               {"oldest_timestamp", or_null(jobs.oldest)}});
}

Json queue_json(const QueueListing& queue) {
  Json json{{"queue", queue.name},
            {"topics", queue.topics},
            {"order", queue.key_order ? "key" : "none"},
            {"paused", queue.paused},
            {"dead_letter_topic", text_or_null(queue.dead_letter_topic)},
            {"worker_count", queue.worker_count},
            {"troubled_partitions", queue.troubled_partitions}};
  add_job_counts(json, queue.jobs);
  return json;
}

Json queue_partition_json(const QueuePartition& partition) {
  Json json = partition_json(partition.where);
  add_range(json, partition.is_known
                      ? std::optional(OffsetRange{partition.start_offset, partition.end_offset})
                      : std::nullopt);
  add_job_counts(json, partition.jobs);
  json["stalled"] = partition.stalled;
  json["problem"] = text_or_null(partition.problem);
  json["blocked_keys"] = array_of(partition.blocked_keys, [](const BlockedKey& blocked) {
    return Json{{"key", bytes_json(blocked.key)},
                {"waiting", blocked.waiting},
                {"offset", blocked.offset},
                {"state", to_string(blocked.state)},
                {"delivery_count", blocked.delivery_count},
                {"time_left_ms", blocked.time_left.count()},
                {"worker", text_or_null(blocked.worker)},
                {"reason", text_or_null(blocked.reason)}};
  });
  return json;
}

Json progress_json(const GroupReport& report, const PartitionProgress& progress) {
  Json json = partition_json(progress.where);
  json["owner"] = progress.owner ? Json(report.group.members[*progress.owner].member_id) : Json();
  json["offset"] = or_null(progress.committed);
  add_range(json, progress.range);
  json["lag"] = or_null(progress.lag);
  json["lag_estimated"] = progress.lag_is_estimated;
  json["lag_seconds"] = seconds_json(progress.delay);
  json["held_up_by"] = progress.held_up_by ? open_transaction_json(*progress.held_up_by) : Json();
  return json;
}

}  // namespace

std::string to_json(const std::vector<TopicListing>& topics) {
  return one_line(array_of(topics, listing_json));
}

std::string to_json(const TopicReport& report) {
  Json json = listing_json(report.topic);
  json["partitions"] = array_of(report.topic.partitions, [&](const PartitionInfo& partition) {
    Json row{{"partition", partition.partition},
             {"leader", node_json(partition.leader)},
             {"leader_epoch", partition.leader_epoch},
             {"replicas", partition.replicas},
             {"in_sync_replicas", partition.in_sync_replicas}};
    add_range(row, report.range_of(partition.partition));
    row["size_bytes"] = or_null(report.size_of(partition.partition));
    return row;
  });
  json["size_bytes"] = or_null(report.size());
  json["settings"] = settings_json(report.settings);
  return one_line(json);
}

std::string to_json(const std::vector<GroupStanding>& groups) {
  return one_line(array_of(groups, [](const GroupStanding& standing) {
    const ConsumerGroupListing& group = standing.group;
    return Json{{"group", group.group},
                {"state", to_string(group.state)},
                {"protocol_type", group.protocol_type},
                {"protocol", to_string(group.protocol)},
                {"member_count", group.member_count},
                {"lag", or_null(standing.lag)},
                {"lag_estimated", standing.lag_is_estimated},
                {"lag_seconds", seconds_json(standing.delay)}};
  }));
}

std::string to_json(const GroupReport& report) {
  const ConsumerGroupDescription& group = report.group;
  return one_line({
      {"group", group.group},
      {"state", to_string(group.state)},
      {"protocol_type", group.protocol_type},
      {"protocol", to_string(group.protocol)},
      {"paused", group.paused},
      {"assignor", group.assignor},
      {"generation", group.generation},
      {"coordinator", group.coordinator.id},
      {"lag", report.lag()},
      {"lag_estimated", report.lag_is_estimated()},
      {"lag_seconds", seconds_json(report.delay())},
      {"members", array_of(group.members, [&](const auto& member) { return member_json(report, member); })},
      {"partitions",
       array_of(report.partitions, [&](const auto& row) { return progress_json(report, row); })},
      {"missing_topics", report.missing_topics},
      {"needless_stops", report.needless_stops},
      {"suggested_views", array_of(report.suggestions, suggestion_json)},
  });
}

std::string to_json(const std::vector<Rebalance>& history) {
  return one_line(array_of(history, rebalance_json));
}

std::string to_json(const MoveReport& report) {
  const auto move_json = [](const OffsetMove& move) {
    Json json = partition_json(move.where);
    json["old_offset"] = or_null(move.from);
    json["new_offset"] = move.to;
    return json;
  };
  return one_line({{"dry_run", report.is_dry_run}, {"partitions", array_of(report.moves, move_json)}});
}

std::string to_json(const TransactionDescription& transaction) {
  Json json = transaction_json(transaction);
  json["partitions"] = array_of(transaction.partitions, partition_json);
  return one_line(json);
}

std::string to_json(const std::vector<TransactionDescription>& transactions) {
  return one_line(array_of(transactions, transaction_json));
}

std::string to_json(const std::vector<QueueListing>& queues) {
  return one_line(array_of(queues, queue_json));
}

std::string to_json(const QueueDescription& queue) {
  Json json = queue_json(queue);
  json["partitions"] = array_of(queue.partitions, queue_partition_json);
  json["workers"] = array_of(queue.workers, [](const QueueWorker& worker) {
    return Json{{"worker", worker.id}, {"client_id", worker.client_id}, {"host", worker.host}};
  });
  return one_line(json);
}

std::string group_settings_json(const std::string& group, const std::vector<ConfigEntry>& settings) {
  return one_line({{"group", group}, {"settings", settings_json(settings)}});
}

std::string cluster_settings_json(const std::vector<ConfigEntry>& settings) {
  return one_line({{"settings", settings_json(settings)}});
}

std::string to_json(const std::vector<Quota>& quotas) {
  return one_line(array_of(quotas, [](const Quota& quota) {
    return Json{{"user", text_or_null(quota.entity.user.value_or(""))},
                {"client_id", text_or_null(quota.entity.client_id.value_or(""))},
                {"limits", quota.limits}};
  }));
}

std::string to_json(const ClusterStatus& status) {
  return one_line({{"cluster_id", status.cluster_id},
                   {"controller", node_json(status.controller)},
                   {"feature_level", status.feature_level},
                   {"nodes", array_of(status.nodes, node_status_json)},
                   {"partition_count", status.partition_count},
                   {"offline_count", status.offline_count},
                   {"unwritable_count", status.unwritable_count},
                   {"under_replicated_count", status.under_replicated_count},
                   {"moving_count", status.moving_count},
                   {"unsettled_count", status.unsettled_count},
                   {"unsettled", array_of(status.unsettled, partition_status_json)},
                   {"move_bytes_per_second", status.move_bytes_per_second},
                   {"problems", array_of(status.problems, problem_json)}});
}

std::string to_json(const std::vector<DamagedRange>& ranges) {
  return one_line(array_of(ranges, damaged_range_json));
}

std::string to_json(const PlanReport& report) {
  const auto move_json = [](const PartitionMove& move) {
    Json json = partition_json(move.where);
    json["old_replicas"] = move.from;
    json["new_replicas"] = move.to;
    return json;
  };
  return one_line({{"dry_run", report.is_dry_run},
                   {"move_count", report.plan.move_count},
                   {"copy_count", report.plan.copy_count},
                   {"leader_change_count", report.plan.leader_change_count},
                   {"partitions", array_of(report.plan.moves, move_json)}});
}

std::string to_json(const ThroughputReport& report) {
  const load::Totals& totals = report.totals;
  Json json = {{"topic", report.topic},
               {"records", totals.records},
               {"bytes", totals.bytes},
               {"seconds", totals.elapsed.count()},
               {"records_per_second", totals.records_per_second()},
               {"bytes_per_second", totals.bytes_per_second()}};
  if (report.verified) json["verified"] = *report.verified;
  return one_line(json);
}

std::string to_json(const LatencyReport& report) {
  Json json = {{"topic", report.topic}, {"records", report.delays.count()}, {"rate", report.rate}};
  for (const load::Quantile& quantile : load::kQuantiles) {
    json[fmt::format("{}_ms", quantile.name)] =
        report.delays.count() == 0 ? Json() : Json(report.delays.at(quantile));
  }
  return one_line(json);
}

std::string flat_json(std::initializer_list<FlatMember> members) {
  Json json;
  for (const auto& [name, value] : members)
    json[name] = std::visit([](auto plain) { return Json(plain); }, value);
  return one_line(json);
}

std::string created_topic_json(const TopicListing& topic, bool is_new) {
  Json json = listing_json(topic);
  json["created"] = is_new;
  return one_line(json);
}

std::string deleted_offsets_json(const std::string& group, const std::vector<TopicPartition>& partitions) {
  return one_line({{"group", group}, {"deleted_offsets", array_of(partitions, partition_json)}});
}

std::string evicted_json(const std::string& group, const std::vector<MemberDescription>& members) {
  return one_line({{"group", group}, {"evicted", array_of(members, identity_json)}});
}

std::string to_json(const std::vector<Acl>& acls) {
  return one_line(array_of(acls, [](const Acl& acl) {
    return Json{{"user", acl.user},
                {"host", acl.host},
                {"permission", to_string(acl.permission)},
                {"operation", to_string(acl.operation)},
                {"resource_type", to_string(acl.resource_type)},
                {"pattern_type", to_string(acl.pattern_type)},
                {"name", acl.name}};
  }));
}

std::string users_json(const std::vector<std::string>& users) {
  return one_line(array_of(users, [](const std::string& user) { return Json{{"user", user}}; }));
}

}  // namespace baton::cli
