#pragma once

#include <chrono>
#include <functional>

#include "base/clock.h"

namespace baton::test {

// How long a test waits for something that should happen. Only a failing test waits this long, so it
// allows for a sanitizer build on a busy machine.
inline constexpr Millis kPatience = std::chrono::seconds(120);

// Tries `condition` until it holds, or returns false after `patience`: `REQUIRE(eventually(...))`.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Millis patience = kPatience);

}  // namespace baton::test
