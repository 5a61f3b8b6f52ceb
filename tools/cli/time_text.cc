#include "tools/cli/time_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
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

// Removes the first character if it is one of `choices`.
bool take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || !choices.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text, std::size_t most = std::string_view::npos) {
  const std::string_view digits = text.substr(0, std::min(most, text.find_first_not_of("0123456789")));
  text.remove_prefix(digits.size());
  return digits;
}

// Removes a number of exactly `width` digits that is at most `largest`, and stores it in `field`.
bool take_field(std::string_view& text, std::size_t width, int largest, int& field) {
  const std::string_view digits = take_digits(text, width);
  field = static_cast<int>(parse_integer(digits).value_or(0));
  return digits.size() == width && field <= largest;
}

bool take_date(std::string_view& text, std::tm& time) {
  int year = 0;
  int month = 0;
  const bool is_spelled_right = take_field(text, 4, 9999, year) && take_one_of(text, "-") &&
                                take_field(text, 2, 12, month) && take_one_of(text, "-") &&
                                take_field(text, 2, 31, time.tm_mday);
  time.tm_year = year - 1900;
  time.tm_mon = month - 1;
  return is_spelled_right && (std::chrono::year(year) / month / time.tm_mday).ok();
}

bool take_time_of_day(std::string_view& text, std::tm& time, Millis& fraction) {
  if (!take_field(text, 2, 23, time.tm_hour) || !take_one_of(text, ":")) return false;
  if (!take_field(text, 2, 59, time.tm_min)) return false;
  if (!take_one_of(text, ":")) return true;
  if (!take_field(text, 2, 60, time.tm_sec)) return false;
  if (!take_one_of(text, ".,")) return true;

  std::string digits(take_digits(text));
  if (digits.empty()) return false;
  digits.resize(3, '0');
  fraction = Millis(*parse_integer(digits));
  return true;
}

// How far a zone such as "Z", "+01:00", "-0530" or "+02" is ahead of UTC.
std::optional<minutes> parse_zone(std::string_view text) {
  if (equals_ignoring_case(text, "Z") || equals_ignoring_case(text, "UTC")) return minutes(0);
  const int sign = text.starts_with('-') ? -1 : 1;
  int hour = 0;
  int minute = 0;
  if (!take_one_of(text, "+-") || !take_field(text, 2, 23, hour)) return std::nullopt;
  if (!text.empty()) {
    take_one_of(text, ":");
    if (!take_field(text, 2, 59, minute) || !text.empty()) return std::nullopt;
  }
  return sign * (hours(hour) + minutes(minute));
}

}  // namespace

std::optional<TimestampMs> parse_time(std::string_view text) {
  std::tm time{.tm_isdst = -1};
  Millis fraction{0};
  if (!take_date(text, time)) return std::nullopt;
  if (take_one_of(text, "Tt ") && !take_time_of_day(text, time, fraction)) return std::nullopt;
  if (text.empty()) return (seconds(std::mktime(&time)) + fraction).count();

  const std::optional<minutes> zone = parse_zone(trim(text));
  if (!zone) return std::nullopt;
  return (seconds(timegm(&time)) - *zone + fraction).count();
}

std::optional<Millis> parse_duration(std::string_view text) {
  Millis total{0};
  do {
    const std::optional<std::int64_t> count = parse_integer(take_digits(text));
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
  const std::time_t whole_seconds = time / 1000;
  std::tm utc{};
  if (time < 0 || gmtime_r(&whole_seconds, &utc) == nullptr) return std::to_string(time);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, time % 1000);
}

std::string format_duration(Millis duration) {
  const Millis time = std::max(duration, Millis(0));  // The broker's clock may be ahead of ours.
  if (time < minutes(1)) return fmt::format("{}.{}s", time / seconds(1), time % seconds(1) / Millis(100));
  if (time < hours(1)) return fmt::format("{}m{:02}s", time / minutes(1), time % minutes(1) / seconds(1));
  if (time < days(1)) return fmt::format("{}h{:02}m", time / hours(1), time % hours(1) / minutes(1));
  return fmt::format("{}d{:02}h", time / days(1), time % days(1) / hours(1));
}

std::string format_age(Millis age) { return format_duration(age) + " ago"; }

}  // namespace baton::cli
