#pragma once

#include <chrono>

#include "base/ids.h"

namespace baton {

using Millis = std::chrono::milliseconds;

// For deadlines and timeouts. Never stored.
using Instant = std::chrono::steady_clock::time_point;

inline Instant steady_now() { return std::chrono::steady_clock::now(); }

// For what is stored or shown.
inline TimestampMs wall_now() {
  return std::chrono::duration_cast<Millis>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace baton
