#pragma once

#include <cstdint>

namespace baton::broker::grpc_door {

// Breaks every TCP connection that this process has accepted on `port`, so that writes to them fail at once.
// gRPC has no call for this, and does not show its sockets.
void break_connections(std::uint16_t port);

}  // namespace baton::broker::grpc_door
