#pragma once

#include <memory>
#include <string>
#include "base/result.h"

namespace baton::peer {
class Report;
class Update;
}  // namespace baton::peer

namespace baton::broker {

class Peers;

// A follower's end of one replication stream, on a connection of its own. One thread may read while another
// writes; both block, and return false once the stream has ended.
class PeerStream {
 public:
  // Does no I/O.
  static std::shared_ptr<PeerStream> to(const Peers& peers, const std::string& address);
  virtual ~PeerStream() = default;

  // Blocks. Call it before the next three.
  virtual void connect() = 0;
  virtual bool read(peer::Update& update) = 0;
  virtual bool write(const peer::Report& report) = 0;
  // Says why the stream has ended, to follow the leader's name. Call it at most once, after read() has
  // failed.
  virtual Failure finish() = 0;

  // Ends the stream, and the calls that wait for it. From any thread, at any time.
  virtual void cancel() = 0;
};

}  // namespace baton::broker
