#pragma once

#include <memory>
#include <set>
#include <utility>

#include "broker/metadata/embedded_store.h"
#include "broker/settings/node_settings.h"
#include "tests/replication/events.h"

namespace baton::broker::simulation {

inline constexpr const char* kTopic = "orders";
inline constexpr PartitionIndex kPartitions = 3;
// It holds the state of the transaction coordinator. Clients write to the partitions before it.
inline constexpr PartitionIndex kStatePartition = kPartitions - 1;

// A defect that is built into a simulation, to show that its checks find it.
enum class Defect : std::uint8_t {
  kNone,
  kFollowerReportsUnsynced,  // So the leader commits before a follower has synced.
  kWipedNodePassesForIntact,
  kOutOfSyncReplicaMayLead,
  kLeaderServesUncommitted,
  kLeaderServesOpenTransactions,
  kAnyConnectionEndsTransaction,  // So a delayed request can end the next one.
  kRemoteMarkersAreDropped,
  kRetriesAreRenumbered,
};

// What all nodes share: time, the network and the metadata store.
struct Surroundings {
  // Stands for the metadata store in `cuts`.
  static constexpr NodeId kStore = 0;

  Surroundings(unsigned seed, Defect planted) : events(seed), defect(planted) {}

  bool connects(NodeId one, NodeId other) const { return !cuts.contains(std::minmax(one, other)); }
  std::shared_ptr<Channel> channel(NodeId from, NodeId to) {
    return std::make_shared<Channel>(events, [this, from, to] { return connects(from, to); });
  }

  Events events;
  const Defect defect;
  std::multiset<std::pair<NodeId, NodeId>> cuts;
  std::multiset<NodeId> hidden;  // They can call others, but take no new calls.
  Process store_process{events};
  std::unique_ptr<MetadataStore> store =
      make_embedded_store({}, [](const Entries&) { return Status(); }, store_process);
};

}  // namespace baton::broker::simulation
