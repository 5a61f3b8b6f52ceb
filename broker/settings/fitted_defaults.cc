#include "broker/settings/fitted_defaults.h"

#include <algorithm>
#include <utility>

namespace baton::broker {

std::vector<Assignment> defaults_fitted_to(std::int64_t memory_bytes) {
  // Below this the settings would leave their ranges, and no node runs anyway.
  const std::int64_t memory = std::max(memory_bytes, std::int64_t{16} << 20);
  constexpr std::int64_t kBytesPerGroup = 4096;
  constexpr std::int64_t kBytesPerSessionPartition = 512;
  const NodeSettings usual;
  std::vector<Assignment> fitted;
  const auto fit = [&](const char* name, std::size_t usual_value, std::int64_t affordable) {
    if (std::cmp_less(affordable, usual_value)) fitted.push_back({name, std::to_string(affordable)});
  };
  fit("queued.max.request.bytes", usual.max_queued_bytes, memory / 8);
  fit("log.max.unsynced.bytes", usual.store.max_unsynced_bytes, memory / 4);
  fit("log.cleaner.dedupe.buffer.size", usual.store.compaction_memory_bytes, memory / 8);
  fit("view.cache.bytes", usual.views.cache_bytes, memory / 16);
  fit("kafka.fetch.sessions.max.partitions", usual.kafka.max_session_partitions,
      memory / 16 / kBytesPerSessionPartition);
  fit("max.groups", usual.coordinator.max_groups, memory / 4 / kBytesPerGroup);
  return fitted;
}

}  // namespace baton::broker
