#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/clock.h"
#include "proto/kafka/api.h"

// A classic member hears of a rebalance only in the answer to a heartbeat. Holding that answer back until
// there is news lets it hear at once. This is what makes it safe, for the clients that allow it.
namespace baton::broker::kafka_door {

// What a client's code is known to cope with.
struct ClientTraits {
  // It sends heartbeats at a fixed pace, and other requests without waiting for their answers.
  bool takes_held_heartbeats = false;
  // As a leader, it trusts what members of an earlier generation say that they own.
  bool takes_held_syncs = false;
  // It matches answers to requests by their ids, so others may overtake one that is held.
  bool takes_any_order = false;
  // A new member sends its first heartbeat as soon as its sync is answered.
  bool heartbeats_at_once = false;

  friend bool operator==(const ClientTraits&, const ClientTraits&) = default;
};

// By what the client says in ApiVersions. An unknown one copes with nothing.
ClientTraits traits_of(std::string_view software_name, std::string_view software_version);

// Whether the request is about the membership of a classic group. It never overtakes another such request.
bool is_about_membership(kafka::ApiKey key);

// Learns from one connection's requests when the next heartbeat is due, so that each is answered just before.
// Holding one for longer would make the client skip the next.
class HeartbeatPace {
 public:
  explicit HeartbeatPace(Millis max_hold) : max_hold_(max_hold) {}

  // Call it for every request, as it arrives. `is_pipelined` means that an earlier one is unanswered.
  void note_request(kafka::ApiKey key, bool is_pipelined, Instant now);
  // Until when the latest heartbeat may be held. The time may have passed.
  Instant hold_until(Millis session_timeout) const;
  void note_answer(bool time_was_up, Instant now);

 private:
  using Duration = Instant::duration;

  // Whether the client sends a request while another is unanswered. A setting can forbid that.
  enum class Pipelining : std::uint8_t { kUnknown, kSeen, kUnlikely };

  void note_heartbeat(Instant now);

  const Millis max_hold_;
  Pipelining pipelining_ = Pipelining::kUnknown;
  std::optional<Duration> interval_;
  std::optional<int> assumed_for_;  // So many heartbeats, until the interval has been measured.
  // The latest heartbeat: when it came, how long after the one before, and how long it was held.
  std::optional<Instant> heartbeat_at_;
  Duration gap_{};
  Duration held_for_{};
  std::optional<Instant> time_was_up_at_;  // Until the next request.
  std::optional<Instant> synced_at_;       // Until the next heartbeat.
};

}  // namespace baton::broker::kafka_door
