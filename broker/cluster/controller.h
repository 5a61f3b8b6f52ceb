#pragma once

#include <mutex>
#include <set>
#include <string>

#include "base/server/failure_log.h"
#include "broker/cluster/registration.h"
#include "broker/metadata/writer.h"
#include "broker/partitions/partition_table.h"
#include "broker/planning/elections.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

// Stands for election whenever the cluster has no controller, and while it is the one, keeps every partition
// settled. Each of its writes compares the election's key, so a controller that has been replaced without
// noticing changes nothing. Thread-safe.
class Controller {
 public:
  // The references must outlive it.
  struct Dependencies {
    const NodeSettings& settings;
    const Catalog& catalog;
    MetadataWriter& writer;
    const PartitionTable& partitions;
    const Registration& registration;
  };

  explicit Controller(const Dependencies& dependencies);

  // Looks at everything, and returns when that is done.
  Status settle_all();
  // Looks at what has changed, soon.
  void review(const Catalog::Summary& changed);

  // Whether a partition would be better off if this node, which is leaving, stayed a little longer.
  bool is_node_needed() const;

  // Blocks.
  void stop() { thread_.stop(); }

 private:
  // What the next pass is to look at.
  struct Agenda {
    bool is_empty() const { return !everything && topics.empty(); }

    bool everything = false;
    bool return_to_preferred = false;
    std::set<std::string> topics{};
  };

  void add(Agenda more);
  void run_agenda();
  void prefer_leaders_later();

  Status pass(const Agenda& agenda);
  MetadataWriter::Steps plan_election() const;
  MetadataWriter::Steps plan_partitions(const Agenda& agenda) const;
  ElectionRules rules_for(const HostedTopic& topic) const;
  void grow_offsets_partition(PartitionState& state, PartitionIndex index, const Roster& roster) const;

  const Dependencies dependencies_;
  const NodeId self_;

  std::mutex mutex_;
  Agenda agenda_;
  FailureLog failures_{"cannot elect leaders"};  // Belongs to the thread.
  ThreadPool thread_{"controller", 1};
};

}  // namespace baton::broker
