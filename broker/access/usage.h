#pragma once

#include <chrono>
#include <cstdint>

namespace baton::broker {

// What a quota limits.
enum class Usage : std::uint8_t { kBytesIn, kBytesOut, kRequestSeconds };

// A client that must wait asks again this often, in case its quota has been raised.
inline constexpr std::chrono::milliseconds kQuotaCheckInterval{1000};

}  // namespace baton::broker
