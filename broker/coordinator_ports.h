#pragma once

#include "broker/metadata/catalog.h"
#include "broker/partitions/partition_table.h"
#include "coordinator/ports.h"

namespace baton::broker {

// Gives the coordinator this node's offsets partitions and its catalogue, both of which must outlive it.
class CoordinatorPorts final : public coordinator::OffsetsLog, public coordinator::TopicCatalog {
 public:
  CoordinatorPorts(const PartitionTable& partitions, const Catalog& catalog)
      : partitions_(partitions), catalog_(catalog) {}

  void append(PartitionIndex index, LeaderEpoch epoch, std::string batch, Callback<Status> done) override;
  Result<std::string> read(PartitionIndex index, Offset from, std::size_t max_bytes) override;
  Result<coordinator::LogBounds> bounds(PartitionIndex index) override;
  void set_compaction_limit(PartitionIndex index, Offset limit) override;

  std::optional<coordinator::CatalogTopic> find(std::string_view name) const override;

 private:
  Result<std::shared_ptr<Partition>> offsets_partition(PartitionIndex index) const;

  const PartitionTable& partitions_;
  const Catalog& catalog_;
};

}  // namespace baton::broker
