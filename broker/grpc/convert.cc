#include "broker/grpc/convert.h"

#include "base/text.h"
#include "broker/monitor/error_counter.h"
#include "broker/settings/listener.h"

namespace baton::broker::grpc_door {

std::string as_text(std::string_view text) { return is_utf8(text) ? std::string(text) : printable(text); }

void encode(const Failure& failure, v1::Error& error) {
  count_error(Endpoint::kGrpcDoor, failure.code);
  error.set_code(std::to_underlying(failure.code));
  error.set_name(std::string(error_name(failure.code)));
  error.set_message(as_text(failure.message));
  error.set_retriable(is_retriable(failure.code));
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
