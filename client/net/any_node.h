#pragma once

#include <functional>

#include "client/net/directory.h"
#include "client/net/loop.h"

namespace baton::client {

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
