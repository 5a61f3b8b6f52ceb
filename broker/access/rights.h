#pragma once

#include <baton/acl.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace baton::broker {

class AccessTable;
struct Principal;

// What one caller may do, by the rules as they are at each check. Cheap to copy, and thread-safe.
//
// A check fails with Kafka's authorization error for that kind of resource, and logs why.
class Rights {
 public:
  // Every right: for a node without authentication, and for its own work.
  static Rights unlimited() { return {}; }
  // `table` must outlive every check.
  Rights(const AccessTable& table, Principal who);

  // Null if they are unlimited.
  const Principal* principal() const { return who_.get(); }
  bool is_bound_by_rules() const;
  Instant expires_at() const;

  bool allows(AclOperation operation, ResourceType type, std::string_view name) const;

  Status on_topic(AclOperation operation, std::string_view name) const {
    return check(operation, ResourceType::kTopic, name);
  }
  Status on_group(AclOperation operation, std::string_view id) const {
    return check(operation, ResourceType::kGroup, id);
  }
  Status on_transactional_id(AclOperation operation, std::string_view id) const {
    return check(operation, ResourceType::kTransactionalId, id);
  }
  Status on_cluster(AclOperation operation) const {
    return check(operation, ResourceType::kCluster, kClusterResource);
  }

  bool may_list_group(std::string_view id) const {
    return allows(AclOperation::kDescribe, ResourceType::kGroup, id) ||
           allows(AclOperation::kDescribe, ResourceType::kCluster, kClusterResource);
  }

  Status to_create_topic(std::string_view name) const;
  // Every topic that the regular expression could ever match.
  Status to_subscribe_by_pattern(const std::string& expression) const;
  Status to_get_producer_id() const;
  Status to_replicate() const;

 private:
  Rights() = default;

  // Whether the user has been deleted, or has another password.
  bool have_lapsed() const;
  Status check(AclOperation operation, ResourceType type, std::string_view name) const;
  // `deed` is as in "read topic 'orders'".
  Status refuse(ResourceType type, std::string_view deed) const;

  const AccessTable* table_ = nullptr;
  std::shared_ptr<const Principal> who_;
};

}  // namespace baton::broker
