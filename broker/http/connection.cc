#include "broker/http/connection.h"

#include <array>

#include "base/server/log.h"
#include "broker/net/memory_pressure.h"

namespace baton::broker::http_door {
namespace {

constexpr Millis kResponseTimeout = std::chrono::seconds(30);
constexpr Millis kIdleTimeout = std::chrono::seconds(30);
constexpr std::size_t kReadBytes = 4096;

}  // namespace

void Connection::start(Millis timeout) {
  close_after(timeout, "no whole request came within authentication.timeout.ms");
  receive();
}

void Connection::receive() {
  while (socket_) {
    Result<std::optional<Request>> request = take_request(input_);
    if (!request) {
      complain(request.error().message);
      return respond({}, {HttpStatus::kBadRequest, request.error().message + "\n"});
    }
    if (*request) return serve(std::move(**request));

    std::array<char, kReadBytes> room{};
    const net::Transfer received = socket_->receive(room);
    if (!received) return close(net::is_departure(received.error()) ? "" : received.error().message());
    if (*received == 0) return socket_->await_readable([self = shared_from_this()] { self->receive(); });
    input_.append(room.data(), *received);
  }
}

// The alarm keeps the connection meanwhile, so that it ends with the server whatever other threads hold.
void Connection::serve(Request request) {
  close_after(kResponseTimeout, "a response took too long to make or to be read");
  handler_({peer_, socket_->client_certificate()}, request,
           [weak = weak_from_this(), loop = loop_, request](Response response) {
             loop->post([weak, request, response = std::move(response)]() mutable {
               if (const auto self = weak.lock()) self->respond(request, std::move(response));
             });
           });
}

void Connection::respond(const Request& request, Response response) {
  keep_alive_ = request.keep_alive;
  if (response.body.size() >= net::kSmallResponseBytes && memory_.whole->is_spent() &&
      memory_.share->is_spent())
    response = {HttpStatus::kUnavailable,
                "the node is short of memory (queued.max.request.bytes); try again\n"};
  output_ = serialise(request, std::move(response));
  for (Claim& claim : output_claims_) claim.resize(output_.size());
  sent_ = 0;
  send();
}

void Connection::send() {
  if (!socket_) return;
  while (sent_ < output_.size()) {
    const net::Transfer sent = socket_->send(std::string_view(output_).substr(sent_), false);
    if (!sent) return close("");
    if (*sent == 0) return socket_->await_writable([self = shared_from_this()] { self->send(); });
    sent_ += *sent;
  }
  std::string().swap(output_);
  for (Claim& claim : output_claims_) claim.resize(0);
  if (!keep_alive_) return close("");
  close_after(kIdleTimeout, "");
  loop_->post([self = shared_from_this()] { self->receive(); });
}

void Connection::close_after(Millis timeout, std::string_view cause) {
  socket_->set_alarm(steady_now() + timeout, [self = shared_from_this(), cause] { self->close(cause); });
}

void Connection::close(std::string_view cause) {
  if (socket_ && !cause.empty()) complain(cause);
  socket_.reset();
}

void Connection::complain(std::string_view cause) const {
  log::refusal(fmt::format("closing the HTTP connection from {}: {}", peer_.to_string(), cause));
}

}  // namespace baton::broker::http_door
