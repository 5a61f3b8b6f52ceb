#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/server/failure_log.h"
#include "broker/cluster/requests.h"
#include "broker/metadata/writer.h"
#include "broker/partitions/partition_table.h"
#include "broker/planning/elections.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

// Stands for election whenever the cluster has no controller, and while it is the one, keeps every partition
// settled. Each of its writes compares the election's key, so a controller that has been replaced without
// noticing changes nothing. Thread-safe, and no call blocks.
class Controller {
 public:
  // The references must outlive it.
  struct Dependencies {
    NodeId self;
    const ClusterSettings& settings;
    MetadataAccess metadata;
    const PartitionTable& partitions;
    std::function<LeaseId()> lease;
    // Asks a node where its logs of these partitions end.
    std::function<void(NodeId, std::vector<PartitionRef>, Callback<Result<std::vector<LogEnd>>>)>
        find_log_ends;
  };

  explicit Controller(const Dependencies& dependencies);

  // Looks at everything now.
  void settle_all(Callback<Status> done) { pass({.everything = true}, std::move(done)); }
  // Looks at what has changed, soon.
  void review(const Catalog::Summary& changed);

  // Holds elections that an operator has asked for, whether or not this node is the controller. Without a
  // selection, the outcomes leave out the partitions that needed none.
  void elect(Election kind, PartitionSelection selection, Callback<Result<ElectionOutcomes>> done);

  // Whether a partition would be better off if this node, which is leaving, stayed a little longer.
  bool is_node_needed() const;

 private:
  using EndsByPartition = std::map<PartitionId, LogEnds>;

  // What the next pass is to look at.
  struct Agenda {
    bool is_empty() const { return !everything && topics.empty(); }

    bool everything = false;
    bool return_to_preferred = false;
    std::set<std::string> topics{};
    EndsByPartition log_ends{};  // Of partitions that await an unclean election.
  };
  using LogQuestions = std::map<NodeId, std::vector<PartitionRef>>;

  void add(Agenda more);
  void run_agenda();
  void prefer_leaders_later();

  void pass(Agenda agenda, Callback<Status> done);
  MetadataWriter::Steps plan_election() const;
  MetadataWriter::Steps plan_partitions(const Agenda& agenda);
  // Calls back on the writer's strand, once every node has answered or failed to.
  void compare_logs(LogQuestions questions, Callback<EndsByPartition> done);
  // Without `ends` it only finds out whom to ask for them.
  MetadataWriter::Steps plan_requested(Election kind, const PartitionSelection& selection,
                                       const EndsByPartition* ends, LogQuestions& questions,
                                       ElectionOutcomes& outcomes) const;
  ElectionRules rules_for(const HostedTopic& topic) const;

  const Dependencies dependencies_;
  const NodeId self_;
  const Catalog& catalog_;

  std::mutex mutex_;
  Agenda agenda_;
  FailureLog failures_{"cannot elect leaders"};  // Belongs to the writer's strand.
  MetadataWriter writer_;
};

}  // namespace baton::broker
