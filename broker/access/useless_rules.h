#pragma once

#include <cstdint>

namespace baton::broker {

// What becomes of a new rule that could never apply. Typed by hand, it is a mistake. But Kafka stores such
// rules, and its users must be able to replay all that they have.
enum class UselessRules : std::uint8_t { kRefuse, kStore };

}  // namespace baton::broker
