#pragma once

#include <baton/mirror.h>

#include <limits>
#include <memory>

#include "base/clock.h"
#include "base/ids.h"
#include "broker/metadata/store.h"

// What the cluster knows about its mirrors.
namespace baton::broker {

// Shared and immutable.
struct MirrorInfo {
  MirrorDefinition definition;
  Uuid id;
  std::string source_cluster;
  bool is_paused = false;
  Revision revision = kAbsent;
};

using MirrorPtr = std::shared_ptr<const MirrorInfo>;

// In place of a leader epoch, it marks a group's offset as one that a mirror has copied. Clients see no
// epoch.
inline constexpr std::int32_t kCopiedOffsetEpoch = std::numeric_limits<std::int32_t>::min();

// What ties a topic to the mirror that made it.
//
//   Stopped <-> Copying <-> Draining -> Sealing -> Promoted
//
// A forced promotion goes to Sealing from any earlier phase.
struct MirrorLink {
  // The numbers are stored.
  enum class Phase : std::uint8_t {
    kCopying = 0,
    kStopped = 1,
    kDraining = 2,  // It is still being copied, and will be sealed once nothing is missing.
    kSealing = 3,   // Its leaders copy no more, and abort its open transactions.
    kPromoted = 4,
  };

  bool is_fetched() const { return phase == Phase::kCopying || phase == Phase::kDraining; }
  void enter(Phase next, std::string why = "", TimestampMs deadline = 0) {
    phase = next;
    cause = std::move(why);
    give_up_at = deadline;
  }
  friend bool operator==(const MirrorLink&, const MirrorLink&) = default;

  Uuid mirror_id;
  TopicId source_id;  // Nil if the source has no ids.
  TimestampMs created_at = 0;
  Phase phase = Phase::kCopying;
  std::string cause{};         // Why it has stopped, or why its last promotion was refused.
  TimestampMs give_up_at = 0;  // While it is draining.
  bool needs_all = false;      // Likewise: its promotion must leave no topic of the mirror behind.
  std::vector<AbortedOnPromotion> aborted{};
};

}  // namespace baton::broker
