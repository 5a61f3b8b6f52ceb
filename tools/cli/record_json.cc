// Records and batches as JSON, with those of the internal topics decoded.
#include "proto/compression.h"
#include "proto/offsets_topic.h"
#include "proto/queue_topic.h"
#include "proto/transactions_topic.h"
#include "tools/cli/json_output.h"
#include "tools/cli/json_parts.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

Json decoded_json(const offsets_topic::OffsetRecord& record) {
  Json json{{"type", "offset"}, {"group", record.group_id}};
  json.update(partition_json(record.where));
  json["deleted"] = !record.value;
  if (!record.value) return json;
  json["offset"] = record.value->offset;
  json["leader_epoch"] = record.value->leader_epoch;
  json["metadata"] = bytes_json(record.value->metadata);
  json["commit_time"] = record.value->commit_time;
  return json;
}

Json decoded_json(const offsets_topic::GroupRecord& record) {
  Json json{{"type", "group"}, {"group", record.group_id}, {"deleted", !record.value}};
  if (!record.value) return json;
  json["state"] = to_string(record.value->state);
  json["generation"] = record.value->generation;
  json["protocol_type"] = record.value->protocol_type;
  json["assignor"] = record.value->protocol_name;
  json["leader"] = record.value->leader_id;
  return json;
}

Json member_record_json(const auto& record, const offsets_topic::StoredMember* profile) {
  Json json{{"type", "member"},
            {"group", record.group_id},
            {"member_id", record.member_id},
            {"deleted", !record.value}};
  if (profile == nullptr) return json;
  json["instance_id"] = text_or_null(profile->instance_id);
  json["client_id"] = profile->client_id;
  json["host"] = profile->client_host;
  return json;
}

Json decoded_json(const offsets_topic::MemberRecord& record) {
  return member_record_json(record, record.value ? &*record.value : nullptr);
}

Json decoded_json(const offsets_topic::ParticipantRecord& record) {
  Json json = member_record_json(record, record.value ? &record.value->profile : nullptr);
  json["type"] = "participant";
  return json;
}

Json decoded_json(const offsets_topic::IncrementalGroupRecord& record) {
  Json json{{"type", "incremental_group"}, {"group", record.group_id}, {"deleted", !record.value}};
  if (!record.value) return json;
  json["epoch"] = record.value->epoch;
  json["paused"] = record.value->paused;
  return json;
}

Json decoded_json(const offsets_topic::GrantRecord& record) {
  Json json{{"type", "grant"}, {"group", record.group_id}};
  json.update(partition_json(record.where));
  json["deleted"] = !record.value;
  if (!record.value) return json;
  json["member_id"] = record.value->member_id;
  json["epoch"] = record.value->epoch;
  json["revoked"] = record.value->revoked;
  return json;
}

Json decoded_json(const offsets_topic::RebalanceRecord& record) {
  Json json{{"type", "rebalance"},
            {"group", record.group_id},
            {"number", record.number},
            {"deleted", !record.value}};
  if (record.value) json["causes"] = record.value->causes;
  return json;
}

Json decoded_json(const offsets_topic::TopicRecord& record) {
  Json json{
      {"type", "topic"}, {"group", record.group_id}, {"topic", record.topic}, {"deleted", !record.value}};
  if (!record.value) return json;
  json["partition_count"] = record.value->partition_count;
  json["since"] = record.value->time;
  return json;
}

Json decoded_json(const offsets_topic::PendingOffsetRecord& record) {
  offsets_topic::OffsetRecord offset{record.group_id, record.where};
  if (record.value) offset.value = record.value->committed;
  Json json = decoded_json(offset);
  json["type"] = "pending_offset";
  json["producer_id"] = record.producer_id;
  return json;
}

Json decoded_json(const offsets_topic::ProducerRecord& record) {
  Json json{{"type", "producer"}, {"producer_id", record.producer_id}, {"deleted", !record.value}};
  if (record.value) json["last_transaction"] = record.value->number;
  return json;
}

Json decoded_json(const transactions_topic::Record& record) {
  Json json{
      {"type", "transaction"}, {"transactional_id", record.transactional_id}, {"deleted", !record.value}};
  if (!record.value) return json;
  json["state"] = to_string(record.value->state);
  json["producer_id"] = record.value->producer.id;
  json["producer_epoch"] = record.value->producer.epoch;
  json["timeout_ms"] = record.value->timeout.count();
  json["partitions"] = array_of(record.value->partitions, partition_json);
  return json;
}

// Null for a record that this version cannot read.
Json internal_record_json(std::string_view topic, NullableBytes key, NullableBytes value) {
  if (topic == kQueuesTopic) {
    const auto described = queue_topic::describe(key.value_or(""), value);
    return described ? Json{{"type", "queue"}, {"text", *described}} : Json();
  }
  if (topic == kTransactionsTopic) {
    const auto decoded = transactions_topic::decode(key.value_or(""), value);
    return decoded ? decoded_json(*decoded) : Json();
  }
  const auto decoded = offsets_topic::decode(key.value_or(""), value);
  return decoded ? std::visit([](const auto& record) { return decoded_json(record); }, *decoded) : Json();
}

Json marker_json(const BatchReport& report) {
  const std::optional<Marker> marker = report.damage ? std::nullopt : read_marker(report.batch);
  if (!marker) return nullptr;
  return {{"outcome", marker->is_commit ? "commit" : "abort"}, {"transaction", marker->number}};
}

}  // namespace

std::string to_json(const PlacedRecord& record, const std::optional<std::string>& decoded) {
  Json json = json::record_json(record);
  if (!decoded && is_internal_topic(record.topic))
    json["decoded"] = internal_record_json(record.topic, record.key, record.value);
  std::string line = one_line(json);
  if (decoded) line.insert(line.size() - 1, R"(,"decoded":)" + *decoded);
  return line;
}

std::string to_json(const BatchReport& report) {
  const auto record_json = [&](const RecordView& record) {
    Json json{{"offset", record.offset}, {"timestamp", record.timestamp}};
    json::add_contents(json, record.key, record.value, record.headers);
    if (!report.internal_topic.empty())
      json["decoded"] = internal_record_json(report.internal_topic, record.key, record.value);
    return json;
  };
  const BatchView& batch = report.batch;
  return one_line({{"position", report.file_position},
                   {"bytes", batch.size_bytes()},
                   {"base_offset", batch.base_offset()},
                   {"last_offset", batch.last_offset()},
                   {"record_count", batch.record_count()},
                   {"leader_epoch", batch.leader_epoch()},
                   {"compression", compression_name(batch.compression())},
                   {"timestamp_type", timestamp_type_name(batch.timestamp_type())},
                   {"max_timestamp", batch.max_timestamp()},
                   {"producer_id", batch.producer_id()},
                   {"producer_epoch", batch.producer_epoch()},
                   {"base_sequence", batch.base_sequence()},
                   {"transactional", batch.is_transactional()},
                   {"control", batch.is_control()},
                   {"marker", marker_json(report)},
                   {"damage", or_null(report.damage)},
                   {"records", array_of(report.records, record_json)}});
}

}  // namespace baton::cli
