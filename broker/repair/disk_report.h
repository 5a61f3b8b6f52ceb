#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "base/ids.h"
#include "storage/repair/repair.h"

namespace baton::v1 {
class DamagedRange;
class DiskStatus;
}  // namespace baton::v1

namespace baton::broker {

struct DamagedRange {
  TopicPartition where;
  storage::OffsetSpan offsets;
  bool is_lost = false;  // No other replica has it either. Otherwise a repair is pending.
};

// What an operator asks of one node's disk.
struct DiskOrder {
  bool scrub = false;
  std::vector<DamagedRange> give_up{};
};

// What a node knows of the soundness of its replicas.
struct DiskReport {
  static constexpr std::size_t kMaxListedRanges = 1000;

  storage::ScrubStatus scrub;
  std::int64_t repaired_count = 0;
  std::int64_t damaged_count = 0;
  std::vector<DamagedRange> damage{};
};

using DiskReports = std::map<NodeId, Result<DiskReport>>;

// The gRPC API and the nodes share these messages.
void encode_damage(const DamagedRange& range, v1::DamagedRange& out);
DamagedRange decode_damage(const v1::DamagedRange& range);
void encode_disk(const DiskReport& report, v1::DiskStatus& out);
DiskReport decode_disk(const v1::DiskStatus& disk);

}  // namespace baton::broker
