#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "client/consumer/context.h"
#include "client/consumer/session_clock.h"

namespace baton::client {

// A member's stream to its group's coordinator. While it exists it follows the coordinator, reopens the
// stream after any passing failure, and renews SharedState::owned_until with each response.
class MemberStream {
 public:
  // They run with the state locked. The last two may destroy this object.
  struct Handlers {
    // A stream has opened, and needs its first request.
    std::function<void()> on_opened;
    std::function<void(const v1::ParticipateResponse&)> on_response;
    // Another stream would not help.
    std::function<void(const Failure&)> on_refused;
  };

  MemberStream(Context& context, Handlers handlers);

  bool is_open() const { return stream_.is_open(); }
  // Needs is_open(). Returns the token that the answer will carry.
  std::int64_t write(v1::ParticipateRequest& request);
  // Sends a heartbeat, or gives up on a coordinator that is silent or gone.
  void keep_alive();

 private:
  void find_coordinator();
  void open(Node coordinator);
  void on_response(const v1::ParticipateResponse& response);
  void on_failure(const Failure& failure);

  Context& context_;
  Handlers handlers_;
  Node coordinator_;
  Stream<v1::ParticipateRequest> stream_;
  Pending connecting_;
  Backoff backoff_;

  SessionClock session_;
  std::optional<Instant> silent_since_;
};

}  // namespace baton::client
