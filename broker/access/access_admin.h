#pragma once

#include <string>
#include <vector>

#include "base/server/work_queue.h"
#include "broker/metadata/writer.h"

namespace baton::broker {

// Changes the cluster's users and rules. Thread-safe. Requests run one at a time on a thread of its own, and
// are answered once this node's catalogue shows the change.
class AccessAdmin {
 public:
  static constexpr std::size_t kMaxUsers = 10'000;
  static constexpr std::size_t kMaxAcls = 100'000;

  // The references must outlive it.
  AccessAdmin(MetadataWriter& writer, const AccessTable& table) : writer_(writer), table_(table) {}
  void stop() { queue_.pool().stop(); }

  // Gives whether the user is new. Setting the same password again changes nothing.
  void set_user(std::string name, std::string password, Callback<Result<bool>> done);
  void delete_user(std::string name, Callback<Status> done);
  void list_users(Callback<Result<std::vector<std::string>>> done);

  void create_acls(std::vector<Acl> acls, Callback<Status> done);
  void describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done);
  // Gives those that were deleted.
  void delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done);

 private:
  using Steps = MetadataWriter::Steps;

  Result<bool> store_user(const std::string& name, const std::string& password);
  Status remove_user(const std::string& name);
  Status store_acls(std::vector<Acl> acls);
  Result<std::vector<Acl>> remove_acls(const AclFilter& filter);

  MetadataWriter& writer_;
  const AccessTable& table_;
  WorkQueue queue_{"access", 1};
};

}  // namespace baton::broker
