#pragma once

#include "broker/http/routes.h"

namespace baton::broker::http_door {

// Runs a route of the API once the client's quotas allow it, and counts what it uses. A client that would
// have to wait long is told when to come back instead.
void run_metered(const Route& route, const std::shared_ptr<const Visit>& visit, Reply done,
                 Instant arrival = steady_now());

// Counts the time against the client's quota.
void charge_time_since(const Visit& visit, Instant began);

}  // namespace baton::broker::http_door
