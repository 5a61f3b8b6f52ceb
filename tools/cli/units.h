#pragma once

#include <baton/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

// Times, durations and sizes as people write and read them.
namespace baton::cli {

// ISO 8601: "2025-03-01", "2025-03-01T14:30", "2025-03-01 14:30:05.250+01:00". Without a zone it is local.
std::optional<TimestampMs> parse_time(std::string_view text);

// Whole numbers with the units ms, s, m, h and d, as in "90s" or "1h30m".
std::optional<Millis> parse_duration(std::string_view text);

// As in "2025-03-01T13:30:05.250Z".
std::string format_time(TimestampMs time);

// As in "0.4s" or "3h05m".
std::string format_duration(Millis duration);

// As in "0.4s ago" or "3h05m ago".
std::string format_age(Millis age);

// A count of bytes, such as "4096" or "50M". K, M, G and T, also as KiB and so on, are powers of 1024. KB,
// MB, GB and TB are powers of 1000.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

// A setting's value as a plain number, if it is a duration for a name in ".ms", or a size for one in
// ".bytes". Any other is left for the broker to judge.
std::string without_units(std::string_view name, const std::string& value);

// In the largest unit that divides it, as in "50 MiB".
std::string format_bytes(std::uint64_t bytes);

// Rounded, as in "1.4 GiB".
std::string format_size(std::int64_t bytes);

}  // namespace baton::cli
