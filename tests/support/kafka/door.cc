#include "tests/support/kafka/door.h"

#include <algorithm>
#include <utility>

namespace baton::test {
namespace {

constexpr std::int8_t kTopicResource = 2;
constexpr std::int64_t kLatest = -1;
constexpr std::int64_t kEarliest = -2;
constexpr kafka::Version kLastFetchByName = 12;

}  // namespace

kafka::MetadataResponse Door::metadata() { return call(kafka::MetadataRequest{.topics = std::nullopt}); }

std::vector<kafka::MetadataResponsePartition> Door::partitions(std::string_view topic) {
  for (kafka::MetadataResponseTopic& known : metadata().topics) {
    if (known.name != topic) continue;
    for (auto& partition : known.partitions) std::ranges::sort(partition.isr_nodes);
    return known.partitions;
  }
  return {};
}

kafka::MetadataResponsePartition Door::state(std::string_view topic) {
  const auto all = partitions(topic);
  return all.empty() ? kafka::MetadataResponsePartition{.leader_id = kNoNode} : all.front();
}

kafka::CreatableTopicResult Door::create(kafka::CreatableTopic topic, Settings settings) {
  settings.try_emplace("retention.ms", "-1");
  for (const auto& [name, value] : settings) topic.configs.push_back({name, value});
  return call(kafka::CreateTopicsRequest{.topics = {std::move(topic)}}).topics.at(0);
}

ErrorCode Door::remove(const std::string& topic) {
  return call(kafka::DeleteTopicsRequest{.topics = {{.name = topic}}}).responses.at(0).error_code;
}

ErrorCode Door::configure(const std::string& name, const std::string& value) {
  const kafka::IncrementalAlterConfigsRequest request{
      .resources = {{kTopicResource, "orders", {{.name = name, .value = value}}}}};
  return call(request).responses.at(0).error_code;
}

ErrorCode Door::ask_for(const std::string& topic) {
  return call(kafka::MetadataRequest{.topics = std::vector<kafka::MetadataRequestTopic>{{.name = topic}}})
      .topics.at(0)
      .error_code;
}

std::string Door::setting(const std::string& name) {
  const kafka::DescribeConfigsRequest request{.resources = {{kTopicResource, "orders", std::vector{name}}}};
  return call(request).results.at(0).configs.at(0).value.value();
}

kafka::PartitionProduceResponse Door::produce(std::string_view batch, std::int16_t acks, Millis timeout) {
  kafka::ProduceRequest request = producing(0, batch, acks);
  request.timeout_ms = static_cast<std::int32_t>(timeout.count());
  return outcome_of(call(request));
}

Offset Door::append(std::string_view value, std::int16_t acks) {
  const kafka::PartitionProduceResponse stored = produce(batch_of(value), acks);
  CAPTURE(value, stored.error_message.value_or(""));
  REQUIRE(stored.error_code == ErrorCode::kNone);
  return stored.base_offset;
}

ProducerId Door::new_producer_id() {
  const auto producer = call(kafka::InitProducerIdRequest{.transactional_id = std::nullopt});
  REQUIRE(producer.error_code == ErrorCode::kNone);
  return producer.producer_id;
}

kafka::FetchablePartitionResponse Door::fetch(Offset offset, LeaderEpoch epoch) {
  kafka::FetchPartition partition = at(0, offset);
  partition.current_leader_epoch = epoch;
  const kafka::FetchRequest request{.topics = {{.topic = "orders", .partitions = {partition}}}};
  return call(request, kLastFetchByName).responses.at(0).partitions.at(0);
}

Values Door::read(Offset offset) {
  Values values;
  while (true) {
    const kafka::FetchablePartitionResponse fetched = fetch(offset);
    REQUIRE(fetched.error_code == ErrorCode::kNone);
    if (fetched.records.bytes.empty()) return values;
    for_each_record(fetched.records.bytes, [&](const RecordView& record) {
      values.emplace_back(record.value.value());
      offset = record.offset + 1;
    });
  }
}

kafka::ListOffsetsPartitionResponse Door::earliest() { return find_offset(kEarliest); }

kafka::ListOffsetsPartitionResponse Door::latest() { return find_offset(kLatest); }

kafka::ListOffsetsPartitionResponse Door::find_offset(std::int64_t timestamp) {
  const kafka::ListOffsetsRequest request{.topics = {{"orders", {{0, kNoEpoch, timestamp}}}}};
  return call(request).topics.at(0).partitions.at(0);
}

kafka::EpochEndOffset Door::end_of_epoch(LeaderEpoch epoch) {
  const kafka::OffsetForLeaderEpochRequest request{.topics = {{"orders", {{0, kNoEpoch, epoch}}}}};
  return call(request).topics.at(0).partitions.at(0);
}

kafka::DeleteRecordsPartitionResult Door::delete_before(Offset offset) {
  return call(kafka::DeleteRecordsRequest{.topics = {{"orders", {{0, offset}}}}})
      .topics.at(0)
      .partitions.at(0);
}

NodeId Door::coordinator() {
  return call(kafka::FindCoordinatorRequest{.coordinator_keys = {"billing"}}).coordinators.at(0).node_id;
}

ErrorCode Door::commit(Offset offset) { return outcome_of(call(committing(offset))); }

Result<Offset> Door::committed() { return outcome_of(call(fetching_commit())); }

kafka::DescribedGroup Door::describe_group() {
  return call(kafka::DescribeGroupsRequest{.groups = {"billing"}}).groups.at(0);
}

kafka::CreatableTopic placed_on(Nodes replicas, std::string name) {
  return {.name = std::move(name),
          .num_partitions = -1,
          .replication_factor = -1,
          .assignments = {{0, std::move(replicas)}}};
}

kafka::OffsetCommitRequest committing(Offset offset, std::string group) {
  return {.group_id = std::move(group), .topics = {{"orders", {{0, offset}}}}};
}

ErrorCode outcome_of(const kafka::OffsetCommitResponse& response) {
  return response.topics.at(0).partitions.at(0).error_code;
}

kafka::OffsetFetchRequest fetching_commit() {
  return {.groups = {{.group_id = "billing",
                      .topics = std::vector<kafka::OffsetFetchRequestTopic>{{"orders", {0}}}}}};
}

Result<Offset> outcome_of(const kafka::OffsetFetchResponse& response) {
  const kafka::OffsetFetchResponseGroup& group = response.groups.at(0);
  if (group.error_code != ErrorCode::kNone) return fail(group.error_code, "the group's offsets were refused");
  return group.topics.at(0).partitions.at(0).committed_offset;
}

}  // namespace baton::test
