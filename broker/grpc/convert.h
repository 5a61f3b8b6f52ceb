#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "baton/v1/broker.pb.h"
#include "baton/v1/topics.pb.h"
#include "broker/grpc/call.h"
#include "broker/metadata/model.h"
#include "broker/partitions/requests.h"

// Conversions that several methods need.
namespace baton::broker::grpc_door {

// For a string field, which must be UTF-8. Other text is escaped.
std::string as_text(std::string_view text);

void encode(const Failure& failure, v1::Error& error);

// Sets the message's error if `outcome` is a failure. Returns whether it was one.
template <typename T, typename WithError>
bool report_failure(const Result<T>& outcome, WithError& message) {
  if (!outcome) encode(outcome.error(), *message.mutable_error());
  return !outcome;
}

// A callback for the core that replies with only an error, if there is one.
template <typename Response>
auto reply_status(UnaryCall& call) {
  return reply_with(call, [](const Status& status) {
    Response response;
    report_failure(status, response);
    return response;
  });
}

// Likewise for a Result, whose value `fill(value, response)` encodes.
template <typename Response, typename Fill>
auto reply_result(UnaryCall& call, Fill fill) {
  return reply_with(call, [fill = std::move(fill)](auto outcome) {
    Response response;
    if (!report_failure(outcome, response)) fill(std::move(*outcome), response);
    return response;
  });
}

// Likewise for a Result whose value is the response.
template <typename Response>
auto reply_response(UnaryCall& call) {
  return reply_result<Response>(call, [](Response made, Response& response) { response = std::move(made); });
}

// Nothing if the node lacks a listener of that name.
std::optional<v1::Node> encode_node(const NodeInfo& node, std::string_view listener);

void encode_awaited(const AwaitedTransaction& awaited, v1::OpenTransaction& out);

v1::Record encode_record(const RecordView& record, LeaderEpoch epoch);

void encode_settings(const std::vector<DescribedSetting>& settings,
                     google::protobuf::RepeatedPtrField<v1::Setting>& out);
SettingMap decode_settings(const google::protobuf::Map<std::string, std::string>& settings);

// Only a reader that asks for them sees uncommitted records.
inline Isolation decode_isolation(v1::Isolation isolation) {
  return isolation == v1::ISOLATION_READ_UNCOMMITTED ? Isolation::kReadUncommitted
                                                     : Isolation::kReadCommitted;
}

// No bytes are the nil id. Any other wrong length gives an id that no topic has.
TopicId decode_topic_id(std::string_view bytes);

template <typename WithEpoch>
LeaderEpoch decode_leader_epoch(const WithEpoch& message) {
  return message.has_leader_epoch() ? LeaderEpoch{message.leader_epoch()} : kNoEpoch;
}

template <typename WithPartition>
TopicPartition decode_where(const WithPartition& message) {
  return {message.topic(), message.partition()};
}

std::vector<TopicPartition> decode_partitions(
    const google::protobuf::RepeatedPtrField<v1::TopicPartition>& partitions);

template <typename WithPartition>
void encode_where(const TopicPartition& where, WithPartition& message) {
  message.set_topic(as_text(where.topic));
  message.set_partition(where.partition);
}

}  // namespace baton::broker::grpc_door
