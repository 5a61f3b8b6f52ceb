#pragma once

#include <cstddef>

#include "base/clock.h"

// What every door does while the node's memory budget is spent.
namespace baton::broker::net {

// A smaller response is always sent, so that clients which keep up can go on.
inline constexpr std::size_t kSmallResponseBytes = std::size_t{64} << 10;
// How long a client that holds memory may stall, and how often that is checked.
inline constexpr Millis kTimeoutWhenMemoryIsShort{5000};
inline constexpr Millis kStallCheckInterval{1000};
// How often a client that is held back looks whether there is memory again.
inline constexpr Millis kMemoryCheckInterval{20};

}  // namespace baton::broker::net
