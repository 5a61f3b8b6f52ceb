#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "storage/partition_log.h"

namespace baton::storage {

// Whether a log is usable, and how far its recovery from a failure has got. Not thread-safe.
class LogHealth {
 public:
  // A log that fails goes through the first four in order, and then back to kOnline.
  enum class Phase : std::uint8_t {
    kOnline,
    kFailed,            // The listener has not been told yet.
    kAwaitingRecovery,  // The listener has been told, so recovery may lower the end offset.
    kRestored,          // Recovered in memory, but not yet checkpointed.
    kAbandoned,         // Its topic has been deleted. This is final.
  };
  using enum Phase;

  Phase phase() const { return phase_; }
  // A failure in every phase but kOnline.
  const Status& status() const { return status_; }
  // Whether the log in memory can be trusted to describe its files.
  bool may_checkpoint() const { return phase_ == kOnline || phase_ == kRestored; }
  // While the log awaits recovery: the offset from which its records were never reported durable.
  std::optional<Offset> recovery_limit() const {
    return phase_ == kAwaitingRecovery ? std::optional(recovery_limit_) : std::nullopt;
  }

  // Returns false, and changes nothing, if the log has failed already and has not been restored since.
  bool go_offline(Status failure, Offset recovery_limit) {
    BATON_CHECK(!failure);
    if (!may_checkpoint()) return false;
    phase_ = kFailed;
    status_ = std::move(failure);
    recovery_limit_ = recovery_limit;
    return true;
  }

  // Each of these returns false, and changes nothing, unless the log is in the phase just before.
  bool await_recovery() { return advance(kFailed, kAwaitingRecovery); }
  bool restore() { return advance(kAwaitingRecovery, kRestored); }
  bool go_online() { return advance(kRestored, kOnline); }

  void abandon(Status failure) {
    BATON_CHECK(!failure);
    phase_ = kAbandoned;
    status_ = std::move(failure);
  }

 private:
  bool advance(Phase from, Phase to) {
    if (phase_ != from) return false;
    phase_ = to;
    if (to == kOnline) status_ = {};
    return true;
  }

  Phase phase_ = kOnline;
  Status status_;
  Offset recovery_limit_ = kNoLimit;
};

}  // namespace baton::storage
