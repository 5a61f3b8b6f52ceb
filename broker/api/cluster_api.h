#pragma once

#include <baton/quota.h>
#include <string>

#include "broker/api/api.h"
#include "broker/cluster/cluster_admin.h"
#include "broker/health/assessment.h"
#include "broker/partitions/requests.h"
#include "broker/peers/messages.h"
#include "broker/planning/log_ends.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {

// The nodes, and where the partitions are.
class ClusterApi : ApiArea {
 public:
  using ApiArea::ApiArea;

  // From the catalogue and the serving nodes, so also while etcd is away.
  void status(Callback<Result<ClusterHealth>> done) const;
  void drain(NodeId node, MoveOptions options, Callback<Result<MovePlan>> done) const;
  void undrain(NodeId node, Callback<Status> done) const;
  void balance(Balancing request, Callback<Result<MovePlan>> done) const;
  void cancel_moves(bool validate_only, Callback<Result<MovePlan>> done) const;
  void reassign(std::vector<Reassignment> wanted, Callback<Result<Each<void>>> done) const;
  void list_moves(PartitionSelection selection, Callback<Result<MovingPartitions>> done) const;
  void set_move_rate(std::uint64_t bytes_per_second, Callback<Status> done) const;
  void elect(Election kind, PartitionSelection selection, Callback<Result<ElectionOutcomes>> done) const;
  // These three are about this node.
  void describe_folder(PartitionSelection selection, Callback<Result<FolderUsage>> done) const;
  Status check_in_folder(const TopicPartition& where, const std::string& folder) const;
  Result<Revision> metadata_revision() const;
  void scrub(Callback<Status> done) const;
  void accept_loss(TopicPartition where, bool force, Callback<Result<std::vector<DamagedRange>>> done) const;
  // These are for other nodes.
  Status check_addressee(const Uuid& cluster, NodeId node) const;
  void inspect(Callback<Result<NodeReport>> done) const;
  void find_log_ends(std::vector<PartitionRef> partitions, Callback<Result<std::vector<LogEnd>>> done) const;
  void tend_disk(DiskOrder order, Callback<Result<DiskReport>> done) const;
  void copy_range(PartitionRef partition, storage::OffsetSpan range,
                  Callback<Result<storage::RangeCopy>> done) const;

  Result<std::vector<DescribedSetting>> node_settings() const;
  // With the names by which Kafka's tools look for this node's addresses and folder.
  Result<SettingMap> node_facts() const;
  // The groups that have settings of their own, sorted.
  Result<std::vector<std::string>> configured_groups() const;
  // Changes the live settings.
  void configure(SettingChanges changes, Callback<Status> done) const;
  Result<std::vector<Quota>> quotas() const;
  void alter_quota(QuotaChanges changes, bool validate_only, Callback<Status> done) const;
  // In Prometheus's text format.
  void render_metrics(Callback<Result<std::string>> done) const;
  // Puts a request of the gRPC API to another node, which checks this caller's rights.
  void ask_node(NodeId node, const google::protobuf::Message& request, Millis timeout,
                Callback<NodeReply> done) const;
};

}  // namespace baton::broker
