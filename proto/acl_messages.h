#pragma once

#include <baton/acl.h>

#include <utility>

// Rules to and from Protobuf. These are templates, so that this header needs no generated one.
namespace baton {

// A number that is too large for `Enum` becomes 0, which stands for nothing in any of a rule's enums.
template <typename Enum>
Enum acl_enum(int number) {
  return static_cast<Enum>(std::in_range<std::uint8_t>(number) ? number : 0);
}

template <typename Message>
void encode_acl(const Acl& acl, Message& out) {
  out.set_user(acl.user);
  out.set_resource_type(static_cast<decltype(out.resource_type())>(acl.resource_type));
  out.set_pattern_type(static_cast<decltype(out.pattern_type())>(acl.pattern_type));
  out.set_name(acl.name);
  out.set_operation(static_cast<decltype(out.operation())>(acl.operation));
  out.set_permission(static_cast<decltype(out.permission())>(acl.permission));
  out.set_host(acl.host);
}

template <typename Message>
Acl decode_acl(const Message& acl) {
  return {acl.user(), acl_enum<ResourceType>(acl.resource_type()), acl_enum<PatternType>(acl.pattern_type()),
          acl.name(), acl_enum<AclOperation>(acl.operation()),     acl_enum<AclPermission>(acl.permission()),
          acl.host()};
}

}  // namespace baton
