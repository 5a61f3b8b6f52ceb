#pragma once

#include <ctime>

#include "base/clock.h"

namespace baton {

// Since the machine booted. Unlike the wall clock it cannot be set, and unlike steady_now() it counts the
// time for which the machine was suspended.
inline Millis uptime_now() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::duration_cast<Millis>(std::chrono::seconds(time.tv_sec) +
                                            std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace baton
