#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/clock.h"

namespace baton::client {

// The latest time at which a member's session is known to have been renewed. The coordinator renews it some
// time after a request was sent, so that time counts, however late the response is seen.
class SessionClock {
 public:
  void open_stream() { attached_at_.reset(); }

  // The token for a request that is sent now. Tokens rise, and none is 0.
  std::int64_t send(Instant now) {
    last_sent_ = std::max(now, last_sent_ + Instant::duration(1));
    if (!attached_at_) attached_at_ = last_sent_;
    return last_sent_.time_since_epoch().count();
  }

  // A notice has the token 0. It can overtake every answer, and shows that the stream's first request has
  // arrived.
  void receive(std::int64_t token) {
    const Instant sent = token == 0 ? attached_at_.value_or(renewed_at_) : Instant(Instant::duration(token));
    renewed_at_ = std::clamp(sent, renewed_at_, last_sent_);
  }

  Instant renewed_at() const { return renewed_at_; }

 private:
  std::optional<Instant> attached_at_;
  Instant last_sent_{};
  Instant renewed_at_{};
};

}  // namespace baton::client
