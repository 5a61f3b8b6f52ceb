#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"

namespace baton::cli {

// The arguments of `baton user ...`.
struct UserOptions {
  std::string name;
  bool if_exists = false;
};

// The arguments of `baton acl ...`.
struct AclOptions {
  std::optional<std::string> user;
  std::vector<std::string> operations;
  // A name that ends in `*` is a prefix.
  std::vector<std::string> topics;
  std::vector<std::string> groups;
  bool cluster = false;
  bool deny = false;
  std::optional<std::string> host;
};

void set_user(const GlobalOptions& global, const UserOptions& options);
void list_users(const GlobalOptions& global, const UserOptions& options);
void delete_user(const GlobalOptions& global, const UserOptions& options);

void add_acls(const GlobalOptions& global, const AclOptions& options);
void list_acls(const GlobalOptions& global, const AclOptions& options);
void delete_acls(const GlobalOptions& global, const AclOptions& options);

}  // namespace baton::cli
