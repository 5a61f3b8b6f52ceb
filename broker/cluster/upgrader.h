#pragma once

#include <atomic>

#include "broker/metadata/writer.h"
#include "storage/log_store.h"

namespace baton::broker {

// Raises the cluster's feature level once every member supports a higher one, and then this node's data
// folder's format. Every node does so, by compare-and-swap. Not thread-safe.
class Upgrader {
 public:
  // The references must outlive it.
  struct Dependencies {
    NodeId self = kNoNode;
    MetadataStore& store;
    const Catalog& catalog;
    MetadataWriter& writer;
    storage::LogStore& logs;
  };

  explicit Upgrader(const Dependencies& dependencies)
      : dependencies_(dependencies), logged_level_(dependencies.catalog.roster()->feature_level) {}

  // Does whatever the metadata now allows. Call it again when that changes. Blocks.
  Status advance();
  bool is_finished() const { return is_finished_; }

 private:
  MetadataWriter::Steps plan_own_record() const;
  Result<MetadataWriter::Steps> plan_level() const;
  FeatureLevel level_of_members(const Roster& roster) const;
  bool holds_replicas(NodeId node) const;

  const Dependencies dependencies_;
  FeatureLevel logged_level_;
  std::atomic<bool> is_finished_ = false;
};

}  // namespace baton::broker
