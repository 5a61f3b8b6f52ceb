#include "broker/api/api.h"

#include "broker/api/access_api.h"
#include "broker/api/cluster_api.h"
#include "broker/api/groups_api.h"
#include "broker/api/queues_api.h"
#include "broker/api/records_api.h"
#include "broker/api/services.h"
#include "broker/api/topics_api.h"
#include "broker/api/transactions_api.h"
#include "broker/cluster/registration.h"
#include "broker/health/health_monitor.h"

namespace baton::broker {

TopicsApi Api::topics() const { return TopicsApi(*this); }
RecordsApi Api::records() const { return RecordsApi(*this); }
GroupsApi Api::groups() const { return GroupsApi(*this); }
QueuesApi Api::queues() const { return QueuesApi(*this); }
TransactionsApi Api::transactions() const { return TransactionsApi(*this); }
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

Status Api::check_informed() const { return services_->registration.check_informed(); }

void Api::check_ready(Callback<Status> done) const { services_->health.check_ready(std::move(done)); }

const NodeSettings& DoorContext::settings() const { return services_->settings; }
Authenticator& DoorContext::authenticator() const { return services_->authenticator; }
FeatureLevel DoorContext::feature_level() const { return services_->catalog.roster()->cluster.level; }

const std::shared_ptr<Budget>& DoorContext::memory() const { return services_->memory; }

}  // namespace baton::broker
