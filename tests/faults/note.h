#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <string_view>

#include "base/clock.h"

namespace baton::test {

// Prints a line with the time of day in UTC, to be read beside the brokers' logs. Thread-safe.
inline void note(std::string_view event) {
  const std::chrono::hh_mm_ss time(Millis(wall_now()) % std::chrono::days(1));
  fmt::print("{:02}:{:02}:{:02}.{:03} {}\n", time.hours().count(), time.minutes().count(),
             time.seconds().count(), time.subseconds().count(), event);
  std::fflush(stdout);
}

}  // namespace baton::test
