#include "broker/http/connection.h"

#include <array>
#include <utility>

#include "base/server/log.h"
#include "broker/http/refusals.h"
#include "broker/net/memory_pressure.h"

namespace baton::broker::http_door {
namespace {

constexpr Millis kBodyTimeout = std::chrono::seconds(60);
// Longer than the API waits for a quota and then for records or for their commit.
constexpr Millis kServiceTimeout = std::chrono::seconds(60);
constexpr Millis kSendTimeout = std::chrono::seconds(30);
// Longer than load balancers keep an idle connection, so that none sends a request into one that is closing.
constexpr Millis kIdleTimeout = std::chrono::seconds(75);
// Closing a connection that has unread input resets it, and its client may then miss the response.
constexpr Millis kLingerTimeout = std::chrono::seconds(5);
constexpr std::size_t kReadBytes = std::size_t{16} << 10;

Refusal shortage_of_memory() {
  return {HttpStatus::kUnavailable,
          {ErrorCode::kThrottlingQuotaExceeded,
           "the node is short of memory (queued.max.request.bytes); try again"}};
}

}  // namespace

// The alarm keeps the connection meanwhile, so that it ends with the server whatever other threads hold.
template <typename T>
Callback<T> Connection::on_loop(void (Connection::*method)(T)) {
  return [weak = weak_from_this(), loop = loop_, method](T outcome) {
    loop->post([weak, method, outcome = std::move(outcome)]() mutable {
      if (const auto self = weak.lock(); self && self->socket_) (self.get()->*method)(std::move(outcome));
    });
  };
}

void Connection::start(Millis timeout) {
  close_after(timeout, "no whole request came within authentication.timeout.ms");
  parser_.emplace();
  receive_head();
}

void Connection::receive_head() {
  for (RequestParser::Progress whole; !(whole = parser_->take_head(input_)).value_or(false);) {
    if (!whole) return refuse(whole.error());
    if (!read_or_await(&Connection::receive_head)) return;
  }
  if (!socket_) return;
  keep_alive_ = parser_->request().keep_alive;
  wants_body_ = parser_->request().method != "HEAD";
  close_after(kBodyTimeout, "a request's body took too long to arrive");
  const auto has_left = [weak = weak_from_this()] {
    const auto self = weak.lock();
    return !self || self->has_left();
  };
  handler_({peer_, socket_->client_certificate(), loop_, has_left}, parser_->request(),
           on_loop(&Connection::take_admission));
}

void Connection::take_admission(Admission admission) {
  if (!admission) return respond(std::move(admission.error()));
  service_ = std::move(*admission);
  if (parser_->request().awaits_continue) output_ = "HTTP/1.1 100 Continue\r\n\r\n";
  send(&Connection::receive_body);
}

void Connection::receive_body() {
  for (RequestParser::Progress whole; !(whole = parser_->take_body(input_)).value_or(false);) {
    if (!whole) return refuse(whole.error());
    const std::size_t bytes = parser_->body_bytes_so_far();
    claim(bytes);
    if (bytes >= net::kSmallResponseBytes && memory_.whole->used() - bytes >= memory_.whole->limit())
      return refuse(shortage_of_memory());
    if (!read_or_await(&Connection::receive_body)) return;
  }
  Request& request = parser_->request();
  claim(request.body.size());
  close_after(kServiceTimeout, "a response took too long to make");
  Request kept{.path = request.path};
  std::exchange(service_, nullptr)(std::exchange(request, std::move(kept)), on_loop(&Connection::respond));
}

void Connection::refuse(const Refusal& refusal) {
  complain(refusal.failure.message);
  keep_alive_ = false;
  respond(response_for(parser_->request(), refusal));
}

void Connection::respond(Response response) {
  if (!socket_) return;
  claim(0);
  if (response.body.size() >= net::kSmallResponseBytes && !response.must_be_sent &&
      memory_.whole->is_spent() && memory_.share->is_spent())
    response = response_for(parser_->request(), shortage_of_memory());
  keep_alive_ = keep_alive_ && parser_->is_done();
  output_ = serialise(response, keep_alive_, wants_body_);
  claim(output_.size());
  send(&Connection::end_response);
  if (socket_ && !output_.empty()) close_after(kSendTimeout, "a response took too long to be read");
}

void Connection::send(void (Connection::*next)()) {
  if (!socket_) return;
  while (sent_ < output_.size()) {
    const net::Transfer sent = socket_->send(std::string_view(output_).substr(sent_), false);
    if (!sent) return close("");
    if (*sent == 0) return socket_->await_writable([self = shared_from_this(), next] { self->send(next); });
    sent_ += *sent;
  }
  std::string().swap(output_);
  sent_ = 0;
  (this->*next)();
}

void Connection::end_response() {
  claim(0);
  if (!keep_alive_ && parser_->is_done()) return close("");
  parser_.emplace();
  close_after(keep_alive_ ? kIdleTimeout : kLingerTimeout, "");
  if (!keep_alive_) return discard_input();
  loop_->post([self = shared_from_this()] { self->receive_head(); });
}

void Connection::discard_input() {
  input_.clear();
  if (read_or_await(&Connection::discard_input))
    loop_->post([self = shared_from_this()] { self->discard_input(); });
}

net::Transfer Connection::read_once() {
  std::array<char, kReadBytes> room;
  const net::Transfer received = socket_->receive(room);
  input_.append(room.data(), received.value_or(0));
  return received;
}

bool Connection::read_or_await(void (Connection::*next)()) {
  if (!socket_) return false;
  const net::Transfer received = read_once();
  if (!received) close(net::is_departure(received.error()) ? "" : received.error().message());
  if (received == 0U) {
    socket_->await_readable(1, [self = shared_from_this(), next] {
      if (self->socket_) (self.get()->*next)();
    });
  }
  return received.value_or(0) > 0;
}

bool Connection::has_left() { return !socket_ || (input_.size() < kMaxHeadBytes && !read_once()); }

void Connection::claim(std::size_t bytes) {
  for (Claim& each : claims_) each.resize(bytes);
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
