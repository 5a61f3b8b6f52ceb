#include "broker/api/api.h"

#include "broker/api/access_api.h"
#include "broker/api/cluster_api.h"
#include "broker/api/groups_api.h"
#include "broker/api/records_api.h"
#include "broker/api/services.h"
#include "broker/api/topics_api.h"
#include "broker/cluster/registration.h"

namespace baton::broker {

TopicsApi Api::topics() const { return TopicsApi(*this); }
RecordsApi Api::records() const { return RecordsApi(*this); }
GroupsApi Api::groups() const { return GroupsApi(*this); }
ClusterApi Api::cluster() const { return ClusterApi(*this); }
AccessApi Api::access() const { return AccessApi(*this); }

NodeId Api::node_id() const { return services_->settings.node_id; }
const Uuid& Api::cluster_id() const { return services_->catalog.cluster_id(); }
std::shared_ptr<const Roster> Api::roster() const { return services_->catalog.roster(); }
std::int64_t Api::partition_count() const { return services_->catalog.partition_count(); }

NodeId Api::controller_id() const {
  const auto nodes = roster();
  return nodes->is_serving(nodes->controller) ? nodes->controller : node_id();
}

Status Api::check_informed() const {
  if (!services_->registration.is_cut_off()) return {};
  return fail(ErrorCode::kBrokerNotAvailable, "node {} has lost etcd, and its metadata is out of date",
              node_id());
}

const NodeSettings& DoorContext::settings() const { return services_->settings; }
Authenticator& DoorContext::authenticator() const { return services_->authenticator; }

Status DoorContext::check_ready() const {
  const Api api = api_for(Rights::unlimited());
  BATON_TRY(api.check_informed());
  if (api.roster()->is_serving(api.node_id())) return {};
  return fail(ErrorCode::kBrokerNotAvailable, "node {} is leaving the cluster, or has lost its lease",
              api.node_id());
}

}  // namespace baton::broker
