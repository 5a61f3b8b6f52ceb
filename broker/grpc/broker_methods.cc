#include "baton/v1/broker.pb.h"
#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "broker/grpc/request_limits.h"
#include "proto/view_settings.h"

namespace baton::broker::grpc_door {
namespace {

using Topics = std::vector<Result<TopicPtr>>;

void encode_partitions(const TopicInfo& topic, const Roster& roster, v1::TopicMetadata& out) {
  for (PartitionIndex index = 0; index < topic.partition_count; ++index) {
    const PartitionState& state = topic.partition(index);
    v1::PartitionMetadata& partition = *out.add_partitions();
    partition.set_partition(index);
    partition.set_leader(roster.working_leader(state));
    partition.set_leader_epoch(state.leader_epoch);
    for (const NodeId node : state.holders()) partition.add_replicas(node);
    for (const NodeId node : roster.working_replicas(state)) partition.add_in_sync_replicas(node);
  }
}

void encode_view(const ViewDefinition& view, v1::View& out) {
  out.set_source(view.source);
  for (const std::string& condition : view.match) out.add_match(as_text(condition));
  out.set_lanes(view.lanes);
  if (view.tombstones) out.set_tombstones(std::string(to_string(*view.tombstones)));
}

void encode_topic(const Result<TopicPtr>& found, const Roster& roster, v1::TopicMetadata& out,
                  bool omit_partitions) {
  if (report_failure(found, out)) return;
  const TopicInfo& topic = **found;
  out.set_id(std::string(topic.id.raw()));
  out.set_internal(is_internal_topic(topic.name));
  out.set_partition_count(topic.partition_count);
  out.set_replica_count(topic.replica_count());
  if (topic.view) encode_view(*topic.view, *out.mutable_view());
  if (!omit_partitions) encode_partitions(topic, roster, out);
}

// A short request could otherwise ask for an enormous response by repeating one name.
Status check_repeats(const Topics& topics, const Api& api) {
  std::int64_t partitions = 0;
  for (const Result<TopicPtr>& topic : topics) partitions += topic ? (*topic)->partition_count : 0;
  if (partitions <= api.partition_count() + static_cast<std::int64_t>(kMaxRequestItems)) return {};
  return fail(ErrorCode::kInvalidRequest, "the request names the same topics too many times");
}

// `topics` has one for each of the request's names.
v1::MetadataResponse encode_metadata(const Api& api, std::string_view listener,
                                     const v1::MetadataRequest& request, const Topics& topics) {
  v1::MetadataResponse response;
  response.set_cluster_id(api.cluster_id().to_string());
  response.set_controller_id(api.controller_id());
  if (report_failure(api.check_informed(), response)) return response;
  const auto roster = api.roster();
  for (const auto& [id, node] : roster->nodes) {
    if (auto encoded = encode_node(node, listener)) *response.add_nodes() = std::move(*encoded);
  }
  if (report_failure(check_repeats(topics, api), response)) return response;
  for (const Result<TopicPtr>& topic : topics) {
    const std::string& name = request.topics(response.topics_size());
    v1::TopicMetadata& out = *response.add_topics();
    out.set_name(name);
    encode_topic(topic, *roster, out, request.omit_partitions());
  }
  return response;
}

void metadata(const Api& api, v1::MetadataRequest& request, UnaryCall& call) {
  Topics topics;
  if (request.all_topics()) {
    request.clear_topics();
    for (const TopicPtr& topic : api.topics().all()) {
      request.add_topics(topic->name);
      topics.emplace_back(topic);
    }
  } else if (request.create_missing()) {
    auto encode_found = [api, listener = call.listener(), request](const Topics& found) {
      return encode_metadata(api, listener, request, found);
    };
    return api.topics().find_or_create({request.topics().begin(), request.topics().end()},
                                       reply_with(call, std::move(encode_found)));
  } else {
    for (const std::string& name : request.topics()) topics.push_back(api.topics().locate(name));
  }
  call.reply(encode_metadata(api, call.listener(), request, topics));
}

void init_producer(const Api& api, v1::InitProducerRequest& /*request*/, UnaryCall& call) {
  const auto fill = [](ProducerId id, auto& response) { response.set_producer_id(id); };
  api.records().new_producer_id(reply_result<v1::InitProducerResponse>(call, fill));
}

Result<OffsetQuery::Target> decode_target(const v1::OffsetQuery& query) {
  if (query.has_timestamp_ms()) return OffsetQuery::Target::kTime;
  switch (query.landmark()) {
    case v1::OffsetQuery::LANDMARK_LATEST:
      return OffsetQuery::Target::kLatest;
    case v1::OffsetQuery::LANDMARK_EARLIEST:
      return OffsetQuery::Target::kEarliest;
    case v1::OffsetQuery::LANDMARK_MAX_TIMESTAMP:
      return OffsetQuery::Target::kMaxTimestamp;
    default:
      return fail(ErrorCode::kInvalidRequest, "the request has the unknown landmark {}",
                  static_cast<int>(query.landmark()));
  }
}

v1::ListOffsetsResponse encode_found_offsets(const std::vector<Result<FoundOffset>>& outcomes) {
  v1::ListOffsetsResponse response;
  for (const Result<FoundOffset>& outcome : outcomes) {
    v1::FoundOffset& out = *response.add_offsets();
    report_failure(outcome, out);
    const FoundOffset found = outcome.value_or(FoundOffset{});
    out.set_offset(found.offset);
    out.set_timestamp_ms(found.timestamp);
    out.set_leader_epoch(found.leader_epoch);
  }
  return response;
}

void list_offsets(const Api& api, v1::ListOffsetsRequest& request, UnaryCall& call) {
  std::vector<OffsetQuery> queries;
  for (const v1::OffsetQuery& query : request.queries()) {
    const Result<OffsetQuery::Target> target = decode_target(query);
    if (!target) {
      const std::vector<Result<FoundOffset>> refusals(request.queries_size(),
                                                      std::unexpected(target.error()));
      return call.reply(encode_found_offsets(refusals));
    }
    queries.push_back(
        {.partition = {decode_where(query), decode_topic_id(query.topic_id()), decode_leader_epoch(query)},
         .target = *target,
         .time = query.has_timestamp_ms() ? query.timestamp_ms() : kNoTimestamp,
         .isolation = decode_isolation(request.isolation())});
  }
  api.records().list_offsets(std::move(queries), reply_with(call, encode_found_offsets));
}

void find_epoch_ends(const Api& api, v1::FindEpochEndsRequest& request, UnaryCall& call) {
  std::vector<EpochQuery> queries;
  for (const v1::EpochQuery& query : request.queries()) {
    queries.push_back(
        {{.where = decode_where(query), .leader_epoch = decode_leader_epoch(query)}, query.epoch()});
  }
  v1::FindEpochEndsResponse response;
  for (const Result<storage::EpochEnd>& outcome : api.records().find_epoch_ends(queries)) {
    v1::EpochEnd& out = *response.add_ends();
    report_failure(outcome, out);
    const storage::EpochEnd end = outcome.value_or(storage::EpochEnd{});
    out.set_epoch(end.epoch);
    out.set_end_offset(end.end_offset);
  }
  call.reply(response);
}

v1::CountRecordsResponse encode_counts(const std::vector<Result<RecordCount>>& counts) {
  v1::CountRecordsResponse response;
  for (const Result<RecordCount>& count : counts) {
    v1::RecordCount& out = *response.add_counts();
    if (report_failure(count, out)) continue;
    out.set_records(count->records);
    if (count->estimate) {
      out.set_estimated_from(count->estimate->from);
      out.set_estimated_records(count->estimate->records);
    }
    if (count->first_timestamp) out.set_first_timestamp_ms(*count->first_timestamp);
    out.set_high_watermark(count->high_watermark);
    if (count->open_transaction) encode_awaited(*count->open_transaction, *out.mutable_open_transaction());
  }
  return response;
}

void count_records(const Api& api, v1::CountRecordsRequest& request, UnaryCall& call) {
  std::vector<CountQuery> queries;
  for (const v1::CountQuery& query : request.queries())
    queries.push_back({decode_where(query), query.offset()});
  api.records().count_records(std::move(queries), reply_with(call, encode_counts));
}

}  // namespace

void add_broker_methods(Routes& routes) {
  routes.add(metadata);
  routes.add(init_producer);
  routes.add(list_offsets);
  routes.add(find_epoch_ends);
  routes.add(count_records);
}

}  // namespace baton::broker::grpc_door
