#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "broker/api/api.h"
#include "broker/kafka/inbox.h"
#include "broker/kafka/outbox.h"
#include "broker/kafka/routes.h"
#include "broker/net/server.h"
#include "broker/settings/node_settings.h"

namespace baton::broker::kafka_door {

// What all of a door's connections share.
struct SharedState {
  explicit SharedState(const DoorContext& context)
      : door(context),
        security(context.settings().security),
        limits(context.settings().kafka),
        routes(context) {}

  DoorContext door;
  const SecuritySettings& security;
  const KafkaLimits limits;
  Routes routes;
  // For frames, decoded requests and unsent responses. Once it is spent, a connection gets on with one small
  // request at a time.
  const std::shared_ptr<Budget> memory = door.memory();
  // Lets one connection finish a large frame even then, or unfinished ones could hold the memory for ever.
  const std::shared_ptr<Budget> large_frame_permit = std::make_shared<Budget>(1);
};

// One client's requests, from their bytes to their answers'. They take effect in order, and are answered in
// order unless the client lets a held answer be overtaken.
//
// It lives on one loop. The tasks that wait on its socket own it, and a timer is always among them.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // `shared` must outlive the loop's thread.
  Connection(const SharedState& shared, std::shared_ptr<net::Loop> loop, std::unique_ptr<net::Socket> socket,
             net::Peer peer);

  void start();

 private:
  class Exchange;

  // What a handler makes of a request. With neither part, it gets no response.
  struct Outcome {
    std::optional<Answer> answer{};
    std::optional<std::string> refusal{};  // Empty if the cause has been logged.
  };

  // A request whose answer is not in the outbox yet.
  struct Pending {
    const Route* route = nullptr;
    kafka::Version version = 0;
    std::int32_t correlation_id = 0;
    std::size_t frame_bytes = 0;
    std::string_view body;
    Instant arrival;
    std::shared_ptr<Call> call;  // Until it begins.
    bool is_heavy = false;       // Decoded, it takes much memory.
    Task hurry{};
    bool hurried = false;
    std::optional<Outcome> outcome{};
  };

  // The request whose answer is waiting for news.
  struct Held {
    std::uint64_t number = 0;
    Hold hold;
    std::optional<Pending> overtaken{};  // Once it has left `pending_`, so that others can begin.
  };

  // When the connection is to be closed unless its client does something, and why.
  struct Deadline {
    Instant at;
    std::string_view cause;
    std::string_view setting;
    Millis allowed;
  };

  void advance();
  void advance_soon();

  bool can_receive() const;
  void receive();
  void await_input();
  Status take_frames();
  Status enqueue(Frame frame);
  void refuse_input(std::string_view cause);

  bool is_stranger() const;
  Status check_log_in();

  bool can_begin() const;
  void begin_next();
  bool is_impatient() const;
  void settle(std::uint64_t number, Outcome outcome);
  void retire_settled();
  void retire(Pending& request);
  void drop_first();
  void review_hold();

  bool is_throttled() const { return now_ < throttled_until_; }
  // For the next request. If not, the connection is throttled for a while.
  bool is_within_quotas();
  // Returns how long the client must wait now, for this or an earlier excess.
  Millis charge(Usage usage, double amount);
  void charge_for_records(Answer& answer);
  Pending& pending(std::uint64_t number) { return pending_[number - retired_]; }

  void send();

  std::optional<Deadline> deadline() const;
  void keep_watch();
  void on_alarm();
  void close();

  const SharedState& shared_;
  const std::shared_ptr<net::Loop> loop_;
  const std::shared_ptr<const net::Peer> peer_;
  std::unique_ptr<net::Socket> socket_;  // Null once closed.
  Sessions sessions_;
  std::optional<Api> api_;  // Once the client has logged in.
  // Whom the client's certificate names, once TLS is set up. That holds unless the client begins with SASL.
  std::optional<Result<Rights>> certified_;
  std::size_t bytes_before_log_in_ = 0;

  Inbox inbox_;
  Claim large_frame_permit_;
  bool readable_ = false;
  bool input_ended_ = false;
  bool refused_ = false;

  std::deque<Pending> pending_;
  std::size_t pending_bytes_ = 0;
  std::size_t begun_ = 0;      // So many at the front of `pending_`.
  std::uint64_t retired_ = 0;  // Also the number of the first in `pending_`.
  std::unique_ptr<Held> held_;

  // For quotas.
  std::string client_id_;  // Of the latest request to begin.
  Instant::duration uncharged_time_{};
  Instant throttled_until_{};

  Outbox outbox_;
  bool writable_ = true;

  bool advance_due_ = false;  // advance() is running or has been posted.
  Instant now_;               // As of this turn.
  const Instant opened_at_ = now_;
  Instant active_at_;
  std::optional<Instant> frame_awaited_since_;
  Instant sent_at_;
  Instant alarm_at_ = Instant::max();
};

}  // namespace baton::broker::kafka_door
