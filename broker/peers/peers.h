#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "broker/access/rights.h"
#include "broker/metadata/catalog.h"
#include "broker/peers/messages.h"
#include "broker/peers/peer_stream.h"
#include "broker/settings/node_settings.h"
#include "broker/support/executors.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace baton::broker {

class RpcCall;

// Marks each call of a node. A client that it is for has been charged its quota at that node already.
inline constexpr const char* kRelayedKey = "baton-relayed";
// The metadata of a call that a node makes on behalf of a user.
inline constexpr const char* kActingUserKey = "baton-acting-user";
inline constexpr const char* kActingHostKey = "baton-acting-host";
// For a user whom a certificate or a token names. kActingUserKey then has a name that no stored user can
// have, so that a node of release 0.1 refuses the call.
inline constexpr const char* kActingExternalUserKey = "baton-acting-external-user-bin";

// The one way in which a node calls another. Thread-safe, and no call blocks.
class Peers {
 public:
  // The references must outlive it. `authorization` is this node's own.
  Peers(const NodeSettings& settings, const Catalog& catalog, std::string authorization, Executors& threads)
      : settings_(settings), catalog_(catalog), authorization_(std::move(authorization)), threads_(threads) {}

  // Calls the method of the gRPC API that takes `request`, with no more than `rights`. A stream gets one
  // request and gives one response. It gives up after `timeout`, and calls back on any thread.
  void call_within(Millis timeout, NodeId node, const google::protobuf::Message& request,
                   const Rights& rights, Callback<NodeReply> done);
  void call(NodeId node, const google::protobuf::Message& request, const Rights& rights,
            Callback<NodeReply> done) {
    call_within(kCallTimeout, node, request, rights, std::move(done));
  }

  // As PeerStream::Open. The stream has a connection of its own. It is direct, unless the node's feature
  // level is too low or its address keeps turning direct streams away.
  Result<std::unique_ptr<PeerStream>> open_stream(NodeId node);

 private:
  // Of the node's listener for other nodes. A failure's message calls the node "it".
  Result<HostPort> address_of(NodeId node) const;
  bool must_try_grpc(NodeId node);
  std::shared_ptr<const TlsFiles> tls() const;  // Null for plain text.
  std::shared_ptr<grpc::Channel> open_channel(const std::string& address) const;
  std::shared_ptr<RpcCall> prepare(std::shared_ptr<grpc::Channel> channel,
                                   const google::protobuf::Descriptor& request) const;

  const NodeSettings& settings_;
  const Catalog& catalog_;
  const std::string authorization_;
  Executors& threads_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<grpc::Channel>> channels_;  // By address, until a call fails.
  std::map<NodeId, int> ungreeted_;  // How many direct streams in a row got no greeting.
};

}  // namespace baton::broker
