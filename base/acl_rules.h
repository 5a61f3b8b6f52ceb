#pragma once

#include <baton/acl.h>

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

// What makes a rule or a user's name valid, and what a rule is about.
namespace baton {

// These four fail with kInvalidRequest.

// Of a user with a password: 1 to 255 ASCII letters, digits and any of "._-@".
Status check_user_name(std::string_view name);
// Of anybody whom a rule can name, such as the subject of a certificate.
Status check_principal_name(std::string_view name);
// Whether the rule can be stored.
Status check_acl_form(const Acl& acl);
// Whether it could also apply to some request.
Status check_acl(const Acl& acl);

// Those that a rule about such a resource can name, besides kAll.
std::span<const AclOperation> operations_on(ResourceType type);

bool covers(const Acl& acl, std::string_view name);
bool covers_host(const Acl& acl, std::string_view host);
bool picks(const AclFilter& filter, const Acl& acl);

// As in "allow ann from host * to read topic 'orders'".
std::string to_string(const Acl& acl);

}  // namespace baton
