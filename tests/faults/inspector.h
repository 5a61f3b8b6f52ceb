#pragma once

#include <baton/admin.h>

#include "tests/faults/workload.h"
#include "tests/support/cluster.h"

namespace baton::test {

// Looks at a cluster as an operator would: through the SDK, and into the data folders.
class Inspector {
 public:
  // Creates kTopic with a replica on every node, and waits until the cluster is whole.
  explicit Inspector(TestCluster& cluster, std::map<std::string, std::string> topic_settings = {});

  NodeId controller() { return admin_.describe_cluster().controller; }
  std::vector<PartitionInfo> partitions() { return admin_.describe_topic(kTopic).partitions; }

  // Fails the test unless, in time, every partition of every topic is in sync on every node and is led by its
  // preferred replica.
  void await_whole();

  // Once the faults have ended: waits until the cluster is whole and serves again, lets the group read to the
  // end, stops the workload, and collects what the cluster holds.
  Aftermath conclude(Workload& workload);

 private:
  // The first reason why the cluster is not whole, or nothing.
  std::string find_flaw();
  std::map<PartitionIndex, Offset> end_offsets();

  TestCluster& cluster_;
  Admin admin_;
};

// One topic's segments in a data folder.
NodeLogs read_logs(const std::filesystem::path& data_dir, std::string_view topic);

}  // namespace baton::test
