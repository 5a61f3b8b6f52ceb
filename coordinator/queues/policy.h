#pragma once

#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace baton::coordinator {

// How a queue hands out its jobs. Each comment begins with the name of the group's setting.
struct QueuePolicy {
  // share.order
  bool keeps_key_order = false;
  // share.delivery.count.limit
  std::int16_t delivery_limit = 5;
  // share.record.lock.duration.ms
  Millis lock_duration{30'000};
  // share.renew.acknowledge.enable
  bool allows_renewal = true;
  // share.retry.backoff.ms
  Millis backoff{1000};
  // share.retry.backoff.max.ms
  Millis max_backoff{60'000};
  // share.partition.max.record.locks
  std::size_t max_held = 10'000;
  // share.partition.max.waiting.records
  std::size_t max_waiting = 100'000;
};

}  // namespace baton::coordinator
