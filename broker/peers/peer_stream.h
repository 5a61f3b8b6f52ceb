#pragma once

#include <functional>
#include <memory>

#include "base/ids.h"
#include "base/result.h"
#include "base/server/executor.h"
#include "proto/compression.h"

namespace baton::peer {
class Report;
class Update;
}  // namespace baton::peer

namespace baton::broker {

// A follower's end of one replication stream. It begins with the first write, and ends when it is destroyed.
// Use it from one thread at a time, with at most one write and one read under way. No call blocks, and
// callbacks run on any thread, even before the call returns.
class PeerStream {
 public:
  // Its failures, and those of read(), have a message that calls the leader "it".
  using Open = std::function<Result<std::unique_ptr<PeerStream>>(NodeId leader)>;

  // An update can hold a batch of the largest size from each of the leader's three queues.
  static constexpr std::size_t kMaxUpdateBytes = 4 * kMaxInflatedBytes;

  // The two ways in which a stream fails.
  static std::unexpected<Failure> unanswered(std::string_view cause) {
    return fail(ErrorCode::kNetworkException, "its advertised address does not answer: {}", cause);
  }
  static std::unexpected<Failure> refused(std::string_view cause) {
    return fail(ErrorCode::kClusterAuthorizationFailed, "it refuses this node: {}", cause);
  }

  virtual ~PeerStream() = default;

  // If the write fails, `done` is dropped, and a read learns why.
  virtual void write(const peer::Report& report, Task done) = 0;
  virtual void read(Callback<Result<std::shared_ptr<peer::Update>>> done) = 0;
};

}  // namespace baton::broker
