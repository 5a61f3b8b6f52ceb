#include "base/server/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <nlohmann/json.hpp>

#include <array>
#include <memory>
#include <mutex>
#include <utility>

#include "base/clock.h"
#include "base/text.h"

namespace baton::log {
namespace {

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err, spdlog::level::off};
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

bool writes_json = false;

}  // namespace

void set_level(Level lowest) { logger().set_level(to_spdlog(lowest)); }

void set_format(Format format) {
  writes_json = format == Format::kJson;
  if (!writes_json) return;
  logger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                       spdlog::pattern_time_type::utc);
}

void refusal(std::string_view message) {
  constexpr int kLinesEachSecond = 20;
  static std::mutex mutex;
  static Instant second_ends;
  static int count = 0;
  const std::scoped_lock lock(mutex);
  if (const Instant now = steady_now(); now >= second_ends) {
    if (count > kLinesEachSecond) warn("{} more refusals were not logged", count - kLinesEachSecond);
    second_ends = now + std::chrono::seconds(1);
    count = 0;
  }
  if (++count <= kLinesEachSecond) warn("{}", message);
}

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!logger().should_log(to_spdlog(level))) return;
  std::string line = printable(fmt::vformat(format, args));
  if (writes_json) line = nlohmann::json(line).dump();
  logger().log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace baton::log
