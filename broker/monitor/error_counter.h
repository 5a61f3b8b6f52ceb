#pragma once

#include <string_view>

#include "base/result.h"

namespace baton::broker {

// For each error code that a door sends. It ignores kNone. Thread-safe.
void count_error(std::string_view door, ErrorCode code);

}  // namespace baton::broker
