#pragma once

#include <atomic>

#include "broker/metadata/writer.h"
#include "storage/log_store.h"

namespace baton::broker {

// Raises the cluster's feature level once every member supports a higher one, and then this node's data
// folder's format. Every node does so, by compare-and-swap.
class Upgrader {
 public:
  // The references must outlive it.
  Upgrader(NodeId self, const Catalog& catalog, MetadataWriter& writer, storage::LogStore& logs)
      : self_(self), catalog_(catalog), writer_(writer), logs_(logs) {}

  // Does whatever the metadata now allows. Call it again when that changes.
  void advance(Callback<Status> done);
  bool is_finished() const { return is_finished_; }

 private:
  MetadataWriter::Steps plan_own_record() const;
  MetadataWriter::Steps plan_level() const;
  Status adopt_level();
  FeatureLevel level_of_members(const Roster& roster) const;
  bool holds_replicas(NodeId node) const;

  const NodeId self_;
  const Catalog& catalog_;
  MetadataWriter& writer_;
  storage::LogStore& logs_;
  FeatureLevel logged_level_ = catalog_.roster()->cluster.level;
  std::atomic<bool> is_finished_ = false;
};

}  // namespace baton::broker
