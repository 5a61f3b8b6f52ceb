#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/credentials.h"
#include "base/host_port.h"
#include "base/ids.h"
#include "broker/net/socket.h"

namespace baton::broker::net {

class AsioLoop;

// Opens connections to other nodes. Each of those has a loop of its own, so that a slow look-up of one's name
// delays no other. Thread-safe. It must outlive its sockets.
class Dialer {
 public:
  using Connected = Callback<Result<std::unique_ptr<Socket>>>;

  Dialer() = default;
  ~Dialer();
  Dialer(const Dialer&) = delete;
  Dialer& operator=(const Dialer&) = delete;

  // `tls` is for the socket's start_tls(), or null. `done` runs on the node's loop. It is dropped if another
  // call for that node takes the place of this one.
  void connect(NodeId node, HostPort address, std::shared_ptr<const TlsFiles> tls, Connected done);
  // Joins the threads. No task of a socket runs afterwards.
  void stop();

 private:
  struct Attempt;
  struct Line {
    std::shared_ptr<AsioLoop> loop;
    std::weak_ptr<Attempt> latest;  // Belongs to the loop.
  };

  std::mutex mutex_;
  std::map<NodeId, Line> lines_;
  bool is_stopped_ = false;
};

}  // namespace baton::broker::net
