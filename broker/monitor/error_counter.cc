#include "broker/monitor/error_counter.h"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "base/server/metrics.h"

namespace baton::broker {

void count_error(std::string_view door, ErrorCode code) {
  if (code == ErrorCode::kNone) return;
  static std::mutex mutex;
  static std::map<std::pair<std::string, ErrorCode>, metrics::Counter> counters;
  const std::scoped_lock lock(mutex);
  auto found = counters.find({std::string(door), code});
  if (found == counters.end()) {
    const metrics::Counter added("baton_errors_total",
                                 "Error codes in responses, one for each part that failed.",
                                 {{"door", std::string(door)}, {"code", std::string(error_name(code))}});
    found = counters.emplace(std::pair(std::string(door), code), added).first;
  }
  found->second.add();
}

}  // namespace baton::broker
