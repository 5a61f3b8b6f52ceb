#include "broker/kafka/connection.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "broker/api/groups_api.h"
#include "broker/net/memory_pressure.h"
#include "proto/bytes.h"
#include "proto/kafka/headers.h"

namespace baton::broker::kafka_door {
namespace {

// A connection is not read while this many of its requests, or this many bytes, are unanswered.
constexpr std::size_t kMaxPendingRequests = 1024;
constexpr std::size_t kMaxPendingBytes = std::size_t{32} << 20;
// No request begins while this much is unsent.
constexpr std::size_t kMaxUnsentBytes = std::size_t{1} << 20;
// With a fetch's records on top, it still fits the size before a frame.
constexpr std::size_t kMaxResponseBytes = std::size_t{1} << 30;
// The most that one array element of a request takes, with the core's copies and its part of the response.
constexpr std::size_t kBytesPerItem = 512;

// All that a client may send before it has logged in.
constexpr std::size_t kMaxBytesBeforeLogIn = Inbox::kMaxReadBytes;

// How long one connection may keep its loop before the others get a turn.
constexpr Millis kTurn{5};

bool reads_records(kafka::ApiKey key) {
  return key == kafka::ApiKey::kFetch || key == kafka::ApiKey::kShareFetch;
}

}  // namespace

// The handlers' end of a request. It touches the connection only on the connection's loop.
class Connection::Exchange final : public Call {
 public:
  Exchange(Connection& connection, std::uint64_t number, Frame frame, kafka::RequestHeader header)
      : connection_(connection.weak_from_this()),
        loop_(connection.loop_),
        peer_(connection.peer_),
        number_(number),
        frame_(std::move(frame)),
        decoded_(connection.shared_.memory),
        client_id_(std::move(header.client_id).value_or("")),
        context_{header.api_version, client_id_, peer_->address.host, peer_->listener,
                 connection.opened_at_} {}

  const Context& context() const override { return context_; }
  void set_throttle_time(Millis time) { context_.throttle_time = time; }
  void release_frame() { frame_ = {}; }

  void answer(Answer answer) override {
    if (answer.bytes.size() > kMaxResponseBytes) return refuse("a response would be larger than 1 GiB");
    settle({.answer = std::move(answer)});
  }
  void answer_and_close(Answer answer) override { settle({.answer = std::move(answer), .refusal = ""}); }
  void answer_nothing() override { settle({}); }
  void refuse(std::string cause) override { settle({.refusal = std::move(cause)}); }
  void hold(Hold hold) override {
    const auto connection = connection_.lock();
    if (!connection || !connection->socket_) return;
    connection->held_ = std::make_unique<Held>(Held{number_, std::move(hold)});
    connection->advance_soon();
  }

  std::shared_ptr<Executor> loop() const override { return loop_; }
  Sessions& sessions() override { return connection_.lock()->sessions_; }
  const net::Peer& peer() const override { return *peer_; }
  const Api& api() const override { return connection_.lock()->api_.value(); }
  std::shared_ptr<const Budget> memory() const override { return connection_.lock()->shared_.memory; }
  void charge_for(std::size_t items) override {
    decoded_.resize(items * kBytesPerItem);
    connection_.lock()->pending(number_).is_heavy = decoded_.amount() > Inbox::kMaxReadBytes;
  }
  void on_impatience(Task hurry) override { connection_.lock()->pending(number_).hurry = std::move(hurry); }

 private:
  void settle(Outcome outcome) {
    auto deliver = [weak = connection_, number = number_, outcome = std::move(outcome)]() mutable {
      if (const auto connection = weak.lock()) connection->settle(number, std::move(outcome));
    };
    if (loop_->is_this_thread()) return deliver();
    loop_->post(std::move(deliver));
  }

