#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "broker/api/api.h"
#include "broker/kafka/call.h"
#include "broker/kafka/error_codes.h"
#include "broker/metadata/model.h"
#include "broker/monitor/request_timer.h"
#include "proto/kafka/codec.h"
#include "proto/kafka/item_count.h"

// How an API's code is registered with the Kafka door:
//
//   void heartbeat(const Api& api, kafka::HeartbeatRequest& request, Reply<kafka::HeartbeatResponse> reply);
//   routes.add(heartbeat);
//
// A handler runs on a loop thread, so it must not block. It may move from the request, which ends when the
// handler returns. The context, and the batches that a Produce borrows, last as long as a copy of the reply.
namespace baton::broker::kafka_door {

// Answers one request. Call it once, on any thread, even before the handler returns or after the client has
// gone. It encodes the response before returning, so the response may borrow.
template <typename Response>
class Reply {
 public:
  explicit Reply(std::shared_ptr<Call> call) : call_(std::move(call)) {}

  void operator()(const Response& response) const { call_->answer(encoded(response)); }
  void and_close(const Response& response) const { call_->answer_and_close(encoded(response)); }

  const Context& context() const { return call_->context(); }
  Call& call() const { return *call_; }

 private:
  Answer encoded(const Response& response) const {
    if constexpr (requires { response.throttle_time_ms; }) {
      if (response.throttle_time_ms < context().throttle_time.count()) {
        Response throttled = response;
        throttled.throttle_time_ms = static_cast<std::int32_t>(context().throttle_time.count());
        return encoded(throttled);
      }
    }
    Answer answer;
    kafka::encode(response, context().version, answer.bytes, code_to_send);
    return answer;
  }

  std::shared_ptr<Call> call_;
};

// A connection's requests take effect in order, so each begins only when those before it are answered. An API
// whose handler keeps that order itself may overlap its own requests, so that they share a sync.
enum class Overlap : std::uint8_t { kNone, kSameApi };

struct Route {
  kafka::Api api;
  Overlap overlap = Overlap::kNone;
  // Fails if the body is malformed.
  std::function<Status(std::string_view body, std::shared_ptr<Call> call)> serve;
  metrics::Timer timer = request_timer(Endpoint::kKafkaDoor, api.name);

  bool needs_log_in() const {
    using enum kafka::ApiKey;
    return api.key != kApiVersions && api.key != kSaslHandshake && api.key != kSaslAuthenticate;
  }
};

// The code behind each API. ApiVersions advertises exactly what is here.
class Routes {
 public:
  // Serves only ApiVersions.
  explicit Routes(const DoorContext& context);
  Routes(const Routes&) = delete;
  Routes& operator=(const Routes&) = delete;

  template <typename Request, typename Response>
  void add(void (*handler)(const Api&, Request&, Reply<Response>), Overlap overlap = Overlap::kNone) {
    add_bound<Request>(
        [handler](Request& request, Reply<Response> reply) {
          const Api& api = reply.call().api();
          handler(api, request, std::move(reply));
        },
        overlap);
  }

  // For a handler with state of its own, which takes the same arguments without the first.
  template <typename Request, typename Handler>
  void add_bound(Handler handler, Overlap overlap = Overlap::kNone) {
    const auto serve = [handler](std::string_view body, std::shared_ptr<Call> call) -> Status {
      BATON_ASSIGN(Request request, kafka::decode<Request>(body, call->context().version));
      call->charge_for(kafka::ItemCounter::count(request));
      handler(request, Reply<typename Request::Response>(call));
      return {};
    };
    routes_.emplace(Request::kApi.key, Route{Request::kApi, overlap, serve});
  }

  // For SASL's messages after SaslHandshake 0, which have no header.
  void set_bare_route(Route route) { bare_route_.emplace(std::move(route)); }
  const Route& bare_route() const { return bare_route_.value(); }

  // Fails for an API or a version that is not served. Any version of ApiVersions has a route.
  Result<const Route*> find(kafka::ApiKey key, kafka::Version version) const;

 private:
  std::map<kafka::ApiKey, Route> routes_;
  std::optional<Route> bare_route_;
};

}  // namespace baton::broker::kafka_door
