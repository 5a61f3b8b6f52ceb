#pragma once

#include <atomic>
#include <optional>

#include "broker/access/authenticator.h"

namespace baton::broker::kafka_door {

// How far one connection has got with SASL. Its requests take turns, so only one thread has it at a time.
class LogIn {
 public:
  enum class Mechanism : std::uint8_t { kNone, kPlain, kScramSha256, kScramSha512 };

  // Any thread may ask.
  bool is_done() const { return is_done_; }
  const Rights& rights() const { return *rights_; }

  void finish(Rights rights) {
    rights_ = std::move(rights);
    is_done_ = true;
  }

  Mechanism mechanism = Mechanism::kNone;
  std::optional<Authenticator::Challenge> challenge;

 private:
  std::optional<Rights> rights_;
  std::atomic<bool> is_done_ = false;
};

}  // namespace baton::broker::kafka_door
