#include "broker/grpc/convert.h"

#include "base/text.h"
#include "broker/monitor/error_counter.h"
#include "broker/peers/messages.h"
#include "broker/settings/listener.h"

namespace baton::broker::grpc_door {

std::string as_text(std::string_view text) { return is_utf8(text) ? std::string(text) : printable(text); }

void encode(const Failure& failure, v1::Error& error) {
  count_error(Endpoint::kGrpcDoor, failure.code);
  encode_failure(failure, error);
}

std::optional<v1::Node> encode_node(const NodeInfo& node, std::string_view listener) {
  const Endpoint* endpoint = node.find(Endpoint::kGrpcDoor, listener);
  if (endpoint == nullptr) return std::nullopt;
  v1::Node encoded;
  encoded.set_id(node.id);
  encoded.set_address(HostPort{endpoint->host, endpoint->port}.to_string());
  return encoded;
}

void encode_awaited(const AwaitedTransaction& awaited, v1::OpenTransaction& out) {
  out.set_producer_id(awaited.producer_id);
  out.set_transactional_id(awaited.transactional_id);
  if (awaited.start_time != kNoTimestamp) out.set_start_time_ms(awaited.start_time);
}

v1::Record encode_record(const RecordView& record, LeaderEpoch epoch) {
  v1::Record out;
  out.set_offset(record.offset);
  out.set_timestamp_ms(record.timestamp);
  if (record.key) out.set_key(std::string(*record.key));
  if (record.value) out.set_value(std::string(*record.value));
  for (const HeaderView& header : record.headers) {
    v1::Header& added = *out.add_headers();
    added.set_name(as_text(header.name));
    if (header.value) added.set_value(std::string(*header.value));
  }
  out.set_leader_epoch(epoch);
  return out;
}

void encode_settings(const std::vector<DescribedSetting>& settings,
                     google::protobuf::RepeatedPtrField<v1::Setting>& out) {
  for (const DescribedSetting& setting : settings) {
    v1::Setting& added = *out.Add();
    added.set_name(std::string(setting.name));
    added.set_value(as_text(setting.value));
    added.set_source(static_cast<v1::Setting::Source>(setting.source));
    added.set_has_no_effect(!setting.has_effect);
  }
}

SettingMap decode_settings(const google::protobuf::Map<std::string, std::string>& settings) {
  SettingMap decoded;
  for (const auto& [name, value] : settings) decoded.emplace(name, value);
  return decoded;
}

TopicId decode_topic_id(std::string_view bytes) {
  if (bytes.empty()) return {};
  TopicId of_no_topic;
  of_no_topic.bytes.fill('\xff');
  return Uuid::from_bytes(bytes).value_or(of_no_topic);
}

std::vector<TopicPartition> decode_partitions(
    const google::protobuf::RepeatedPtrField<v1::TopicPartition>& partitions) {
  std::vector<TopicPartition> decoded;
  for (const v1::TopicPartition& partition : partitions) decoded.push_back(decode_where(partition));
  return decoded;
}

}  // namespace baton::broker::grpc_door
