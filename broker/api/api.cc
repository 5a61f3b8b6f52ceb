#include "broker/api/api.h"

#include "broker/access/throttles.h"
#include "broker/api/access_api.h"
#include "broker/api/cluster_api.h"
#include "broker/api/groups_api.h"
#include "broker/api/mirrors_api.h"
#include "broker/api/queues_api.h"
#include "broker/api/records_api.h"
#include "broker/api/services.h"
#include "broker/api/topics_api.h"
#include "broker/api/transactions_api.h"
#include "broker/cluster/registration.h"
#include "broker/health/health_monitor.h"
#include "broker/replication/replica_manager.h"

namespace baton::broker {
namespace {

std::string_view user_of(const Rights& rights) {
  return rights.principal() != nullptr ? rights.principal()->user : Throttles::kAnonymous;
}

}  // namespace

TopicsApi Api::topics() const { return TopicsApi(*this); }
RecordsApi Api::records() const { return RecordsApi(*this); }
GroupsApi Api::groups() const { return GroupsApi(*this); }
QueuesApi Api::queues() const { return QueuesApi(*this); }
TransactionsApi Api::transactions() const { return TransactionsApi(*this); }
ClusterApi Api::cluster() const { return ClusterApi(*this); }
MirrorsApi Api::mirrors() const { return MirrorsApi(*this); }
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

Instant Api::charge(std::string_view client_id, Usage usage, double amount) const {
  const Principal* who = rights_.principal();
  if (!services_->catalog.has_quotas() || (who != nullptr && who->role == Principal::Role::kNode)) return {};
  return services_->throttles.charge(*services_->catalog.quotas(), user_of(rights_), client_id, usage, amount,
                                     steady_now());
}

std::size_t Api::limit_fetch(std::string_view client_id, std::size_t max_bytes) const {
  if (!services_->catalog.has_quotas()) return max_bytes;
  const auto quota =
      Throttles::find(*services_->catalog.quotas(), user_of(rights_), client_id, Usage::kBytesOut);
  return quota && quota->first < static_cast<double>(max_bytes) ? static_cast<std::size_t>(quota->first)
                                                                : max_bytes;
}

const NodeSettings& DoorContext::settings() const { return services_->settings; }
Authenticator& DoorContext::authenticator() const { return services_->authenticator; }
Scheduler& DoorContext::replication_threads() const { return services_->replicas.threads(); }
const Uuid& DoorContext::cluster_id() const { return services_->catalog.cluster_id(); }
FeatureLevel DoorContext::feature_level() const { return services_->catalog.roster()->cluster.level; }

const std::shared_ptr<Budget>& DoorContext::memory() const { return services_->memory; }

}  // namespace baton::broker
