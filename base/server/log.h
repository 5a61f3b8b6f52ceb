#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

// The daemon's log, on standard error. A message is always one line, whatever its arguments hold.
namespace baton::log {

enum class Level : std::uint8_t { kDebug, kInfo, kWarn, kError, kOff };

enum class Format : std::uint8_t { kText, kJson };

void set_level(Level lowest);
// Call it before any other thread logs.
void set_format(Format format);

// A warning that strangers can cause. Beyond a few each second, they are only counted.
void refusal(std::string_view message);

void write(Level level, fmt::string_view format, fmt::format_args args);

template <typename... Args>
void debug(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kDebug, format, fmt::make_format_args(args...));
}

template <typename... Args>
void info(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kInfo, format, fmt::make_format_args(args...));
}

template <typename... Args>
void warn(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kWarn, format, fmt::make_format_args(args...));
}

template <typename... Args>
void error(fmt::format_string<const Args&...> format, const Args&... args) {
  write(Level::kError, format, fmt::make_format_args(args...));
}

}  // namespace baton::log
