#pragma once

#include <cstdint>
#include <string>

#include "broker/access/rights.h"

namespace baton::broker {

// One session of a queue's member with this node. Jobs are held by the member, so a new session can
// acknowledge those of the one before.
struct Worker {
  std::string queue;
  std::string member;
  Rights rights;
  bool follows_leader = false;  // As in coordinator::Holder.
  bool is_detached = false;     // Its jobs stay with the member when the session ends.
  std::uint64_t serial = 0;     // Higher for a later session.
};

}  // namespace baton::broker
