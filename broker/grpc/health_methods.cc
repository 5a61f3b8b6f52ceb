#include <google/protobuf/descriptor.h>

#include <algorithm>

#include "base/text.h"
#include "broker/grpc/methods.h"
#include "grpc/health/v1/health.pb.h"

namespace baton::broker::grpc_door {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse health_of(const Services& services, const std::string& name) {
  const bool known = name.empty() || std::ranges::any_of(services, [&](const auto* service) {
                       return service->full_name() == name;
                     });
  HealthCheckResponse response;
  response.set_status(known ? HealthCheckResponse::SERVING : HealthCheckResponse::SERVICE_UNKNOWN);
  return response;
}

void check(const Services& services, HealthCheckRequest& request, UnaryCall& call) {
  const HealthCheckResponse response = health_of(services, request.service());
  if (response.status() == HealthCheckResponse::SERVING) return call.reply(response);
  call.reply_not_found("no service " + quote(request.service()));
}

// The state never changes while the port is open, so one response is all.
class Watch final : public StreamHandler {
 public:
  Watch(const Services& services, StreamCall& call) : services_(services), call_(call) {}

  void take(std::unique_ptr<Message> request, std::size_t /*size_bytes*/) override {
    call_.write(health_of(services_, static_cast<const HealthCheckRequest&>(*request).service()));
    answered_ = true;
  }

  void advance() override {
    if (answered_) return;
    call_.read();
    if (call_.requests_ended()) call_.finish();
  }

 private:
  const Services& services_;
  StreamCall& call_;
  bool answered_ = false;
};

}  // namespace

void add_health_methods(Routes& routes, const Services& services) {
  routes.add(services, check);
  routes.add_stream<HealthCheckRequest>(
      [&services](StreamCall& call) { return std::make_shared<Watch>(services, call); });
}

}  // namespace baton::broker::grpc_door
