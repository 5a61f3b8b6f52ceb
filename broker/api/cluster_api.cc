#include "broker/api/cluster_api.h"

#include <fmt/ranges.h>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "broker/access/throttles.h"
#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/cluster/controller.h"
#include "broker/cluster/settings_admin.h"
#include "broker/health/health_monitor.h"
#include "broker/mirrors/mirrors.h"
#include "broker/monitor/readings.h"
#include "broker/queues/queues.h"
#include "broker/repair/disk_admin.h"
#include "broker/replication/replica_manager.h"

namespace baton::broker {
namespace {

std::string whole_path(const std::string& folder) {
  std::error_code ignored;
  return (std::filesystem::absolute(folder, ignored) / "").lexically_normal().parent_path();
}

FolderUsage measure_folder(const Services& node, const PartitionSelection& selection) {
  const NodeId self = node.settings.node_id;
  const auto roster = node.catalog.roster();
  FolderUsage folder{.path = whole_path(node.settings.data_dir),
                     .is_draining = roster->member(self) != nullptr && roster->member(self)->draining};
  std::error_code failure;
  if (const std::filesystem::space_info space = std::filesystem::space(folder.path, failure); !failure) {
    folder.total_bytes = static_cast<std::int64_t>(space.capacity);
    folder.usable_bytes = static_cast<std::int64_t>(space.available);
  }
  for (const auto& topic : node.replicas.partitions().topics()) {
    for (const auto& partition : *topic->partitions) {
      const TopicPartition where{topic->info->name, partition->index()};
      if (topic->info->partition(where.partition).is_held_by(self) &&
          (!selection || selection->contains(where)))
        folder.logs.push_back({where, static_cast<std::int64_t>(partition->log().size_bytes())});
    }
  }
  return folder;
}

}  // namespace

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

void ClusterApi::reassign(std::vector<Reassignment> wanted, Callback<Result<Each<void>>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.cluster.reassign(std::move(wanted), std::move(done));
}

void ClusterApi::list_moves(PartitionSelection selection, Callback<Result<MovingPartitions>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kDescribe), done)) return;
  services_.cluster.list_moves(std::move(selection), std::move(done));
}

void ClusterApi::set_move_rate(std::uint64_t bytes_per_second, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlterConfigs), done)) return;
  services_.cluster.set_move_rate(bytes_per_second, std::move(done));
}

void ClusterApi::elect(Election kind, PartitionSelection selection,
                       Callback<Result<ElectionOutcomes>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.controller.elect(kind, std::move(selection), std::move(done));
}

void ClusterApi::describe_folder(PartitionSelection selection, Callback<Result<FolderUsage>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kDescribe), done)) return;
  services_.scrapes.run(
      [&node = services_, selection = std::move(selection)]() -> Result<FolderUsage> {
        return measure_folder(node, selection);
      },
      std::move(done));
}

Status ClusterApi::check_in_folder(const TopicPartition& where, const std::string& folder) const {
  BATON_TRY(rights_.on_cluster(AclOperation::kAlter));
  if (whole_path(folder) != whole_path(services_.settings.data_dir))
    return fail(ErrorCode::kLogDirNotFound, "node {} has one data folder, which is not {}", api_.node_id(),
                quote(folder));
  BATON_ASSIGN(const TopicPtr topic, services_.catalog.find(where.topic));
  BATON_TRY(check_partition(*topic, where.partition));
  if (topic->partition(where.partition).is_held_by(api_.node_id())) return {};
  return fail(ErrorCode::kReplicaNotAvailable, "node {} has no replica of {}", api_.node_id(),
              to_string(where));
}

Result<Revision> ClusterApi::metadata_revision() const {
  BATON_TRY(rights_.on_cluster(AclOperation::kDescribe));
  return services_.catalog.revision();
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
  return describe_node_settings(services_.settings, api_.roster()->live);
}

Result<SettingMap> ClusterApi::node_facts() const {
  BATON_TRY(rights_.on_cluster(AclOperation::kDescribeConfigs));
  const NodeSettings& settings = services_.settings;
  const auto roster = api_.roster();
  std::vector<std::string> bound;
  std::vector<std::string> advertised;
  std::vector<std::string> protocols;
  for (const Listener& configured : settings.kafka_listeners) {
    const NodeInfo* self = roster->node(settings.node_id);
    const Endpoint* endpoint = self != nullptr ? self->find(Endpoint::kKafkaDoor, configured.name) : nullptr;
    const Listener listener =
        endpoint != nullptr && configured.listen.port == 0 ? configured.bound_to(endpoint->port) : configured;
    const std::string protocol = fmt::format("{}{}", settings.security.authentication ? "SASL_" : "",
                                             listener.has_tls ? "SSL" : "PLAINTEXT");
    const std::string name = listener.name == kDefaultListenerName ? protocol : listener.name;
    bound.push_back(fmt::format("{}://{}", name, listener.listen.to_string()));
    advertised.push_back(fmt::format("{}://{}", name, listener.advertised.to_string()));
    protocols.push_back(fmt::format("{}:{}", name, protocol));
  }
  const auto list = [](const std::vector<std::string>& items) {
    return fmt::format("{}", fmt::join(items, ","));
  };
  return SettingMap{{"advertised.listeners", list(advertised)},
                    {"broker.id", std::to_string(settings.node_id)},
                    {"listener.security.protocol.map", list(protocols)},
                    {"listeners", list(bound)},
                    {"log.dirs", whole_path(settings.data_dir)}};
}

Result<std::vector<std::string>> ClusterApi::configured_groups() const {
  BATON_TRY(rights_.on_cluster(AclOperation::kDescribeConfigs));
  std::vector<std::string> names = services_.catalog.group_names();
  std::erase_if(names, [this](const std::string& name) { return !rights_.may_list_group(name); });
  return names;
}

void ClusterApi::configure(SettingChanges changes, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlterConfigs), done)) return;
  services_.settings_admin.configure(std::move(changes), std::move(done));
}

Result<std::vector<Quota>> ClusterApi::quotas() const {
  BATON_TRY(rights_.on_cluster(AclOperation::kDescribeConfigs));
  const auto table = services_.catalog.quotas();
  std::vector<Quota> all;
  for (const auto& [entity, stored] : *table) all.push_back({entity, stored.limits});
  return all;
}

void ClusterApi::alter_quota(QuotaChanges changes, bool validate_only, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlterConfigs), done)) return;
  services_.settings_admin.alter_quota(std::move(changes), validate_only, std::move(done));
}

void ClusterApi::render_metrics(Callback<Result<std::string>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kDescribe), done)) return;
  services_.health.assess([&node = services_, done = std::move(done)](Result<ClusterHealth> health) mutable {
    node.queues.table.answer({}, [&node, health = std::move(health),
                                  done = std::move(done)](QueueReports queues) mutable {
      auto render = [&node, health = std::move(health), queues = std::move(queues)]() -> Result<std::string> {
        BATON_TRY(health);
        auto readings =
            take_readings(node.settings, *health, node.replicas.partitions(), node.lag, queues, *node.memory);
        readings.push_back(node.throttles.waits());
        std::ranges::move(node.mirrors.readings(), std::back_inserter(readings));
        return metrics::render(readings);
      };
      node.scrapes.run(std::move(render), std::move(done));
    });
  });
}

void ClusterApi::ask_node(NodeId node, const google::protobuf::Message& request, Millis timeout,
                          Callback<NodeReply> done) const {
  services_.peers.call_within(timeout, node, request, rights_, std::move(done));
}

}  // namespace baton::broker
