#include "base/text.h"
#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/groups.h"
#include "proto/kafka/consumer_group_messages.h"

namespace baton::broker::kafka_door {
namespace {

// The two lists differ only in their types.
template <typename To, typename From>
std::vector<To> converted(std::vector<From> topics) {
  std::vector<To> result;
  for (From& topic : topics) result.push_back({topic.topic_id, std::move(topic.partitions)});
  return result;
}

kafka::ConsumerGroupHeartbeatResponse encode_beat(Result<coordinator::ConsumerHeartbeatReply> reply) {
  if (!reply) return with_outcome(kafka::ConsumerGroupHeartbeatResponse{}, reply);
  kafka::ConsumerGroupHeartbeatResponse response{
      .member_id = std::move(reply->member_id),
      .member_epoch = reply->epoch,
      .heartbeat_interval_ms = static_cast<std::int32_t>(reply->interval.count())};
  if (reply->assignment) {
    response.assignment =
        kafka::HeartbeatAssignment{converted<kafka::HeartbeatPartitions>(std::move(*reply->assignment))};
  }
  return response;
}

void consumer_heartbeat(const Api& api, kafka::ConsumerGroupHeartbeatRequest& request,
                        Reply<kafka::ConsumerGroupHeartbeatResponse> reply) {
  const Context& context = reply.context();
  note_member(reply.call(), request.group_id, request.member_id);
  coordinator::ConsumerHeartbeatRequest decoded{
      .group_id = std::move(request.group_id),
      .member_id = std::move(request.member_id),
      .epoch = request.member_epoch,
      .instance_id = request.instance_id.value_or(""),
      .client_id = std::string(context.client_id),
      .client_host = std::string(context.peer_host),
      .requested = {std::move(request.subscribed_topic_names), std::move(request.subscribed_topic_regex),
                    std::move(request.server_assignor)}};
  if (request.rebalance_timeout_ms >= 0) decoded.rebalance_timeout = Millis(request.rebalance_timeout_ms);
  if (request.topic_partitions)
    decoded.owned = converted<coordinator::PartitionsOfTopic>(std::move(*request.topic_partitions));
  api.groups().submit(std::move(decoded), [reply](Result<coordinator::ConsumerHeartbeatReply> answer) {
    reply(encode_beat(std::move(answer)));
  });
}

kafka::DescribedAssignment encode_share(const Api& api, std::vector<TopicPartitions> topics) {
  kafka::DescribedAssignment assignment;
  for (TopicPartitions& each : topics) {
    const Result<TopicPtr> topic = api.topics().find(each.topic);
    if (topic)
      assignment.topic_partitions.push_back(
          {(*topic)->id, std::move(each.topic), std::move(each.partitions)});
  }
  return assignment;
}

kafka::DescribedConsumer encode_consumer(const Api& api, coordinator::MemberDescription member) {
  return {.member_id = std::move(member.member_id),
          .instance_id = null_if_empty(std::move(member.instance_id)),
          .member_epoch = member.epoch,
          .client_id = std::move(member.client_id),
          .client_host = java_host(member.client_host),
          .subscribed_topic_names = std::move(member.named_topics),
          .subscribed_topic_regex = null_if_empty(std::move(member.pattern)),
          .assignment = encode_share(
              api, decode_assignment(member.assignment).value_or(ConsumerAssignment{}).partitions),
          .target_assignment = encode_share(api, group_by_topic(std::move(member.target))),
          .member_type = member.is_classic ? std::int8_t{0} : std::int8_t{1}};
}

// A client that hears of no such group asks again with DescribeGroups.
kafka::DescribedConsumerGroup encode_consumer_group(const Api& api,
                                                    Result<coordinator::GroupDescription> group) {
  if (group && group->type == coordinator::GroupType::kClassic) {
    group = fail(ErrorCode::kGroupIdNotFound, "group {} uses the classic protocol", quote(group->group_id));
  }
  if (!group) return with_outcome(kafka::DescribedConsumerGroup{}, group);
  kafka::DescribedConsumerGroup described{
      .group_state = std::string(to_string(group->state)),
      .group_epoch = group->generation,
      .assignment_epoch = group->generation,
      // Kafka's name for it.
      .assignor_name = group->protocol_name == "sticky" ? "uniform" : group->protocol_name};
  for (coordinator::MemberDescription& member : group->members)
    described.members.push_back(encode_consumer(api, std::move(member)));
  return described;
}

void describe_consumer_groups(const Api& api, kafka::ConsumerGroupDescribeRequest& request,
                              Reply<kafka::ConsumerGroupDescribeResponse> reply) {
  describe_each_group(api, request.group_ids, request.include_authorized_operations, reply,
                      std::bind_front(encode_consumer_group, api));
}

}  // namespace

void add_consumer_group_apis(Routes& routes) {
  routes.add(consumer_heartbeat);
  routes.add(describe_consumer_groups);
}

}  // namespace baton::broker::kafka_door