  const std::weak_ptr<Connection> connection_;
  const std::shared_ptr<net::Loop> loop_;
  const std::shared_ptr<const net::Peer> peer_;
  const std::uint64_t number_;
  Frame frame_;
  Claim decoded_;
  const std::string client_id_;
  Context context_;
};

Connection::Connection(const SharedState& shared, std::shared_ptr<net::Loop> loop,
                       std::unique_ptr<net::Socket> socket, net::Peer peer)
    : shared_(shared),
      loop_(std::move(loop)),
      peer_(std::make_shared<const net::Peer>(std::move(peer))),
      socket_(std::move(socket)),
      inbox_(shared.memory, shared.limits.max_request_bytes),
      large_frame_permit_(shared.large_frame_permit),
      outbox_(shared.memory),
      now_(steady_now()),
      active_at_(now_) {}

void Connection::start() {
  sessions_.log_in = std::make_shared<LogIn>();
  if (!shared_.security.authentication) api_ = shared_.door.api_for(Rights::unlimited());
  await_input();
  keep_watch();
}

// Does everything that has become possible. Every event leads here.
void Connection::advance() {
  if (!socket_) return;
  advance_due_ = true;
  now_ = steady_now();
  const auto has_time = [turn_ends = now_ + kTurn] { return steady_now() < turn_ends; };
  bool unfinished = false;
  do {
    if (can_receive()) receive();
    retire_settled();
    while (can_begin() && is_within_quotas()) {
      begin_next();
      retire_settled();
      if (!has_time()) break;
    }
    if (held_) review_hold();
    if (is_impatient()) {
      pending_.front().hurried = true;
      pending_.front().hurry();
      retire_settled();
    }
    send();
    if (!socket_) return;
    unfinished = can_receive() || can_begin();
  } while (unfinished && has_time());
  advance_due_ = false;

  // The time for which the connection is held back is not the client's fault.
  if (readable_ && !can_receive()) frame_awaited_since_.reset();
  if (input_ended_ && pending_.empty() && !held_ && outbox_.unsent_bytes() == 0) return close();
  if (unfinished || (writable_ && outbox_.unsent_bytes() > 0)) advance_soon();
  keep_watch();
}

// The answers that one sync releases are queued on the loop ahead of this, and so leave together.
void Connection::advance_soon() {
  if (!std::exchange(advance_due_, true)) loop_->post([self = shared_from_this()] { self->advance(); });
}

bool Connection::can_receive() const {
  if (!readable_ || input_ended_ || (is_throttled() && begun_ < pending_.size())) return false;
  if (!shared_.memory->is_spent()) {
    return pending_.size() < kMaxPendingRequests && pending_bytes_ < kMaxPendingBytes;
  }
  return pending_.empty() && (!inbox_.is_in_large_frame() || large_frame_permit_.amount() > 0);
}

void Connection::receive() {
  const std::span<char> room = inbox_.room();
  const net::Transfer result = socket_->receive(room);
  const std::size_t received = result.value_or(0);
  inbox_.add(received);
  if (Authenticator& authenticator = shared_.door.authenticator();
      !certified_ && authenticator.takes_certificates()) {
    if (const std::string certificate = is_stranger() ? socket_->client_certificate() : "";
        !certificate.empty())
      certified_ = authenticator.identify(peer_->address, certificate);
  }

  const std::size_t pending_before = pending_.size();
  if (const Status taken = take_frames(); !taken) return refuse_input(taken.error().message);
  if (is_stranger() &&
      ((bytes_before_log_in_ += received) > kMaxBytesBeforeLogIn || inbox_.is_in_large_frame())) {
    return refuse_input(
        fmt::format("the client sends over {} bytes without having logged in", kMaxBytesBeforeLogIn));
  }
  if (!result) {
    input_ended_ = true;
    sessions_.has_departed = net::is_departure(result.error());
    if (!sessions_.has_departed) return refuse_input(result.error().message());
    if (inbox_.partial_bytes() == 0) return;
    return refuse_input(fmt::format("the client left {} bytes into a request", inbox_.partial_bytes()));
  }
  // Only a frame that has outgrown its buffer is worth another read without asking.
  if (received < room.size() || pending_.size() > pending_before) await_input();
}

void Connection::await_input() {
  readable_ = false;
  if (inbox_.partial_bytes() > 0 && !frame_awaited_since_) frame_awaited_since_ = now_;
  const std::size_t wanted_bytes = shared_.memory->is_spent() ? 1 : inbox_.missing_bytes();
  socket_->await_readable(wanted_bytes, [self = shared_from_this()] {
    self->readable_ = true;
    self->advance();
  });
}

Status Connection::take_frames() {
  while (true) {
    BATON_ASSIGN(std::optional<Frame> frame, inbox_.next());
    if (!frame) return {};
    frame_awaited_since_.reset();
    BATON_TRY(enqueue(std::move(*frame)));
  }
}

Status Connection::enqueue(Frame frame) {
  const Route* route = &shared_.routes.bare_route();
  kafka::RequestFrame request{.header = {.api_key = route->api.key}, .body = frame.bytes};
  kafka::RequestHeader& header = request.header;
  if (!sessions_.log_in->has_bare_messages || sessions_.log_in->is_done()) {
    BATON_ASSIGN(request, kafka::decode_request_header(frame.bytes));
    BATON_ASSIGN(route, shared_.routes.find(header.api_key, header.api_version));
  }
  if (sessions_.pace) sessions_.pace->note_request(header.api_key, held_ || !pending_.empty(), now_);
  const std::uint64_t number = retired_ + pending_.size();
  Pending& added = pending_.emplace_back(
      Pending{route, header.api_version, header.correlation_id, frame.bytes.size(), request.body, now_});
  added.call = std::make_shared<Exchange>(*this, number, std::move(frame), std::move(header));
  pending_bytes_ += added.frame_bytes;
  return {};
}

// The requests so far are still served.
void Connection::refuse_input(std::string_view cause) {
  input_ended_ = true;
  if (std::exchange(refused_, true) || cause.empty()) return;
  log::refusal(fmt::format("closing the Kafka connection from {}: {}", peer_->address.to_string(), cause));
}

bool Connection::is_stranger() const {
  const bool is_known = api_ || sessions_.log_in->is_done() || (certified_ && *certified_);
  return socket_->is_in_handshake() || !is_known;
}

// A failure's message continues "the client sent Produce".
Status Connection::check_log_in() {
  LogIn& log_in = *sessions_.log_in;
  if (!api_ && !log_in.is_done() && certified_ && log_in.mechanism == LogIn::Mechanism::kNone) {
    if (!*certified_)
      return fail(certified_->error().code, "without SASL, and {}", certified_->error().message);
    log_in.finish(**certified_);
  }
  if (!api_ && log_in.is_done()) api_ = shared_.door.api_for(log_in.rights());
  if (!api_) return fail(ErrorCode::kIllegalSaslState, "without having logged in by SASL");
  if (now_ >= log_in.expires_at()) return fail(ErrorCode::kIllegalSaslState, "after its token had expired");
  return {};
}

bool Connection::can_begin() const {
  if (begun_ == pending_.size() || is_throttled()) return false;
  const bool memory_is_short = shared_.memory->is_spent();
  if (outbox_.unsent_bytes() > (memory_is_short ? 0 : kMaxUnsentBytes)) return false;
  const Route* route = pending_[begun_].route;
  if (held_ && is_about_membership(route->api.key)) return false;
  if (begun_ == 0) return true;
  return route->overlap == Overlap::kSameApi && route == pending_.front().route;
}

void Connection::begin_next() {
  const std::uint64_t number = retired_ + begun_++;
  Pending& next = pending(number);
  const bool borrows_frame = next.route->api.key == kafka::ApiKey::kProduce;
  const auto exchange = std::static_pointer_cast<Exchange>(std::exchange(next.call, nullptr));
  if (const Status known = next.route->needs_log_in() ? check_log_in() : Status(); !known) {
    return settle(number, {.refusal = fmt::format("the client sent {} {}", next.route->api.name,
                                                  known.error().message)});
  }
  exchange->set_throttle_time(std::max(
      borrows_frame ? charge(Usage::kBytesIn, static_cast<double>(next.frame_bytes)) : Millis::zero(),
      charge(Usage::kRequestSeconds, std::chrono::duration<double>(uncharged_time_).count())));
  const Instant began = steady_now();
  const Status served = next.route->serve(next.body, exchange);
  uncharged_time_ = steady_now() - began;
  // A fetch or a join can wait for minutes, which must not keep memory from the other connections.
  if (!borrows_frame) exchange->release_frame();
  if (!borrows_frame && !next.is_heavy) large_frame_permit_.resize(0);
  if (!served) settle(number, {.refusal = served.error().message});
}

bool Connection::is_impatient() const {
  if (begun_ == 0 || !pending_.front().hurry || pending_.front().hurried) return false;
  const bool memory_is_needed = shared_.memory->is_spent() || large_frame_permit_.amount() > 0;
  return input_ended_ || (pending_.front().is_heavy && memory_is_needed);
}

// It may be called from deep inside the core, so it only takes notes.
void Connection::settle(std::uint64_t number, Outcome outcome) {
  if (!socket_) return;
  if (outcome.refusal) {
    refuse_input(*outcome.refusal);
    for (; pending_.size() > begun_; pending_.pop_back()) pending_bytes_ -= pending_.back().frame_bytes;
  }
  const bool was_overtaken = held_ && held_->number == number && held_->overtaken;
  (was_overtaken ? *held_->overtaken : pending(number)).outcome = std::move(outcome);
  advance_soon();
}

void Connection::retire_settled() {
  if (held_ && held_->overtaken && held_->overtaken->outcome) {
    retire(*held_->overtaken);
    held_.reset();
  }
  while (begun_ > 0 && pending_.front().outcome) {
    if (held_ && held_->number == retired_) held_.reset();
    retire(pending_.front());
    drop_first();
  }
}

void Connection::retire(Pending& request) {
  if (std::optional<Answer>& answer = request.outcome->answer) {
    if (reads_records(request.route->api.key)) charge_for_records(*answer);
    std::string header;
    if (request.route != &shared_.routes.bare_route())
      kafka::encode_response_header(request.correlation_id, request.route->api, request.version, header);
    outbox_.add(header, std::move(*answer));
  }
  request.route->timer.observe(steady_now() - request.arrival);
  active_at_ = now_;
}

void Connection::drop_first() {
  pending_bytes_ -= pending_.front().frame_bytes;
  pending_.pop_front();
  --begun_;
  ++retired_;
  large_frame_permit_.resize(0);
}

void Connection::review_hold() {
  if (sessions_.client.takes_any_order && !held_->overtaken) {
    held_->overtaken = std::move(pending_.front());
    drop_first();
  }
  if (!held_->hold.release) return;
  // While memory is short, a request is not even read until those before it have been answered.
  const bool is_unread = readable_ && !input_ended_ && !can_receive();
  const bool is_in_the_way =
      held_->overtaken ? begun_ < pending_.size() && is_about_membership(pending_[begun_].route->api.key)
                       : begun_ < pending_.size() || is_unread;
  if (!is_in_the_way && !input_ended_ && now_ < held_->hold.until) return;
  const Release why = is_in_the_way  ? Release::kNextRequest
                      : input_ended_ ? Release::kHangUp
                                     : Release::kTimeIsUp;
  std::exchange(held_->hold, {}).release(why);
  retire_settled();
}

// What the client owes may come from its other connections.
bool Connection::is_within_quotas() {
  const Pending& next = pending_[begun_];
  client_id_ = next.call->context().client_id;
  Millis wait = charge(Usage::kRequestSeconds, 0);
  if (next.route->api.key == kafka::ApiKey::kProduce) wait = std::max(wait, charge(Usage::kBytesIn, 0));
  if (reads_records(next.route->api.key)) wait = std::max(wait, charge(Usage::kBytesOut, 0));
  throttled_until_ = now_ + std::min(wait, kQuotaCheckInterval);
  return !is_throttled();
}

Millis Connection::charge(Usage usage, double amount) {
  const Instant until = api_ ? api_->charge(client_id_, usage, amount) : Instant();
  return until > now_ ? std::chrono::ceil<Millis>(until - now_) : Millis::zero();
}

// The size is known only once the answer has been encoded. In both kinds of fetch it begins with its throttle
// time.
void Connection::charge_for_records(Answer& answer) {
  std::size_t size = answer.bytes.size();
  for (const Answer::Splice& splice : answer.splices) size += splice.records.size();
  const Millis wait = charge(Usage::kBytesOut, static_cast<double>(size));
  store_big_endian(answer.bytes.data(), static_cast<std::int32_t>(wait.count()));
}

void Connection::send() {
  if (!writable_ || outbox_.unsent_bytes() == 0) return;
  const std::error_code error = outbox_.send(*socket_);
  sent_at_ = now_;
  active_at_ = now_;
  if (error == std::errc::resource_unavailable_try_again) {
    writable_ = false;
    socket_->await_writable([self = shared_from_this()] {
      self->writable_ = true;
      self->advance();
    });
  } else if (error) {
    sessions_.has_departed = sessions_.has_departed || net::is_departure(error);
    if (!net::is_departure(error)) refuse_input("cannot send a response: " + error.message());
    close();
  }
}

// None while it is the broker that the connection waits for.
std::optional<Connection::Deadline> Connection::deadline() const {
  if (is_stranger()) {
    const Millis allowed = shared_.security.log_in_timeout;
    return Deadline{opened_at_ + allowed, "has not set up TLS or logged in", "authentication.timeout.ms",
                    allowed};
  }
  const KafkaLimits& limits = shared_.limits;
  const auto stalled = [this](Instant since, std::string_view cause, std::string_view setting, Millis allowed,
                              bool holds_memory) {
    if (holds_memory && shared_.memory->is_spent() && allowed > net::kTimeoutWhenMemoryIsShort) {
      return Deadline{since + net::kTimeoutWhenMemoryIsShort, cause, "queued.max.request.bytes is used up",
                      net::kTimeoutWhenMemoryIsShort};
    }
    return Deadline{since + allowed, cause, setting, allowed};
  };

  std::optional<Deadline> first;
  if (!writable_) {
    first = stalled(sent_at_, "has not read its responses", "kafka.send.timeout.ms", limits.send_timeout,
                    outbox_.holds_much_memory());
  }
  if (frame_awaited_since_ && !input_ended_) {
    const Deadline frame =
        stalled(*frame_awaited_since_, "has left a request unfinished", "kafka.receive.timeout.ms",
                limits.receive_timeout, inbox_.is_in_large_frame());
    if (!first || frame.at < first->at) first = frame;
  }
  if (first || readable_ || !pending_.empty() || held_) return first;
  return Deadline{active_at_ + limits.idle_timeout, "has been idle", "connections.max.idle.ms",
                  limits.idle_timeout};
}

// The alarm only ever moves earlier, so a busy connection seldom touches it.
void Connection::keep_watch() {
  Instant check_at = now_ + shared_.limits.idle_timeout;
  if (const std::optional<Deadline> due = deadline()) check_at = due->at;
  const bool may_hold_memory =
      !writable_ || frame_awaited_since_ || (begun_ > 0 && pending_.front().is_heavy);
  if (may_hold_memory) check_at = std::min(check_at, now_ + net::kStallCheckInterval);
  if (readable_ && pending_.empty()) check_at = std::min(check_at, now_ + net::kMemoryCheckInterval);
  if (is_throttled()) check_at = std::min(check_at, throttled_until_);
  if (held_) check_at = std::min(check_at, held_->hold.until);
  if (check_at >= alarm_at_) return;
  alarm_at_ = check_at;
  socket_->set_alarm(check_at, [self = shared_from_this()] { self->on_alarm(); });
}

void Connection::on_alarm() {
  if (!socket_) return;
  alarm_at_ = Instant::max();
  // Now that a stall is soon fatal, a client that is only slow must be able to show it.
  if (shared_.memory->is_spent() && socket_->await_any_input() && frame_awaited_since_)
    frame_awaited_since_ = steady_now();
  if (const std::optional<Deadline> due = deadline(); due && due->at <= steady_now()) {
    const bool is_idle = writable_ && !frame_awaited_since_ && !is_stranger();
    const std::string cause =
        fmt::format("the client {} for {} ms ({})", due->cause, due->allowed.count(), due->setting);
    if (is_idle) {
      log::info("closing the Kafka connection from {}: {}", peer_->address.to_string(), cause);
    } else {
      refuse_input(cause);
    }
    return close();
  }
  // Taken only here, so that one connection cannot keep it from request to request.
  if (readable_ && pending_.empty() && inbox_.is_in_large_frame()) large_frame_permit_.try_resize(1);
  advance();
}

// The buffers go with the last of the socket's tasks, which this cancels.
void Connection::close() {
  socket_.reset();
  pending_.clear();
  held_.reset();
  using Event = coordinator::ConnectionNews::Event;
  for (const auto& [group, member] : sessions_.members)
    api_->groups().note_connection(
        {group, member, opened_at_, sessions_.has_departed ? Event::kClosedByClient : Event::kClosedByNode});
  sessions_ = {};
}

}  // namespace baton::broker::kafka_door
