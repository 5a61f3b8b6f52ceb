#pragma once

#include "client/net/loop.h"

namespace baton::client {

// Runs a long computation away from the loops, on one thread that the process shares, and then `done` on
// `loop`. Cancelling does not stop a `job` that has begun, so it must own all that it touches.
Pending run_on_worker(Loop& loop, Loop::Task job, Loop::Task done);

}  // namespace baton::client
