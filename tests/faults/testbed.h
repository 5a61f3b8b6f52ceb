#pragma once

#include <set>
#include <span>
#include <utility>
#include <vector>

#include "tests/faults/schedule.h"
#include "tests/support/cluster.h"
#include "tests/support/network.h"

namespace baton::test {

// Three brokers and three members of etcd, each on a host of its own, and the means to harm them. No call
// but play() waits for the cluster, so that faults can overlap.
class Testbed {
 public:
  // `settings` are for every node.
  explicit Testbed(const Settings& settings = {});

  TestCluster& cluster() { return cluster_; }

  // False if it is too early: another fault has the process, or a node to be stopped is not ready.
  [[nodiscard]] bool try_begin(const Fault& fault);
  // False while a node that was told to stop still runs.
  [[nodiscard]] bool try_end(const Fault& fault);

  // Begins and ends each fault as soon as it is due and possible; the first is due now. Returns once all have
  // ended and every node is ready again.
  void play(std::span<const Fault> schedule);

 private:
  using Link = std::pair<int, int>;

  bool harm_process(const Fault& fault);
  bool restore_process(const Fault& fault);
  bool is_ready(NodeId id);
  // As a supervisor would: a node gives up if etcd is away for long while it starts.
  void restart_nodes_that_gave_up();

  Network network_;
  TestCluster cluster_;
  // The hosts whose process is dead or paused.
  std::set<int> harmed_;
  // Each link once for every fault that cuts it.
  std::multiset<Link> cuts_;
};

}  // namespace baton::test
