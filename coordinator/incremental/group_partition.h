#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "base/server/executor.h"
#include "coordinator/incremental/api.h"

// An incremental group's partitions and members, which point at each other.
namespace baton::coordinator {

struct Participant;
struct Subscription;

// What the `load` assignor knows of a partition.
struct Traffic {
  Offset end = kNoOffset;     // At the last measurement.
  double weight = 0;          // In records a second.
  bool is_congested = false;  // A record that was there at the measurement before is still uncommitted.
  Instant stays_until{};
};

// One partition, for as long as the group subscribes to it or somebody holds it.
struct GroupPartition {
  TopicPartition where;

  // These belong to the Planner.
  TopicId topic_id{};  // Nil unless the partition exists and is subscribed to.
  Participant* target = nullptr;

  // These belong to the IncrementalGroup.
  Participant* owner = nullptr;
  offsets_topic::StoredGrant grant{};  // While it has an owner.
  bool is_in_log = false;
  Traffic traffic{};

  struct Order {
    bool operator()(const GroupPartition* left, const GroupPartition* right) const {
      return left->where < right->where;
    }
  };
};

using GroupPartitions = std::set<GroupPartition*, GroupPartition::Order>;

struct Participant {
  using Kind = offsets_topic::StoredParticipant::Kind;

  bool is_static() const { return !stored.profile.instance_id.empty(); }
  // Whether it may have begun to consume a partition that it owns.
  bool knows_of(const GroupPartition& partition) const {
    return !stored.parked && (stored.kind == Kind::kStream || partition.grant.epoch <= stored.epoch);
  }

  std::string id;
  offsets_topic::StoredParticipant stored;

  // These belong to the Planner.
  std::uint64_t ordinal = 0;
  const Subscription* subscription = nullptr;
  GroupPartitions targeted{};

  // These belong to the IncrementalGroup.
  GroupPartitions owned{};
  std::size_t releasing_count = 0;
  bool has_news = false;  // For one that asks: its assignment is not what it was last told.
  std::shared_ptr<MemberLink> link{};
  std::int64_t attachment_number = 0;
  Callback<Status> parked_watch{};
  TimestampMs last_heartbeat_time = kNoTimestamp;
  TimestampMs last_commit_time = kNoTimestamp;

  struct Order {
    bool operator()(const Participant* left, const Participant* right) const {
      return left->ordinal < right->ordinal;
    }
  };
};

}  // namespace baton::coordinator
