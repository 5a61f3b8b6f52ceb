#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/etcd_process.h"

namespace baton::test {

struct ClusterOptions {
  int nodes = 3;
  // For every node. Unless these say otherwise, the offsets topic has only three partitions.
  std::map<std::string, std::string> settings;
  // A host for each node, or none for loopback.
  std::vector<Host> node_hosts;
  // A host for each member of etcd.
  std::vector<Host> etcd_hosts = {Host{}};
  std::map<std::string, std::string> environment{};
  // As for EtcdCluster. With any, the nodes reach etcd by TLS.
  Arguments etcd_tls_flags{};
  // Another batond than this build's, for every node.
  std::string program{};
};

// Real batond nodes on a real etcd. As for BrokerProcess, use it on the test's own thread.
class TestCluster {
 public:
  // Starts the nodes side by side, and returns once all are ready.
  explicit TestCluster(ClusterOptions options = {});
  // Stops the nodes that still run, side by side.
  ~TestCluster();
  TestCluster(const TestCluster&) = delete;
  TestCluster& operator=(const TestCluster&) = delete;

  // Ids run from 1 to size().
  BrokerProcess& node(int id);
  int size() const { return static_cast<int>(nodes_.size()); }
  // Starts a node with the next id, and returns once it is ready.
  BrokerProcess& add_node();
  EtcdCluster& etcd() { return etcd_; }

  // Every node's gRPC address: as a list for the SDK, and with commas between for the CLI.
  std::vector<std::string> addresses() const;
  std::string brokers() const;

 private:
  BrokerProcess& launch_node();

  ClusterOptions options_;
  EtcdCluster etcd_;
  std::vector<std::unique_ptr<BrokerProcess>> nodes_;
};

}  // namespace baton::test
