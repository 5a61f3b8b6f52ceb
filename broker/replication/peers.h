#pragma once

#include <baton/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "broker/access/rights.h"
#include "broker/metadata/catalog.h"
#include "broker/settings/node_settings.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace baton::broker {

// The metadata of a call that a node makes on behalf of its console's user.
inline constexpr const char* kActingUserKey = "baton-acting-user";
inline constexpr const char* kActingHostKey = "baton-acting-host";

// How one node reaches the others, and itself. Thread-safe.
class Peers {
 public:
  // The references must outlive it. `authorization` is this node's own.
  Peers(const NodeSettings& settings, const Catalog& catalog, std::string authorization)
      : settings_(settings), catalog_(catalog), authorization_(std::move(authorization)) {}

  // kNoNode if the partition is offline or unknown.
  NodeId leader_of(const TopicPartition& where) const;
  // Of the node's listener for other nodes. A failure's message follows the node's name.
  Result<std::string> address_of(NodeId node) const;
  // A connection of its own. Does no I/O.
  std::shared_ptr<grpc::Channel> open_channel(const std::string& address) const;
  void sign(grpc::ClientContext& context) const;

  // The way into this node's own gRPC door, or null while that is closed.
  void set_own_channel(std::shared_ptr<grpc::Channel> channel);

  // Calls a method, such as "/baton.v1.Broker/Metadata", with no more than `rights`. A stream gets one
  // request and gives one response. Blocks for up to a few seconds. The response's own `error` is a failure
  // too.
  template <typename Response>
  Result<Response> call(NodeId node, const char* method, const google::protobuf::Message& request,
                        const Rights& rights) const {
    Response response;
    BATON_TRY(exchange(node, method, request, response, rights));
    if constexpr (requires { response.error(); }) {
      if (response.has_error())
        return std::unexpected(
            Failure{static_cast<ErrorCode>(response.error().code()), response.error().message()});
    }
    return response;
  }

 private:
  Status exchange(NodeId node, const char* method, const google::protobuf::Message& request,
                  google::protobuf::Message& response, const Rights& rights) const;
  Result<std::shared_ptr<grpc::Channel>> channel_to(NodeId node) const;

  const NodeSettings& settings_;
  const Catalog& catalog_;
  const std::string authorization_;

  mutable std::mutex mutex_;
  std::shared_ptr<grpc::Channel> own_channel_;
  // By address, until a call fails.
  mutable std::map<std::string, std::shared_ptr<grpc::Channel>> channels_;
};

}  // namespace baton::broker
