#pragma once

#include <utility>

#include "base/acl_rules.h"
#include "broker/access/rights.h"
#include "proto/kafka/field.h"

namespace baton::broker::kafka_door {

// For an `authorized_operations` field: one bit for each operation that the caller may do.
inline std::int32_t authorized_operations(bool are_wanted, const Rights& rights, ResourceType type,
                                          std::string_view name = kClusterResource) {
  if (!are_wanted) return kafka::kOperationsOmitted;
  std::int32_t bits = 0;
  for (const AclOperation operation : operations_on(type)) {
    if (rights.allows(operation, type, name)) bits |= 1 << std::to_underlying(operation);
  }
  return bits;
}

}  // namespace baton::broker::kafka_door
