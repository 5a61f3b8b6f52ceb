#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/server/budget.h"
#include "base/server/executor.h"
#include "broker/kafka/holds.h"
#include "broker/kafka/log_in.h"
#include "broker/net/server.h"
#include "storage/partition_log.h"

namespace baton::broker {
class Api;
class ProduceSession;
}  // namespace baton::broker

namespace baton::broker::kafka_door {

class Fetcher;
class ShareSession;
class SkipMarkers;

// What is known about a request besides its body.
struct Context {
  std::int16_t version = 0;
  std::string_view client_id;  // Empty if the client gave none.
  std::string_view peer_host;  // The client's IP address.
  std::string_view listener;   // The name of the listener on which it arrived.
  Instant connected_at{};      // It also tells one connection from another.
  Millis throttle_time{};      // How long the client's quotas make it wait after this request.
};

// The body of a response.
struct Answer {
  // Records that belong before `bytes[position]`, and are sent from where they are.
  struct Splice {
    std::size_t position = 0;
    storage::ReadResult records;
  };

  std::string bytes;
  std::vector<Splice> splices;  // By position.
};

// What lasts from one request of a connection to the next. It ends when the connection closes.
struct Sessions {
  std::shared_ptr<LogIn> log_in;
  std::shared_ptr<ProduceSession> produce;
  std::shared_ptr<Fetcher> fetch;
  std::shared_ptr<SkipMarkers> skip_markers;
  std::shared_ptr<ShareSession> share;
  // Those whose groups must hear of the connection's end, as group and member id.
  std::set<std::pair<std::string, std::string>> members;
  bool has_departed = false;  // The client has closed its side.
  ClientTraits client;
  std::shared_ptr<HeartbeatPace> pace;  // If the client takes held heartbeats.
  bool sync_may_be_held = false;        // As of the latest join.
};

// Why an answer that waits for news can wait no longer.
enum class Release : std::uint8_t { kTimeIsUp, kNextRequest, kHangUp };

struct Hold {
  Instant until = Instant::max();
  // Runs on the loop, at most once. It must see to it that the call is answered.
  std::function<void(Release)> release;
};

// One request, from its arrival to its answer. It keeps the request's bytes alive.
class Call {
 public:
  virtual ~Call() = default;

  virtual const Context& context() const = 0;

  // Call one of these four, once, on any thread.
  virtual void answer(Answer answer) = 0;
  virtual void answer_nothing() = 0;
  // Closes the connection after this answer. The cause has been logged.
  virtual void answer_and_close(Answer answer) = 0;
  // Closes the connection once the requests before this one are answered, and logs `cause`.
  virtual void refuse(std::string cause) = 0;

  // Says that the answer is waiting for news. Later requests overtake it if the client allows that, and
  // release it otherwise. Call it on the loop, at most once, while the call is unanswered.
  virtual void hold(Hold hold) = 0;

  // The rest may be called only before the handler returns.

  // The connection's thread.
  virtual std::shared_ptr<Executor> loop() const = 0;
  virtual Sessions& sessions() = 0;
  virtual const net::Peer& peer() const = 0;
  // The core, for the user who has logged in. Only for an API that needs a log-in.
  virtual const Api& api() const = 0;
  // The node's memory budget. While it is spent, a large answer should be avoided.
  virtual std::shared_ptr<const Budget> memory() const = 0;
  // Counts a decoded request of so many array elements against that memory, for as long as the call lasts.
  virtual void charge_for(std::size_t items) = 0;
  // Runs `hurry` on the loop if the unanswered call should wait no longer: the client
  // has stopped sending for good, or the door needs the memory. The task is kept until the call is answered
  // or the connection closes.
  virtual void on_impatience(Task hurry) = 0;
};

}  // namespace baton::broker::kafka_door
