#pragma once

#include <functional>
#include <memory>
#include <string>

#include "broker/net/dialer.h"
#include "broker/peers/peer_stream.h"

namespace baton::broker {

struct DirectRoute {
  NodeId leader = kNoNode;
  HostPort address;
  std::shared_ptr<const TlsFiles> tls;  // Null for plain text.
  std::string authorization;
  // Called at the end of a stream whose address took the connection, with whether a node greeted there.
  std::function<void(bool)> on_end;
};

// A replication stream without gRPC, which would cost more than all the rest of a small write. Whichever
// thread writes a report sends it.
std::unique_ptr<PeerStream> open_direct_stream(net::Dialer& dialer, DirectRoute route);

}  // namespace baton::broker
