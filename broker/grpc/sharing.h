#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include <memory>

namespace baton::broker::grpc_door {

// Serialises a message without copying its long strings: the buffer points into it, and keeps it alive.
grpc::ByteBuffer serialise_sharing(std::unique_ptr<const google::protobuf::Message> message);

}  // namespace baton::broker::grpc_door
