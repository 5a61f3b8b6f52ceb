#pragma once

#include "base/server/work_queue.h"
#include "broker/metadata/catalog.h"
#include "broker/partitions/partition_table.h"
#include "broker/replication/peers.h"
#include "coordinator/ports.h"
#include "coordinator/runtime/state_log.h"

namespace baton::broker {

// Gives the coordinator this node's partitions and its catalogue. The references must outlive it.
class CoordinatorPorts final : public coordinator::StateLog, public coordinator::TopicCatalog {
 public:
  // It asks other nodes on `peer_calls`.
  CoordinatorPorts(const PartitionTable& partitions, const Catalog& catalog, const Peers& peers,
                   WorkQueue& peer_calls)
      : partitions_(partitions), catalog_(catalog), peers_(peers), peer_calls_(peer_calls) {}

  void append(PartitionIndex index, LeaderEpoch epoch, std::string batch, Callback<Status> done) override;
  Result<std::string> read(PartitionIndex index, Offset from, std::size_t max_bytes) override;
  Result<coordinator::LogBounds> bounds(PartitionIndex index) override;
  void set_compaction_limit(PartitionIndex index, Offset limit) override;

  std::optional<coordinator::CatalogTopic> find(std::string_view name) const override;
  std::vector<std::string> names() const override;
  void find_ends(std::vector<std::string> topics, Callback<coordinator::PartitionEnds> done) const override;

 private:
  Result<std::shared_ptr<Partition>> offsets_partition(PartitionIndex index) const;
  // Blocks.
  coordinator::PartitionEnds ends_of(const std::vector<std::string>& topics) const;

  const PartitionTable& partitions_;
  const Catalog& catalog_;
  const Peers& peers_;
  WorkQueue& peer_calls_;
};

}  // namespace baton::broker
