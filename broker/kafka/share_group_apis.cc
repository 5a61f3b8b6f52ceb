#include <numeric>

#include "broker/api/queues_api.h"
#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/groups.h"
#include "proto/kafka/share_messages.h"

namespace baton::broker::kafka_door {
namespace {

std::vector<std::int32_t> all_partitions_of(const TopicInfo& topic) {
  std::vector<std::int32_t> partitions(static_cast<std::size_t>(topic.partition_count));
  std::iota(partitions.begin(), partitions.end(), 0);
  return partitions;
}

// Nil if the caller cannot see such a topic.
TopicId id_of_topic(const Api& api, const std::string& name) {
  const Result<TopicPtr> topic = api.topics().find(name);
  return topic ? (*topic)->id : TopicId{};
}

void share_heartbeat(const Api& api, kafka::ShareGroupHeartbeatRequest& request,
                     Reply<kafka::ShareGroupHeartbeatResponse> reply) {
  const Context& context = reply.context();
  ShareHeartbeat decoded{
      .queue = std::move(request.group_id),
      .member = {request.member_id, std::string(context.client_id), std::string(context.peer_host)},
      .names_topics = request.subscribed_topic_names.has_value()};
  decoded.member.epoch = request.member_epoch;
  if (decoded.names_topics) decoded.member.topics = std::move(*request.subscribed_topic_names);
  drop_repeats(decoded.member.topics);
  api.queues().heartbeat(
      std::move(decoded), [reply, id = request.member_id](const Result<ShareHeartbeatReply>& beat) {
        if (!beat) return reply(with_outcome(kafka::ShareGroupHeartbeatResponse{}, beat));
        kafka::ShareGroupHeartbeatResponse response{
            .member_id = id,
            .member_epoch = beat->epoch,
            .heartbeat_interval_ms = static_cast<std::int32_t>(beat->interval.count())};
        if (!beat->assignment) return reply(response);
        response.assignment.emplace();
        for (const TopicPtr& topic : *beat->assignment)
          response.assignment->topic_partitions.push_back({topic->id, all_partitions_of(*topic)});
        reply(response);
      });
}

kafka::DescribedShareGroup encode_share_group(const Api& api, const Result<QueueReport>& report) {
  if (!report) return with_outcome(kafka::DescribedShareGroup{}, report);
  kafka::DescribedShareGroup described{.group_state = std::string(to_string(state_of(*report))),
                                       .assignor_name = "simple"};
  for (const QueueMember& member : report->members) {
    described.assignment_epoch = described.group_epoch = std::max(described.group_epoch, member.epoch);
    kafka::DescribedShareConsumer& consumer = described.members.emplace_back(
        member.id, std::nullopt, member.epoch, member.client_id, java_host(member.host), member.topics);
    for (const std::string& name : member.topics) {
      if (const Result<TopicPtr> topic = api.topics().find(name))
        consumer.assignment.topic_partitions.push_back({(*topic)->id, name, all_partitions_of(**topic)});
    }
  }
  return described;
}

void describe_share_groups(const Api& api, kafka::ShareGroupDescribeRequest& request,
                           Reply<kafka::ShareGroupDescribeResponse> reply) {
  drop_repeats(request.group_ids);
  kafka::ShareGroupDescribeResponse response;
  for (const std::string& id : request.group_ids) {
    kafka::DescribedShareGroup& group =
        response.groups.emplace_back(encode_share_group(api, api.queues().describe_coordinated(id)));
    group.group_id = id;
    group.authorized_operations =
        authorized_operations(request.include_authorized_operations, api.rights(), ResourceType::kGroup, id);
  }
  reply(response);
}

// A partition that the queue does not read has the offset -1.
kafka::DescribedShareOffset encode_share_offset(const Api& api, const TopicPartition& where,
                                                const std::vector<QueuePartitionReport>& reports) {
  const kafka::DescribedShareOffset unknown{where.partition, kNoOffset, kNoEpoch};
  const auto found = std::ranges::lower_bound(reports, where, {}, &QueuePartitionReport::where);
  if (found == reports.end() || found->where != where)
    return with_outcome(unknown, api.rights().on_topic(AclOperation::kDescribe, where.topic));
  if (!found->status) return with_outcome(unknown, found->status);
  return {where.partition, found->start, found->leader_epoch, found->counts.unfinished()};
}

kafka::DescribedShareOffsets encode_share_offsets(const Api& api, kafka::ShareOffsetsGroup asked,
                                                  Result<QueueReport> report) {
  kafka::DescribedShareOffsets described{asked.group_id};
  if (!report && report.error().code == ErrorCode::kGroupIdNotFound) report = QueueReport{};
  if (!report) return with_outcome(std::move(described), report);
  if (!asked.topics) {
    std::vector<kafka::ShareOffsetsTopic>& all = asked.topics.emplace();
    for (const QueuePartitionReport& partition : report->partitions) {
      if (all.empty() || all.back().topic_name != partition.where.topic)
        all.push_back({partition.where.topic});
      all.back().partitions.push_back(partition.where.partition);
    }
  }
  for (const kafka::ShareOffsetsTopic& topic : *asked.topics) {
    auto& added = described.topics.emplace_back(topic.topic_name, id_of_topic(api, topic.topic_name));
    for (const PartitionIndex index : topic.partitions)
      added.partitions.push_back(
          encode_share_offset(api, partition_of(topic.topic_name, index), report->partitions));
  }
  return described;
}

void describe_share_offsets(const Api& api, kafka::DescribeShareGroupOffsetsRequest& request,
                            Reply<kafka::DescribeShareGroupOffsetsResponse> reply) {
  const auto describe = [&](kafka::ShareOffsetsGroup& group, Callback<kafka::DescribedShareOffsets> done) {
    const std::string id = group.group_id;
    api.queues().describe(
        id, /*lists_blocked_keys=*/false,
        [api, group = std::move(group), done = std::move(done)](Result<QueueReport> report) mutable {
          done(encode_share_offsets(api, std::move(group), std::move(report)));
        });
  };
  drop_repeats(request.groups, &kafka::ShareOffsetsGroup::group_id);
  answer_each(request.groups, reply, &kafka::DescribeShareGroupOffsetsResponse::groups, describe);
}

void alter_share_offsets(const Api& api, kafka::AlterShareGroupOffsetsRequest& request,
                         Reply<kafka::AlterShareGroupOffsetsResponse> reply) {
  std::vector<std::pair<TopicPartition, Offset>> positions;
  kafka::AlterShareGroupOffsetsResponse response;
  for (const kafka::NewShareOffsets& topic : request.topics) {
    auto& outlined = response.responses.emplace_back(topic.topic_name, id_of_topic(api, topic.topic_name));
    for (const auto& [index, offset] : topic.partitions) {
      positions.emplace_back(partition_of(topic.topic_name, index), offset);
      outlined.partitions.push_back({index});
    }
  }
  auto answer = [reply, response = std::move(response)](const Result<Each<void>>& outcomes) mutable {
    if (!outcomes) return reply(with_outcome(kafka::AlterShareGroupOffsetsResponse{}, outcomes));
    for (auto outcome = outcomes->begin(); kafka::AlteredShareTopic & topic : response.responses) {
      for (kafka::AlteredShareOffset& partition : topic.partitions)
        partition = with_outcome(partition, *outcome++);
    }
    reply(response);
  };
  api.queues().seek(request.group_id, std::move(positions), /*must_be_idle=*/true, std::move(answer));
}

void delete_share_offsets(const Api& api, kafka::DeleteShareGroupOffsetsRequest& request,
                          Reply<kafka::DeleteShareGroupOffsetsResponse> reply) {
  std::vector<std::string> topics;
  kafka::DeleteShareGroupOffsetsResponse response;
  for (const auto& [name] : request.topics)
    response.responses.push_back({topics.emplace_back(name), id_of_topic(api, name)});
  auto answer = [reply, response = std::move(response)](const Result<Each<void>>& outcomes) mutable {
    if (!outcomes) return reply(with_outcome(kafka::DeleteShareGroupOffsetsResponse{}, outcomes));
    for (auto outcome = outcomes->begin(); kafka::DeletedShareTopic & topic : response.responses)
      topic = with_outcome(topic, *outcome++);
    reply(response);
  };
  api.queues().remove_topics(request.group_id, std::move(topics), std::move(answer));
}

}  // namespace

void add_share_group_apis(Routes& routes) {
  routes.add(share_heartbeat);
  routes.add(describe_share_groups);
  routes.add(describe_share_offsets);
  routes.add(alter_share_offsets);
  routes.add(delete_share_offsets);
}

}  // namespace baton::broker::kafka_door
