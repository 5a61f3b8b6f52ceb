#pragma once

#include <baton/quota.h>

// Between a quota's entity and any message that has its two optional fields.
namespace baton {

void encode_quota_entity(const QuotaEntity& entity, auto& message) {
  if (entity.user) message.set_user(*entity.user);
  if (entity.client_id) message.set_client_id(*entity.client_id);
}

QuotaEntity decode_quota_entity(const auto& message) {
  QuotaEntity entity;
  if (message.has_user()) entity.user = message.user();
  if (message.has_client_id()) entity.client_id = message.client_id();
  return entity;
}

// The metadata of a gRPC call that holds its client's id. gRPC lets a key with this ending have any bytes.
inline constexpr const char* kClientIdKey = "baton-client-id-bin";

}  // namespace baton
