#pragma once

#include <baton/acl.h>

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

// What makes a rule or a user's name valid, and what a rule is about.
namespace baton {

// 1 to 255 ASCII letters, digits and any of "._-@". Fails with kInvalidRequest.
Status check_user_name(std::string_view name);

// Fails with kInvalidRequest for a rule that could never apply.
Status check_acl(const Acl& acl);

// Those that a rule about such a resource can name, besides kAll.
std::span<const AclOperation> operations_on(ResourceType type);

bool covers(const Acl& acl, std::string_view name);
bool picks(const AclFilter& filter, const Acl& acl);

// As in "allow ann from host * to read topic 'orders'".
std::string to_string(const Acl& acl);

}  // namespace baton
