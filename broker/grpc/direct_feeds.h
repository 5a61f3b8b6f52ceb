#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "broker/api/api.h"
#include "broker/net/server.h"

namespace baton::broker::grpc_door {

// The leader's ends of the direct streams, which followers open on the gRPC ports. Thread-safe.
class DirectFeeds {
 public:
  explicit DirectFeeds(const DoorContext& context);
  ~DirectFeeds();

  // `socket` has yet to start its TLS.
  void serve(std::shared_ptr<net::Loop> loop, std::unique_ptr<net::Socket> socket, net::Peer peer);
  // Ends every stream, and refuses new ones. Call it before the sockets' server is destroyed.
  void close();

 private:
  class Stream;

  void remove(const Stream* stream);

  const DoorContext context_;
  std::mutex mutex_;
  std::map<const Stream*, std::unique_ptr<Stream>> streams_;
  bool is_closed_ = false;
};

}  // namespace baton::broker::grpc_door
