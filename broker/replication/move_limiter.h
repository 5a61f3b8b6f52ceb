#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <mutex>
#include <utility>

#include "base/clock.h"

namespace baton::broker {

// Paces all that one node sends to the new copies of moving partitions. Thread-safe.
class MoveLimiter {
 public:
  // How much may be sent at once. A larger batch is sent whole, and paid for by waiting.
  static constexpr Millis kBurst{200};

  // 0 is no limit.
  void set_rate(std::uint64_t bytes_per_second) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(bytes_per_second_, bytes_per_second) != bytes_per_second) paid_until_ = {};
  }

  // How many bytes may be sent now.
  std::size_t allowance(Instant now) const {
    const std::scoped_lock lock(mutex_);
    if (bytes_per_second_ == 0) return std::numeric_limits<std::size_t>::max();
    if (now <= paid_until_) return 0;
    const Seconds saved = now - std::max(paid_until_, now - kBurst);
    return static_cast<std::size_t>(saved.count() * static_cast<double>(bytes_per_second_)) + 1;
  }

  void spend(std::size_t bytes, Instant now) {
    const std::scoped_lock lock(mutex_);
    if (bytes_per_second_ == 0) return;
    const Seconds cost(static_cast<double>(bytes) / static_cast<double>(bytes_per_second_));
    paid_until_ = std::max(paid_until_, now - kBurst) + std::chrono::duration_cast<Instant::duration>(cost);
  }

 private:
  using Seconds = std::chrono::duration<double>;

  mutable std::mutex mutex_;
  std::uint64_t bytes_per_second_ = 0;
  Instant paid_until_{};
};

}  // namespace baton::broker
