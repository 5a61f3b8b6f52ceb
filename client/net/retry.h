#pragma once

#include <functional>

#include "client/net/directory.h"
#include "client/net/loop.h"

namespace baton::client {

// Pauses between tries: from about 20 ms, doubling up to 100 ms so that a failover is noticed at once, with
// jitter. After half a minute of those it is an outage, and they last up to 1 s.
class Backoff {
 public:
  Millis next();
  void reset() { failures_ = 0; }

 private:
  int failures_ = 0;
};

// Runs `attempt` until it succeeds or `should_retry` declines its failure, backing off in between. At the
// deadline it cancels the attempt and fails with kTimedOut, giving the last failure as the cause.
Pending retry(Loop& loop, Instant deadline, Operation<void> attempt,
              std::function<bool(const Failure&)> should_retry, Callback<void> done);

// One try at one node. It must end by itself.
using NodeTry = std::function<Pending(const Node&, Callback<void>)>;

// Tries the entry points until one succeeds or fails for good, each has failed, or `deadline` has passed.
//
// With `overlap`, a node that is slow to answer keeps its chance while the next is tried, so a paused node
// costs a moment and not a timeout. The request may then be carried out by several nodes.
//
// A failure gives every node's cause, and is kBrokerNotAvailable only if each of those was.
Pending try_any_node(Loop& loop, Directory& directory, NodeTry attempt, Instant deadline, bool overlap,
                     Callback<void> done);

}  // namespace baton::client
