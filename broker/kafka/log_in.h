#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "broker/access/authenticator.h"

namespace baton::broker::kafka_door {

// How far one connection has got with logging in. Its requests take turns, so only one thread has it at a
// time.
class LogIn {
 public:
  enum class Mechanism : std::uint8_t { kNone, kPlain, kScramSha256, kScramSha512, kOAuthBearer };

  // Any thread may ask these three.
  bool is_done() const { return is_done_; }
  const Rights& rights() const { return *rights_; }
  Instant expires_at() const { return expires_at_; }

  // For a log-in that is being renewed, this only moves the expiry. The user must be the same.
  void finish(Rights rights) {
    expires_at_ = rights.expires_at();
    is_renewing = false;
    if (is_done_) return;
    rights_ = std::move(rights);
    is_done_ = true;
  }

  Mechanism mechanism = Mechanism::kNone;
  std::optional<Authenticator::Challenge> challenge;
  // The client is showing its next token (KIP-368).
  bool is_renewing = false;
  // After SaslHandshake 0, SASL's messages come and go without Kafka's headers. Only for the connection's
  // loop.
  bool has_bare_messages = false;

 private:
  std::optional<Rights> rights_;
  std::atomic<Instant> expires_at_ = Instant::max();
  std::atomic<bool> is_done_ = false;
};

}  // namespace baton::broker::kafka_door
