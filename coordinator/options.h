#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "proto/support/clock.h"

namespace baton::coordinator {

// Each comment begins with the name of the broker's setting.
struct Options {
  // offsets.topic.num.partitions: must be the real count of __consumer_offsets.
  std::int32_t offsets_partitions = 50;
  // group.initial.rebalance.delay.ms: how long an empty group waits after each join for another.
  Millis initial_rebalance_delay{250};
  // group.min.session.timeout.ms
  Millis min_session_timeout{500};
  // group.max.session.timeout.ms
  Millis max_session_timeout = std::chrono::minutes(30);
  // group.max.size
  std::size_t max_group_size = 100'000;
  // offsets.retention.minutes
  Millis offsets_retention = std::chrono::days(30);
  // offsets.retention.check.interval.ms: must be positive.
  Millis retention_check_interval = std::chrono::minutes(10);
  // offset.metadata.max.bytes: at most 32,767, which is what Kafka's protocol can carry.
  std::size_t max_offset_metadata_bytes = 4096;
};

}  // namespace baton::coordinator
