#pragma once

#include <deque>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "tests/faults/schedule.h"
#include "tests/support/cluster.h"
#include "tests/support/network.h"
#include "tests/support/wall_clock.h"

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

  // Restores etcd to how it was at the start, under running nodes. Once they have noticed, it kills them,
  // recovers etcd from their folders, and starts them again.
  void restore_etcd_and_recover();

 private:
  using Link = std::pair<int, int>;

  bool harm_process(const Fault& fault);
  bool restore_process(const Fault& fault);
  void set_condition(const Fault& fault, bool is_on);
  bool is_ready(NodeId id);
  // As a supervisor would: a node gives up if etcd is away for long while it starts.
  void restart_nodes_that_gave_up();

  Network network_;
  TestCluster cluster_;
  std::deque<WallClock> clocks_;
  TempDir folder_;
  // The hosts whose process is dead or paused.
  std::set<int> harmed_;
  // Each link once for every fault that cuts it.
  std::multiset<Link> cuts_;
};

}  // namespace baton::test
