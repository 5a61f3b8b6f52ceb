#pragma once

#include "broker/cluster/registration.h"
#include "broker/health/etcd_monitor.h"
#include "broker/health/node_report.h"
#include "broker/repair/disk_admin.h"
#include "broker/replication/replica_manager.h"

namespace baton::broker {

// Finds out what works on this node. Thread-safe. Both calls look at every partition, so they are not for a
// loop thread.
class NodeInspector {
 public:
  // The references must outlive it.
  struct Dependencies {
    Self self;
    const NodeSettings& settings;
    MetadataAccess metadata;
    const Registration& registration;
    ReplicaManager& replicas;
    const DiskAdmin& disks;
  };

  explicit NodeInspector(const Dependencies& dependencies)
      : dependencies_(dependencies),
        self_(dependencies.self.replica.node),
        etcd_(self_, dependencies.metadata) {}

  NodeReport inspect() const;

  // Whether the node serves and has caught up, so that clients may use it and another node may stop.
  Status check_ready() const;

 private:
  void inspect_leaders(NodeReport& report) const;
  void inspect_followers(NodeReport& report) const;
  void inspect_disk(NodeReport& report) const;
  void inspect_certificates(NodeReport& report) const;

  const Dependencies dependencies_;
  const NodeId self_;
  EtcdMonitor etcd_;
};

}  // namespace baton::broker
