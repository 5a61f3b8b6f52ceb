#pragma once

#include <string>
#include <vector>

#include "broker/access/credential_changes.h"
#include "broker/access/useless_rules.h"
#include "broker/metadata/writer.h"

namespace baton::broker {

// Changes the cluster's users and rules. Thread-safe, and no call blocks. Requests run one at a time, and
// are answered once this node's catalogue shows the change.
class AccessAdmin {
 public:
  static constexpr std::size_t kMaxUsers = 10'000;
  static constexpr std::size_t kMaxAcls = 100'000;

  explicit AccessAdmin(const MetadataAccess& metadata)
      : catalog_(metadata.catalog), table_(metadata.catalog.access()), writer_(metadata) {}

  // Gives whether the user is new. Setting the same password again changes nothing.
  void set_user(std::string name, std::string password, Callback<Result<bool>> done);
  // Makes all of the changes or none. A user is created with its first credential, and deleted with its last.
  void alter_credentials(std::string name, CredentialChanges changes, Callback<Status> done);
  void list_credentials(Callback<Result<CredentialListing>> done);
  void delete_user(std::string name, Callback<Status> done);
  void list_users(Callback<Result<std::vector<std::string>>> done);

  void create_acls(std::vector<Acl> acls, UselessRules useless, Callback<Status> done);
  // Adds those that are missing, and deletes the others that this mirror added before.
  void copy_acls(Uuid mirror_id, std::set<Acl> wanted, Callback<Status> done);
  void describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done);
  // Gives those that were deleted.
  void delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done);

 private:
  using Steps = MetadataWriter::Steps;

  Result<Steps> write_user(const std::string& name, const std::optional<AccessTable::User>& before,
                           const Credential& credential) const;

  const Catalog& catalog_;
  const AccessTable& table_;
  MetadataWriter writer_;
};

}  // namespace baton::broker
