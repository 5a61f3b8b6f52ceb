#include "tools/cli/units.h"

#include <absl/time/time.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <limits>
#include <utility>

#include "base/text.h"

namespace baton::cli {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

// Keeps every sum of durations far from overflow.
constexpr Millis kLongestDuration = std::chrono::years(10'000);

// "ms" comes before "m", which it starts with.
constexpr std::array<std::pair<std::string_view, Millis>, 5> kTimeUnits{
    {{"ms", Millis(1)}, {"s", seconds(1)}, {"m", minutes(1)}, {"h", hours(1)}, {"d", days(1)}}};

struct ByteUnit {
  std::string_view name;
  std::uint64_t bytes;
};
constexpr std::array<ByteUnit, 5> kByteUnits{
    {{"TiB", std::uint64_t{1} << 40}, {"GiB", 1U << 30}, {"MiB", 1U << 20}, {"KiB", 1U << 10}, {"B", 1}}};
constexpr std::array<ByteUnit, 4> kDecimalByteUnits{
    {{"TB", 1'000'000'000'000}, {"GB", 1'000'000'000}, {"MB", 1'000'000}, {"KB", 1'000}}};

std::optional<std::uint64_t> bytes_in(std::string_view suffix) {
  for (const auto& [name, bytes] : kByteUnits) {
    if (equals_ignoring_case(suffix, name) || equals_ignoring_case(suffix, name.substr(0, 1))) return bytes;
  }
  for (const auto& [name, bytes] : kDecimalByteUnits) {
    if (equals_ignoring_case(suffix, name)) return bytes;
  }
  return std::nullopt;
}

}  // namespace

// Abseil reads one spelling at a time, and takes a field of one digit, so the text is put in order first.
std::optional<TimestampMs> parse_time(std::string_view text) {
  static const RE2 kSpellings(
      R"((?i)(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?)");
  std::string date;
  std::string minute;
  std::string second;
  std::string fraction;
  std::string zone;
  if (!RE2::FullMatch(text, kSpellings, &date, &minute, &second, &fraction, &zone)) return std::nullopt;
  const bool has_offset = zone.starts_with('+') || zone.starts_with('-');
  const std::string whole = fmt::format("{} {}:{:0>2}.{}0{}", date, minute.empty() ? "00:00" : minute, second,
                                        fraction, has_offset ? zone : "Z");
  absl::Time time;
  if (!absl::ParseTime("%Y-%m-%d %H:%M:%E*S%Ez", whole, &time, nullptr)) return std::nullopt;
  if (!zone.empty()) return absl::ToUnixMillis(time);

  // Abseil's local zone would take a rule in TZ, such as "CET-1CEST", for UTC.
  std::tm local = absl::ToTM(time, absl::UTCTimeZone());
  local.tm_isdst = -1;
  return absl::ToUnixMillis(time + absl::Seconds(std::mktime(&local) - absl::ToTimeT(time)));
}

std::optional<Millis> parse_duration(std::string_view text) {
  Millis total{0};
  do {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    const std::optional<std::int64_t> count = parse_integer(digits);
    const auto* unit =
        std::ranges::find_if(kTimeUnits, [&](const auto& u) { return text.starts_with(u.first); });
    if (!count || unit == kTimeUnits.end()) return std::nullopt;
    if (*count > (kLongestDuration - total) / unit->second) return std::nullopt;
    total += *count * unit->second;
    text.remove_prefix(unit->first.size());
  } while (!text.empty());
  return total;
}

std::string format_time(TimestampMs time) {
  if (time < 0) return std::to_string(time);
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(time), absl::UTCTimeZone());
}

std::string format_duration(Millis duration) {
  const Millis time = std::max(duration, Millis(0));  // The broker's clock may be ahead of ours.
  if (time < minutes(1)) return fmt::format("{}.{}s", time / seconds(1), time % seconds(1) / Millis(100));
  if (time < hours(1)) return fmt::format("{}m{:02}s", time / minutes(1), time % minutes(1) / seconds(1));
  if (time < days(1)) return fmt::format("{}h{:02}m", time / hours(1), time % hours(1) / minutes(1));
  return fmt::format("{}d{:02}h", time / days(1), time % days(1) / hours(1));
}

std::string format_age(Millis age) { return format_duration(age) + " ago"; }

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<std::int64_t> count = parse_integer(text.substr(0, digits));
  const std::optional<std::uint64_t> unit = bytes_in(digits < text.size() ? trim(text.substr(digits)) : "B");
  if (!count || !unit) return std::nullopt;
  const auto value = static_cast<std::uint64_t>(*count);
  if (value > std::numeric_limits<std::int64_t>::max() / *unit) return std::nullopt;
  return value * *unit;
}

std::string without_units(std::string_view name, const std::string& value) {
  const std::optional<Millis> time = name.ends_with(".ms") ? parse_duration(value) : std::nullopt;
  const std::optional<std::uint64_t> bytes = name.ends_with(".bytes") ? parse_bytes(value) : std::nullopt;
  if (time) return std::to_string(time->count());
  return bytes ? std::to_string(*bytes) : value;
}

std::string format_bytes(std::uint64_t bytes) {
  const ByteUnit& unit = *std::ranges::find_if(kByteUnits, [&](const ByteUnit& each) {
    return bytes % each.bytes == 0 && (bytes > 0 || each.bytes == 1);
  });
  return fmt::format("{} {}", bytes / unit.bytes, unit.name);
}

std::string format_size(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::string_view kPrefixes = "KMGTPE";
  double size = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; size >= 1024; ++prefix) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, kPrefixes[prefix]);
}

}  // namespace baton::cli
