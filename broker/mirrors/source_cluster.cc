#include "broker/mirrors/source_cluster.h"

#include <algorithm>

#include "base/acl_rules.h"
#include "base/text.h"
#include "proto/acl_messages.h"
#include "proto/kafka/access_messages.h"
#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/group_messages.h"
#include "proto/kafka/offset_messages.h"
#include "proto/kafka/record_messages.h"
#include "proto/kafka/replica_messages.h"
#include "proto/kafka/topic_messages.h"

namespace baton::broker {
namespace {

// However many brokers do not answer, no further one is tried after this long.
constexpr Millis kLongestSearchForBroker{6000};

SourceLayout decode_layout(const kafka::MetadataResponse& response) {
  SourceLayout layout{.cluster_id = printable(response.cluster_id.value_or(""))};
  for (const kafka::MetadataResponseBroker& broker : response.brokers)
    layout.brokers[broker.node_id] = {broker.host, static_cast<std::uint16_t>(broker.port)};
  for (const kafka::MetadataResponseTopic& topic : response.topics) {
    if (topic.error_code != ErrorCode::kNone || topic.partitions.empty() ||
        !check_topic_name(topic.name.value_or("")))
      continue;
    SourceLayout::Topic& added = layout.topics[*topic.name] = {topic.topic_id, topic.is_internal, {}};
    added.leaders.resize(topic.partitions.size());
    for (const kafka::MetadataResponsePartition& partition : topic.partitions) {
      const auto index = static_cast<std::size_t>(partition.partition_index);
      if (index < added.leaders.size() && layout.brokers.contains(partition.leader_id))
        added.leaders[index] = {layout.brokers[partition.leader_id], partition.leader_epoch};
    }
  }
  return layout;
}

}  // namespace

Result<SourceLayout::Leader> SourceLayout::leader_of(const TopicPartition& where) const {
  const auto topic = topics.find(where.topic);
  if (topic == topics.end() || std::cmp_greater_equal(where.partition, topic->second.leaders.size()))
    return fail(ErrorCode::kUnknownTopicOrPartition, "the source no longer has {}, or hides it",
                to_string(where));
  if (const auto& leader = topic->second.leaders[static_cast<std::size_t>(where.partition)]) return *leader;
  return fail(ErrorCode::kLeaderNotAvailable, "{} has no leader at the source", to_string(where));
}

std::vector<TopicPartition> SourceLayout::partitions_of(const std::string& topic) const {
  std::vector<TopicPartition> partitions;
  for (PartitionIndex index = 0; index < std::ssize(topics.at(topic).leaders); ++index)
    partitions.push_back({topic, index});
  return partitions;
}

SourceCluster::SourceCluster(MirrorSource source, std::string cluster_id, std::stop_token stop)
    : source_(std::move(source)), cluster_id_(std::move(cluster_id)), stop_(std::move(stop)) {
  for (const std::string& broker : source_.brokers)
    candidates_.push_back(parse_host_port(broker).value_or(HostPort{}));
}

SourceConnection& SourceCluster::connection_to(const HostPort& broker) {
  return connections_.try_emplace(broker.to_string(), broker, source_, stop_).first->second;
}

template <typename Request>
Result<typename Request::Response> SourceCluster::ask_any(const Request& request) {
  const Instant deadline = steady_now() + kLongestSearchForBroker;
  for (std::size_t left = candidates_.size();;) {
    auto response = connection_to(candidates_.front()).ask(request);
    if (response) return response;
    std::ranges::rotate(candidates_, candidates_.begin() + 1);
    if (--left == 0 || steady_now() > deadline ||
        response.error().code == ErrorCode::kSaslAuthenticationFailed)
      return response;
  }
}

Result<SourceLayout> SourceCluster::layout(const std::optional<std::set<std::string>>& topics) {
  kafka::MetadataRequest request{.topics = std::nullopt, .allow_auto_topic_creation = false};
  if (topics) {
    request.topics.emplace();
    for (const std::string& name : *topics) request.topics->push_back({.name = name});
  }
  BATON_ASSIGN(const auto response, ask_any(request));
  BATON_TRY(check_source_code(response.error_code, "list its topics"));
  SourceLayout layout = decode_layout(response);
  if (!cluster_id_.empty() && layout.cluster_id != cluster_id_) {
    std::ranges::rotate(candidates_, candidates_.begin() + 1);
    return fail(ErrorCode::kInvalidConfig,
                "the source's address leads to cluster {}, but the mirror copies cluster {}",
                layout.cluster_id, cluster_id_);
  }
  for (const auto& [id, broker] : layout.brokers) {
    if (std::ranges::find(candidates_, broker) == candidates_.end()) candidates_.push_back(broker);
  }
  return layout;
}

Result<SourceCluster::Offsets> ask_for_offsets(SourceConnection& leader,
                                               const std::vector<TopicPartition>& partitions,
                                               SourceCluster::Position position) {
  using enum SourceCluster::Position;
  constexpr std::int64_t kLatest = -1;
  constexpr std::int64_t kEarliest = -2;
  constexpr kafka::Version kLastWithoutTimeout = 9;
  kafka::ListOffsetsRequest request{.replica_id = -1, .isolation_level = position == kLastStable};
  for (const TopicPartition& where : partitions) {
    if (request.topics.empty() || request.topics.back().name != where.topic)
      request.topics.push_back({where.topic, {}});
    request.topics.back().partitions.push_back(
        {.partition_index = where.partition, .timestamp = position == kStart ? kEarliest : kLatest});
  }
  BATON_ASSIGN(const auto response, leader.ask(request, kLastWithoutTimeout));
  SourceCluster::Offsets offsets;
  for (const kafka::ListOffsetsTopicResponse& topic : response.topics) {
    for (const kafka::ListOffsetsPartitionResponse& partition : topic.partitions) {
      BATON_TRY(check_source_code(partition.error_code, "give the offsets of " + quote(topic.name)));
      offsets[{topic.name, partition.partition_index}] = partition.offset;
    }
  }
  if (std::ranges::all_of(partitions, [&](const TopicPartition& where) { return offsets.contains(where); }))
    return offsets;
  return fail(ErrorCode::kNetworkException, "the source left some offsets out of its answer");
}

Result<SourceCluster::Offsets> SourceCluster::find_offsets(const SourceLayout& layout,
                                                           const std::vector<TopicPartition>& partitions,
                                                           Position position) {
  std::map<SourceConnection*, std::vector<TopicPartition>> by_leader;
  for (const TopicPartition& where : partitions) {
    BATON_ASSIGN(const SourceLayout::Leader leader, layout.leader_of(where));
    by_leader[&connection_to(leader.address)].push_back(where);
  }
  Offsets all;
  for (const auto& [leader, led] : by_leader) {
    BATON_ASSIGN(Offsets some, ask_for_offsets(*leader, led, position));
    all.merge(some);
  }
  return all;
}

Result<std::map<std::string, std::int64_t>> SourceCluster::sizes(const SourceLayout& layout) {
  std::map<std::string, std::int64_t> sizes;
  for (const auto& [id, broker] : layout.brokers) {
    BATON_ASSIGN(const auto response, connection_to(broker).ask(kafka::DescribeLogDirsRequest{std::nullopt}));
    for (const kafka::DescribeLogDirsResult& folder : response.results) {
      for (const kafka::DescribeLogDirsTopic& topic : folder.topics) {
        for (const kafka::DescribeLogDirsPartition& partition : topic.partitions) {
          const auto leader = layout.leader_of({topic.name, partition.partition_index});
          if (leader && leader->address == broker && !partition.is_future_key)
            sizes[topic.name] += partition.partition_size;
        }
      }
    }
  }
  return sizes;
}

Result<std::map<std::string, Result<std::vector<SourceSetting>>>> SourceCluster::settings(
    const std::vector<std::string>& topics) {
  constexpr std::size_t kTopicsPerRequest = 500;
  constexpr std::int8_t kTopicResource = 2;
  constexpr std::int8_t kSetForTopic = 1;
  std::map<std::string, Result<std::vector<SourceSetting>>> all;
  for (std::size_t first = 0; first < topics.size(); first += kTopicsPerRequest) {
    kafka::DescribeConfigsRequest request;
    for (std::size_t index = first; index < std::min(first + kTopicsPerRequest, topics.size()); ++index)
      request.resources.push_back({kTopicResource, topics[index], std::nullopt});
    BATON_ASSIGN(const auto response, ask_any(request));
    for (const kafka::DescribeConfigsResult& result : response.results) {
      Result<std::vector<SourceSetting>>& settings = all[result.resource_name];
      for (const kafka::DescribeConfigsResourceResult& each : result.configs) {
        if (each.value)
          settings->push_back(
              {printable(each.name), printable(*each.value), each.config_source == kSetForTopic});
      }
      if (const Status shown = check_source_code(result.error_code, "show the topic's settings"); !shown)
        settings = std::unexpected(shown.error());
    }
  }
  return all;
}

// A broker lists just the groups that it coordinates.
std::pair<std::vector<SourceGroup>, Status> SourceCluster::groups(const SourceLayout& layout) {
  std::vector<SourceGroup> groups;
  Status is_complete;
  if (const auto offsets = layout.topics.find(std::string(kOffsetsTopic));
      offsets != layout.topics.end() &&
      !std::ranges::all_of(offsets->second.leaders, [](const auto& leader) { return leader.has_value(); }))
    is_complete =
        fail(ErrorCode::kCoordinatorNotAvailable, "some of the source's groups have no coordinator");
  for (const auto& [id, broker] : layout.brokers) {
    const auto response = connection_to(broker).ask(kafka::ListGroupsRequest{});
    const Status listed = response ? check_source_code(response->error_code, "list its groups")
                                   : std::unexpected(response.error());
    if (!listed) is_complete = listed;
    if (!response) continue;
    for (const kafka::ListedGroup& group : response->groups) {
      if (is_utf8(group.group_id))
        groups.push_back({group.group_id, equals_ignoring_case(group.group_type, "share"), broker});
    }
  }
  return {std::move(groups), is_complete};
}

Result<std::vector<SourceCommit>> SourceCluster::commits(const SourceGroup& group) {
  constexpr kafka::Version kLastForOneGroup = 7;
  const kafka::OffsetFetchRequest request{
      .group_id = group.id, .topics = std::nullopt, .require_stable = true};
  BATON_ASSIGN(const auto response, connection_to(group.coordinator).ask(request, kLastForOneGroup));
  const std::string deed = "give the offsets of group " + quote(group.id);
  if (response.error_code != ErrorCode::kGroupIdNotFound)
    BATON_TRY(check_source_code(response.error_code, deed));
  std::vector<SourceCommit> commits;
  for (const kafka::OffsetFetchResponseTopic& topic : response.topics) {
    for (const kafka::OffsetFetchResponsePartition& partition : topic.partitions) {
      const bool is_stable = partition.error_code != ErrorCode::kUnstableOffsetCommit;
      if (is_stable) BATON_TRY(check_source_code(partition.error_code, deed));
      if (partition.committed_offset >= 0 || !is_stable)
        commits.push_back({{topic.name, partition.partition_index},
                           partition.committed_offset,
                           partition.metadata.value_or(""),
                           is_stable});
    }
  }
  return commits;
}

Result<SourceRules> SourceCluster::rules() {
  constexpr std::int8_t kAnyKind = 1;
  constexpr std::string_view kUser = "User:";
  const kafka::DescribeAclsRequest every_rule{
      {kAnyKind, std::nullopt, kAnyKind, std::nullopt, std::nullopt, kAnyKind, kAnyKind}};
  BATON_ASSIGN(const auto response, ask_any(every_rule));
  BATON_TRY(check_source_code(response.error_code, "show its access rules"));
  SourceRules rules;
  for (const kafka::DescribeAclsResource& resource : response.resources) {
    for (const kafka::AclDescription& each : resource.acls) {
      const Acl acl{each.principal.starts_with(kUser) ? each.principal.substr(kUser.size()) : "",
                    acl_enum<ResourceType>(resource.resource_type),
                    acl_enum<PatternType>(resource.pattern_type),
                    resource.resource_name,
                    acl_enum<AclOperation>(each.operation),
                    acl_enum<AclPermission>(each.permission_type),
                    each.host};
      if (check_acl_form(acl)) {
        rules.acls.insert(acl);
      } else if (acl.permission == AclPermission::kAllow) {
        rules.notes.push_back(
            fmt::format("a rule that allows {} is not copied, since Baton has only User principals",
                        quote(each.principal)));
      } else {
        return fail(ErrorCode::kInvalidRequest,
                    "no rule is copied, since Baton could not enforce one that denies {}",
                    quote(each.principal));
      }
    }
  }
  return rules;
}

}  // namespace baton::broker
