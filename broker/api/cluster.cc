#include "broker/access/access_admin.h"
#include "broker/api/api.h"
#include "broker/api/permitted.h"
#include "broker/broker.h"

namespace baton::broker {

using enum AclOperation;

NodeId Api::node_id() const { return broker_->settings().node_id; }

const Uuid& Api::cluster_id() const { return broker_->cluster_id(); }

NodeId Api::controller_id() const { return broker_->controller_id(); }

Status Api::check_informed() const { return broker_->check_informed(); }

std::shared_ptr<const Roster> Api::roster() const { return broker_->catalog().roster(); }

std::int64_t Api::partition_count() const { return broker_->catalog().partition_count(); }

void Api::cluster_status(Callback<Result<ClusterHealth>> done) const {
  if (is_refused(rights_.on_cluster(kDescribe), done) || is_refused(check_informed(), done)) return;
  broker_->cluster().status(std::move(done));
}

void Api::drain(NodeId node, MoveOptions options, Callback<Result<MovePlan>> done) const {
  if (is_refused(rights_.on_cluster(kAlter), done)) return;
  broker_->cluster().drain(node, options, std::move(done));
}

void Api::undrain(NodeId node, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(kAlter), done)) return;
  broker_->cluster().undrain(node, std::move(done));
}

void Api::balance(Balancing request, Callback<Result<MovePlan>> done) const {
  if (is_refused(rights_.on_cluster(kAlter), done)) return;
  broker_->cluster().balance(std::move(request), std::move(done));
}

void Api::cancel_moves(bool validate_only, Callback<Result<MovePlan>> done) const {
  if (is_refused(rights_.on_cluster(kAlter), done)) return;
  broker_->cluster().cancel_moves(validate_only, std::move(done));
}

Result<std::vector<DescribedSetting>> Api::node_settings() const {
  BATON_TRY(rights_.on_cluster(kDescribeConfigs));
  return describe_node_settings(broker_->settings());
}

Result<std::string> Api::render_metrics() const {
  BATON_TRY(rights_.on_cluster(kDescribe));
  return broker_->render_metrics();
}

Status Api::to_manage_access(AclOperation operation) const {
  if (broker_->settings().security.authentication) return rights_.on_cluster(operation);
  return fail(ErrorCode::kSecurityDisabled,
              "node {} has no users or rules, since authentication.enable is off", node_id());
}

void Api::set_user(std::string name, std::string password, Callback<Result<bool>> done) const {
  if (is_refused(to_manage_access(kAlter), done)) return;
  broker_->access().set_user(std::move(name), std::move(password), std::move(done));
}

void Api::delete_user(std::string name, Callback<Status> done) const {
  if (is_refused(to_manage_access(kAlter), done)) return;
  broker_->access().delete_user(std::move(name), std::move(done));
}

void Api::list_users(Callback<Result<std::vector<std::string>>> done) const {
  if (is_refused(to_manage_access(kDescribe), done)) return;
  broker_->access().list_users(std::move(done));
}

void Api::create_acls(std::vector<Acl> acls, Callback<Status> done) const {
  if (is_refused(to_manage_access(kAlter), done)) return;
  broker_->access().create_acls(std::move(acls), std::move(done));
}

void Api::describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const {
  if (is_refused(to_manage_access(kDescribe), done)) return;
  broker_->access().describe_acls(std::move(filter), std::move(done));
}

void Api::delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const {
  if (is_refused(to_manage_access(kAlter), done)) return;
  broker_->access().delete_acls(std::move(filter), std::move(done));
}

}  // namespace baton::broker
