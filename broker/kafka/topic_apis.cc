#include <algorithm>

#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/configs.h"
#include "proto/kafka/record_messages.h"
#include "proto/kafka/topic_messages.h"

namespace baton::broker::kafka_door {
namespace {

std::optional<std::int32_t> unless_default(std::int32_t count) {
  if (count == -1) return std::nullopt;
  return count;
}

Result<Placement> decode_placement(std::vector<kafka::CreatableReplicaAssignment>& assignments) {
  std::ranges::sort(assignments, {}, &kafka::CreatableReplicaAssignment::partition_index);
  Placement placement;
  for (const kafka::CreatableReplicaAssignment& assignment : assignments) {
    if (assignment.partition_index != std::ssize(placement)) {
      return fail(ErrorCode::kInvalidReplicaAssignment,
                  "the assignments must name partitions 0 to {}, once each", assignments.size() - 1);
    }
    placement.emplace_back(assignment.broker_ids.begin(), assignment.broker_ids.end());
  }
  return placement;
}

Result<NewTopic> decode_new_topic(kafka::CreatableTopic& topic, bool validate_only) {
  NewTopic decoded{.name = topic.name,
                   .partitions = unless_default(topic.num_partitions),
                   .replicas = unless_default(topic.replication_factor),
                   .validate_only = validate_only};
  BATON_ASSIGN(decoded.settings, decode_settings(topic.configs));
  if (!topic.assignments.empty()) {
    BATON_ASSIGN(decoded.placement, decode_placement(topic.assignments));
  }
  return decoded;
}

kafka::CreatableTopicResult encode_created(const Api& api, const TopicInfo& topic, bool validate_only) {
  kafka::CreatableTopicResult result{.name = topic.name,
                                     .topic_id = validate_only ? TopicId() : topic.id,
                                     .num_partitions = topic.partition_count,
                                     .replication_factor = static_cast<std::int16_t>(topic.replica_count())};
  for (DescribedSetting& setting : api.topics().settings_of(topic)) {
    result.configs->push_back({.name = std::string(setting.name),
                               .value = std::move(setting.value),
                               .config_source = encode_source(setting.source)});
  }
  return result;
}

void create_topics(const Api& api, kafka::CreateTopicsRequest& request,
                   Reply<kafka::CreateTopicsResponse> reply) {
  using TopicResult = kafka::CreatableTopicResult;
  const auto repeated = drop_repeats(request.topics, &kafka::CreatableTopic::name);
  const auto create = [&](kafka::CreatableTopic& topic, Callback<TopicResult> done) {
    TopicResult refusal{.name = topic.name};
    Result<NewTopic> decoded = decode_new_topic(topic, request.validate_only);
    if (repeated.contains(topic.name)) decoded = std::unexpected(named_twice(topic.name).error());
    if (!decoded)
      decoded =
          NewTopic{.name = topic.name, .validate_only = request.validate_only, .malformed = decoded.error()};
    auto answer = [api, refusal = std::move(refusal), validate_only = request.validate_only,
                   done = std::move(done)](const Result<TopicPtr>& created) mutable {
      done(created ? encode_created(api, **created, validate_only) : with_outcome(refusal, created));
    };
    api.topics().create(std::move(*decoded), std::move(answer));
  };
  answer_each(request.topics, reply, &kafka::CreateTopicsResponse::topics, create);
}

void delete_topic(const Api& api, const kafka::DeleteTopicState& topic,
                  Callback<kafka::DeletableTopicResult> done) {
  kafka::DeletableTopicResult result{.name = topic.name, .topic_id = topic.topic_id};
  if (topic.name.has_value() != topic.topic_id.is_nil()) {
    const Status refusal = fail(ErrorCode::kInvalidRequest, "give either the topic's name or its id");
    return done(with_outcome(result, refusal));
  }
  if (topic.name) {
    if (const Result<TopicPtr> found = api.topics().find(*topic.name)) result.topic_id = (*found)->id;
    return api.topics().remove(*topic.name, {}, report_to(std::move(done), result));
  }
  api.topics().remove_by_id(topic.topic_id,
                            [result, done = std::move(done)](const Result<TopicPtr>& deleted) mutable {
                              if (deleted) result.name = (*deleted)->name;
                              done(with_outcome(result, deleted));
                            });
}

void delete_topics(const Api& api, kafka::DeleteTopicsRequest& request,
                   Reply<kafka::DeleteTopicsResponse> reply) {
  for (std::string& name : request.topic_names) request.topics.push_back({.name = std::move(name)});
  drop_repeats(request.topics,
               [](const kafka::DeleteTopicState& topic) { return std::pair(topic.name, topic.topic_id); });
  answer_each(request.topics, reply, &kafka::DeleteTopicsResponse::responses,
              std::bind_front(delete_topic, std::cref(api)));
}

Growth decode_growth(kafka::CreatePartitionsTopic& topic, bool validate_only) {
  Growth growth{.topic = topic.name, .partitions = topic.count, .validate_only = validate_only};
  if (!topic.assignments || topic.assignments->empty()) return growth;
  growth.placement.emplace();
  for (const kafka::CreatePartitionsAssignment& assignment : *topic.assignments) {
    growth.placement->emplace_back(assignment.broker_ids.begin(), assignment.broker_ids.end());
  }
  return growth;
}

void create_partitions(const Api& api, kafka::CreatePartitionsRequest& request,
                       Reply<kafka::CreatePartitionsResponse> reply) {
  const auto repeated = drop_repeats(request.topics, &kafka::CreatePartitionsTopic::name);
  const auto grow = [&](kafka::CreatePartitionsTopic& topic,
                        Callback<kafka::CreatePartitionsTopicResult> done) {
    Callback<Status> report = report_to(std::move(done), {.name = topic.name});
    if (repeated.contains(topic.name)) return report(named_twice(topic.name));
    api.topics().grow(decode_growth(topic, request.validate_only), std::move(report));
  };
  answer_each(request.topics, reply, &kafka::CreatePartitionsResponse::results, grow);
}

void delete_records(const Api& api, kafka::DeleteRecordsRequest& request,
                    Reply<kafka::DeleteRecordsResponse> reply) {
  std::vector<RecordCut> cuts;
  for (const auto& topic : request.topics) {
    for (const auto& partition : topic.partitions) {
      cuts.push_back({partition_of(topic.name, partition.partition_index), partition.offset});
    }
  }
  auto answer = [reply, response = outline_response(request)](const auto& starts) mutable {
    auto start = starts.begin();
    for (auto& topic : response.topics) {
      for (auto& partition : topic.partitions) {
        partition.low_watermark = start->value_or(kNoOffset);
        partition.error_code = error_code_of(*start++);
      }
    }
    reply(response);
  };
  api.records().delete_records(std::move(cuts), std::move(answer));
}

}  // namespace

void add_topic_apis(Routes& routes) {
  routes.add(create_topics);
  routes.add(delete_topics);
  routes.add(create_partitions);
  routes.add(delete_records);
}

}  // namespace baton::broker::kafka_door
