// Admin's calls about what holds for the whole cluster: its live settings and its quotas.
#include <baton/admin.h>

#include "baton/v1/cluster.pb.h"
#include "client/admin/blocking_cluster.h"
#include "client/admin/settings.h"
#include "client/net/rpc.h"
#include "proto/quota_messages.h"

namespace baton {
namespace client {
namespace {

BATON_METHOD(Cluster, DescribeClusterSettings);
BATON_METHOD(Cluster, ConfigureCluster);
BATON_METHOD(Cluster, ListQuotas);
BATON_METHOD(Cluster, AlterQuota);

}  // namespace
}  // namespace client

std::vector<ConfigEntry> Admin::describe_cluster_configs() {
  return client::entries_of(cluster().call_any(client::kDescribeClusterSettings, {}).settings());
}

void Admin::configure_cluster(const ConfigChanges& changes) {
  v1::ConfigureClusterRequest request;
  client::copy_changes(changes, request);
  cluster().change_at_any(client::kConfigureCluster, std::move(request),
                          client::RetryPolicy::Repeats::kInTurn);
}

std::vector<Quota> Admin::list_quotas() {
  const auto response = cluster().call_any(client::kListQuotas, {});
  std::vector<Quota> quotas;
  for (const v1::Quota& quota : response.quotas())
    quotas.push_back({decode_quota_entity(quota), {quota.limits().begin(), quota.limits().end()}});
  return quotas;
}

void Admin::alter_quota(const QuotaChanges& changes) {
  v1::AlterQuotaRequest request;
  client::checked_text("user", changes.entity.user.value_or(""));
  client::checked_text("client id", changes.entity.client_id.value_or(""));
  encode_quota_entity(changes.entity, *request.mutable_quota());
  for (const auto& [name, limit] : changes.set)
    (*request.mutable_quota()->mutable_limits())[client::checked_text("limit", name)] = limit;
  for (const std::string& name : changes.remove) request.add_remove(client::checked_text("limit", name));
  cluster().change_at_any(client::kAlterQuota, std::move(request), client::RetryPolicy::Repeats::kInTurn);
}

}  // namespace baton
