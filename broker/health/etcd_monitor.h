#pragma once

#include <mutex>
#include <optional>

#include "base/server/strand.h"
#include "broker/health/problem.h"
#include "broker/metadata/writer.h"

namespace baton::broker {

// Keeps asking whether etcd would take a change from this node. Thread-safe, and no call blocks.
class EtcdMonitor {
 public:
  EtcdMonitor(NodeId self, const MetadataAccess& metadata);

  std::optional<Problem> problem() const;

 private:
  void ask();

  const NodeId self_;
  const MetadataAccess metadata_;
  mutable std::mutex mutex_;
  std::optional<Problem> problem_;
  Strand strand_;
};

}  // namespace baton::broker
