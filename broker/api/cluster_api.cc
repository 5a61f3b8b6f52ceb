#include "broker/api/cluster_api.h"

#include <utility>

#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/health/health_monitor.h"
#include "broker/monitor/readings.h"
#include "broker/queues/queues.h"
#include "broker/repair/disk_admin.h"
#include "broker/replication/replica_manager.h"

namespace baton::broker {

void ClusterApi::status(Callback<Result<ClusterHealth>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kDescribe), done) ||
      is_refused(api_.check_informed(), done))
    return;
  services_.health.assess(std::move(done));
}

void ClusterApi::drain(NodeId node, MoveOptions options, Callback<Result<MovePlan>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.cluster.drain(node, options, std::move(done));
}

void ClusterApi::undrain(NodeId node, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.cluster.undrain(node, std::move(done));
}

void ClusterApi::balance(Balancing request, Callback<Result<MovePlan>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.cluster.balance(std::move(request), std::move(done));
}

void ClusterApi::cancel_moves(bool validate_only, Callback<Result<MovePlan>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.cluster.cancel_moves(validate_only, std::move(done));
}

void ClusterApi::scrub(Callback<Status> done) const {
  if (!is_refused(rights_.on_cluster(AclOperation::kAlter), done)) services_.disks.scrub(std::move(done));
}

void ClusterApi::accept_loss(TopicPartition where, bool force,
                             Callback<Result<std::vector<DamagedRange>>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.disks.accept_loss(std::move(where), force, std::move(done));
}

void ClusterApi::tend_disk(DiskOrder order, Callback<Result<DiskReport>> done) const {
  if (!is_refused(rights_.to_replicate(), done)) services_.disks.tend(std::move(order), std::move(done));
}

void ClusterApi::copy_range(PartitionRef partition, storage::OffsetSpan range,
                            Callback<Result<storage::RangeCopy>> done) const {
  if (is_refused(rights_.to_replicate(), done)) return;
  services_.disks.copy_range(std::move(partition), range, std::move(done));
}

void ClusterApi::find_log_ends(std::vector<PartitionRef> partitions,
                               Callback<Result<std::vector<LogEnd>>> done) const {
  if (is_refused(rights_.to_replicate(), done)) return;
  services_.disks.find_log_ends(api_.node_id(), std::move(partitions), std::move(done));
}

void ClusterApi::inspect(Callback<Result<NodeReport>> done) const {
  if (!is_refused(rights_.to_replicate(), done)) services_.health.inspect(std::move(done));
}

Status ClusterApi::check_addressee(const Uuid& cluster, NodeId node) const {
  BATON_TRY(rights_.to_replicate());
  if (cluster == api_.cluster_id() && node == api_.node_id()) return {};
  return fail(ErrorCode::kInvalidRequest,
              "the address that node {} advertises leads to node {} of cluster {}", node, api_.node_id(),
              api_.cluster_id().to_string());
}

Result<std::vector<DescribedSetting>> ClusterApi::node_settings() const {
  BATON_TRY(rights_.on_cluster(AclOperation::kDescribeConfigs));
  return describe_node_settings(services_.settings);
}

void ClusterApi::render_metrics(Callback<Result<std::string>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kDescribe), done)) return;
  services_.health.assess([&node = services_, done = std::move(done)](Result<ClusterHealth> health) mutable {
    node.queues.table.answer({}, [&node, health = std::move(health),
                                  done = std::move(done)](QueueReports queues) mutable {
      auto render = [&node, health = std::move(health), queues = std::move(queues)]() -> Result<std::string> {
        BATON_TRY(health);
        return metrics::render(take_readings(node.settings, *health, node.replicas.partitions(), node.lag,
                                             queues, *node.memory));
      };
      node.scrapes.run(std::move(render), std::move(done));
    });
  });
}

void ClusterApi::ask_node(NodeId node, const google::protobuf::Message& request,
                          Callback<NodeReply> done) const {
  services_.peers.call(node, request, rights_, std::move(done));
}

}  // namespace baton::broker
