#include "baton/v1/topics.pb.h"
#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"

namespace baton::broker::grpc_door {
namespace {

void encode_created(const TopicPtr& topic, v1::CreateTopicResponse& response) {
  response.set_id(std::string(topic->id.raw()));
  response.set_partitions(topic->partition_count);
  response.set_replicas(topic->replica_count());
}

void create_topic(const Api& api, v1::CreateTopicRequest& request, UnaryCall& call) {
  NewTopic topic{.name = request.name(),
                 .settings = decode_settings(request.settings()),
                 .validate_only = request.validate_only()};
  if (request.has_partitions()) topic.partitions = request.partitions();
  if (request.has_replicas()) topic.replicas = request.replicas();
  api.topics().create(std::move(topic), reply_result<v1::CreateTopicResponse>(call, encode_created));
}

void describe_settings(const Api& api, v1::DescribeTopicSettingsRequest& request, UnaryCall& call) {
  const auto settings = api.topics().describe_settings(request.name());
  v1::DescribeTopicSettingsResponse response;
  if (!report_failure(settings, response)) encode_settings(*settings, *response.mutable_settings());
  call.reply(response);
}

void configure_topic(const Api& api, v1::ConfigureTopicRequest& request, UnaryCall& call) {
  api.topics().configure({.topic = request.name(),
                          .set = decode_settings(request.set()),
                          .reset = {request.reset().begin(), request.reset().end()},
                          .validate_only = request.validate_only()},
                         reply_status<v1::ConfigureTopicResponse>(call));
}

void grow_topic(const Api& api, v1::GrowTopicRequest& request, UnaryCall& call) {
  api.topics().grow({request.name(), request.partitions(), request.validate_only()},
                    reply_status<v1::GrowTopicResponse>(call));
}

void delete_topic(const Api& api, v1::DeleteTopicRequest& request, UnaryCall& call) {
  api.topics().remove(request.name(), decode_topic_id(request.id()),
                      reply_status<v1::DeleteTopicResponse>(call));
}

v1::DeleteRecordsResponse encode_new_starts(const std::vector<Result<Offset>>& starts) {
  v1::DeleteRecordsResponse response;
  for (const Result<Offset>& start : starts) {
    v1::RecordCutResult& out = *response.add_results();
    report_failure(start, out);
    out.set_start_offset(start.value_or(kNoOffset));
  }
  return response;
}

void delete_records(const Api& api, v1::DeleteRecordsRequest& request, UnaryCall& call) {
  std::vector<RecordCut> cuts;
  for (const v1::RecordCut& cut : request.cuts()) cuts.push_back({decode_where(cut), cut.before_offset()});
  api.records().delete_records(std::move(cuts), reply_with(call, encode_new_starts));
}

void measure_topics(const Api& api, v1::MeasureTopicsRequest& request, UnaryCall& call) {
  api.topics().measure(request, reply_response<v1::MeasureTopicsResponse>(call));
}

}  // namespace

void add_topic_methods(Routes& routes) {
  routes.add(create_topic);
  routes.add(describe_settings);
  routes.add(configure_topic);
  routes.add(grow_topic);
  routes.add(delete_topic);
  routes.add(delete_records);
  routes.add(measure_topics);
}

}  // namespace baton::broker::grpc_door
