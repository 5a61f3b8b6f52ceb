#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace baton::coordinator {

// Each comment begins with the name of the broker's setting.
struct Options {
  // offsets.topic.num.partitions: must be the real count of __consumer_offsets.
  std::int32_t offsets_partitions = 50;
  // group.initial.rebalance.delay.ms: how long an empty group waits after each join for another.
  Millis initial_rebalance_delay{250};
  // group.max.hold.ms: how long the answer to a classic member's heartbeat or sync may wait for news.
  Millis max_hold{10'000};
  // group.min.session.timeout.ms
  Millis min_session_timeout{500};
  // group.max.session.timeout.ms
  Millis max_session_timeout = std::chrono::minutes(30);
  // group.disconnect.grace.ms: how long a member whose stream has closed may take to open another.
  Millis disconnect_grace{1000};
  // group.consumer.session.timeout.ms: of Kafka's clients in an incremental group.
  Millis heartbeat_session_timeout{45'000};
  // group.consumer.heartbeat.interval.ms
  Millis heartbeat_interval{500};
  // group.consumer.waiting.heartbeat.interval.ms: of such a client while it waits for a partition.
  Millis waiting_heartbeat_interval{50};
  // group.load.interval.ms: how often the `load` assignor measures, and how long a record waits before its
  // partition counts as congested.
  Millis load_interval{10'000};
  // group.load.cooldown.ms: how long a partition that it has moved for congestion then stays.
  Millis load_cool_down{60'000};
  // max.groups: on this node. It loads any number, and refuses only new ones.
  std::size_t max_groups = 1'000'000;
  // group.max.size
  std::size_t max_group_size = 100'000;
  // offsets.retention.minutes
  Millis offsets_retention = std::chrono::days(30);
  // offsets.retention.check.interval.ms: must be positive.
  Millis retention_check_interval = std::chrono::minutes(10);
  // offset.metadata.max.bytes: at most 32,767, which is what Kafka's protocol can carry.
  std::size_t max_offset_metadata_bytes = 4096;
};

struct TransactionOptions {
  // transaction.max.timeout.ms
  Millis max_timeout = std::chrono::hours(1);
  // transactional.id.expiration.ms: how long an id is kept after its last transaction.
  Millis id_expiry = std::chrono::days(7);
  // max.transactional.ids: on this node. It loads any number, and refuses only new ones.
  std::size_t max_ids = 1'000'000;
  // max.partitions.per.transaction: with more, a transaction's record might not fit into a batch.
  std::size_t max_partitions = 50'000;
};

}  // namespace baton::coordinator
