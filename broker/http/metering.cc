#include "broker/http/metering.h"

#include <algorithm>

#include "broker/http/refusals.h"

namespace baton::broker::http_door {
namespace {

constexpr Millis kLongestThrottle = std::chrono::seconds(10);

Instant charge(const Visit& visit, Usage usage, std::size_t amount) {
  return visit.api.charge(visit.request.client_id, usage, static_cast<double>(amount));
}

Response over_quota(const Request& request, Instant until) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(until - steady_now()).count();
  const Failure failure{ErrorCode::kThrottlingQuotaExceeded,
                        fmt::format("the client is over its quota for {} s", seconds)};
  Response response = response_for(request, {HttpStatus::kTooManyRequests, failure});
  response.headers["Retry-After"] = std::to_string(seconds);
  return response;
}

}  // namespace

void run_metered(const Route& route, const std::shared_ptr<const Visit>& visit, Reply done, Instant arrival) {
  const Instant until = std::max(charge(*visit, Usage::kRequestSeconds, 0), charge(*visit, route.usage, 0));
  const Instant now = steady_now();
  if (until > now && until > arrival + kLongestThrottle) return done(over_quota(visit->request, until));
  if (until > now) {
    return visit->after(std::min(std::chrono::ceil<Millis>(until - now), kQuotaCheckInterval),
                        [&route, visit, done = std::move(done), arrival]() mutable {
                          run_metered(route, visit, std::move(done), arrival);
                        });
  }

  if (route.usage == Usage::kBytesIn) charge(*visit, Usage::kBytesIn, visit->request.body.size());
  route.page(*visit,
             [visit, timer = *route.timer, usage = route.usage, writes = route.kind == Route::Kind::kWrite,
              arrival, done = std::move(done)](Result<Response> outcome) mutable {
               timer.observe(steady_now() - arrival);
               if (outcome && usage == Usage::kBytesOut)
                 charge(*visit, Usage::kBytesOut, outcome->body.size());
               if (outcome) outcome->must_be_sent = writes;
               done(std::move(outcome));
             });
  charge_time_since(*visit, now);
}

void charge_time_since(const Visit& visit, Instant began) {
  visit.api.charge(visit.request.client_id, Usage::kRequestSeconds,
                   std::chrono::duration<double>(steady_now() - began).count());
}

}  // namespace baton::broker::http_door
