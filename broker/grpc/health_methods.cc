#include <google/protobuf/descriptor.h>

#include <algorithm>

#include "base/text.h"
#include "broker/api/api.h"
#include "broker/grpc/methods.h"
#include "grpc/health/v1/health.pb.h"

namespace baton::broker::grpc_door {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

bool is_known(const Services& services, const std::string& name) {
  return name.empty() ||
         std::ranges::any_of(services, [&](const auto* service) { return service->full_name() == name; });
}

HealthCheckResponse response_of(HealthCheckResponse::ServingStatus status) {
  HealthCheckResponse response;
  response.set_status(status);
  return response;
}

HealthCheckResponse::ServingStatus status_of(const Status& ready) {
  return ready ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

void check(const Services& services, HealthCheckRequest& request, UnaryCall& call) {
  if (!is_known(services, request.service()))
    return call.reply_not_found("no service " + quote(request.service()));
  call.api().check_ready(reply_with(call, [](const Status& ready) { return response_of(status_of(ready)); }));
}

// Sends the status at once, and again whenever it has changed.
class Watch final : public StreamHandler, public std::enable_shared_from_this<Watch> {
 public:
  Watch(const Services& services, StreamCall& call) : services_(services), call_(call) {}

  void take(std::unique_ptr<Message> request, std::size_t /*size_bytes*/) override {
    has_request_ = true;
    if (is_known(services_, static_cast<const HealthCheckRequest&>(*request).service())) return look();
    latest_ = HealthCheckResponse::SERVICE_UNKNOWN;
  }

  void advance() override {
    if (!has_request_) return call_.requests_ended() ? call_.finish() : call_.read();
    if (latest_ == sent_ || !call_.can_write()) return;
    sent_ = latest_;
    call_.write(response_of(sent_));
  }

  void wake() override { look(); }

 private:
  void look() {
    call_.api().check_ready([weak = weak_from_this(), loop = call_.loop()](const Status& ready) {
      loop->post([weak, status = status_of(ready)] {
        if (const auto self = weak.lock()) self->note(status);
      });
    });
  }

  void note(HealthCheckResponse::ServingStatus status) {
    constexpr Millis kInterval{1000};
    latest_ = status;
    call_.wake_after(kInterval);
    advance();
  }

  const Services& services_;
  StreamCall& call_;
  bool has_request_ = false;
  HealthCheckResponse::ServingStatus latest_ = HealthCheckResponse::UNKNOWN;
  HealthCheckResponse::ServingStatus sent_ = HealthCheckResponse::UNKNOWN;
};

}  // namespace

void add_health_methods(Routes& routes, const Services& services) {
  routes.add(services, check);
  routes.add_stream<HealthCheckRequest>(
      [&services](StreamCall& call) { return std::make_shared<Watch>(services, call); });
}

}  // namespace baton::broker::grpc_door
