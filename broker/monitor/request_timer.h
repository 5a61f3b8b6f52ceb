#pragma once

#include <string>
#include <string_view>

#include "base/server/metrics.h"

namespace baton::broker {

inline metrics::Timer request_timer(std::string_view door, std::string_view api) {
  return {"baton_request_duration_seconds",
          "Time from a request's arrival to its answer, with any wait that it asks for.",
          {{"door", std::string(door)}, {"api", std::string(api)}}};
}

}  // namespace baton::broker
