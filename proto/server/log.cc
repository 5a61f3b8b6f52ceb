#include "proto/server/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <utility>

#include "proto/support/text.h"

namespace baton::log {
namespace {

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels.at(std::to_underlying(level));
}

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("batond", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return instance;
}

}  // namespace

void set_level(Level lowest) { logger().set_level(to_spdlog(lowest)); }

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!logger().should_log(to_spdlog(level))) return;
  const std::string line = printable(fmt::vformat(format, args));
  logger().log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace baton::log
