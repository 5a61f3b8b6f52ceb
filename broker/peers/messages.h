#pragma once

#include <memory>
#include <string>

#include "base/clock.h"
#include "base/result.h"

namespace google::protobuf {
class Descriptor;
class Message;
class MethodDescriptor;
}  // namespace google::protobuf

namespace baton::v1 {
class Error;
}  // namespace baton::v1

namespace baton::broker {

// The response to a request of the gRPC API. If it has an `error` of its own, that is the failure instead.
using NodeReply = Result<std::shared_ptr<google::protobuf::Message>>;

inline constexpr Millis kCallTimeout{2000};

void encode_failure(const Failure& failure, v1::Error& error);
Failure decode_failure(const v1::Error& error);

// The `error` field of a part of a response.
template <typename Part>
Status status_in(const Part& part) {
  return part.has_error() ? std::unexpected(decode_failure(part.error())) : Status();
}

NodeReply as_reply(std::shared_ptr<google::protobuf::Message> response);

// Moves the response out of a reply to the method that gives that type.
template <typename Response>
Result<Response> take_response(const NodeReply& reply) {
  BATON_TRY(reply);
  return std::move(static_cast<Response&>(**reply));
}

// Each method of the API has a request type of its own.
const google::protobuf::MethodDescriptor& method_that_takes(const google::protobuf::Descriptor& request);
// As in "/baton.v1.Broker/Metadata".
std::string path_of(const google::protobuf::MethodDescriptor& method);
std::unique_ptr<google::protobuf::Message> new_message(const google::protobuf::Descriptor& type);

}  // namespace baton::broker
