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

namespace baton::broker {

// The response to a request of the gRPC API. If it has an `error` of its own, that is the failure instead.
using NodeReply = Result<std::shared_ptr<google::protobuf::Message>>;

inline constexpr Millis kCallTimeout{2000};

NodeReply as_reply(std::shared_ptr<google::protobuf::Message> response);

// Each method of the API has a request type of its own.
const google::protobuf::MethodDescriptor& method_that_takes(const google::protobuf::Descriptor& request);
// As in "/baton.v1.Broker/Metadata".
std::string path_of(const google::protobuf::MethodDescriptor& method);
std::unique_ptr<google::protobuf::Message> new_message(const google::protobuf::Descriptor& type);

}  // namespace baton::broker
