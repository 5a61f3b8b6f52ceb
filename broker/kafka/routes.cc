#include "broker/kafka/routes.h"

#include "broker/settings/node_settings.h"
#include "proto/kafka/cluster_messages.h"

namespace baton::broker::kafka_door {
namespace {

kafka::ApiVersion range_of(const kafka::Api& api) {
  return {std::to_underlying(api.key), api.min_version, api.max_version};
}

// Clients use the second version of the transaction protocol only if it is finalized.
void add_features(FeatureLevel level, kafka::ApiVersionsResponse& response) {
  if (level < kLevelOfRelease02) return;
  response.supported_features = {
      {"transaction.version", 1, 2}, {"group.version", 1, 1}, {"share.version", 1, 1}};
  response.finalized_features_epoch = level;
  for (const kafka::SupportedFeatureKey& feature : response.supported_features)
    response.finalized_features.push_back({feature.name, feature.max_version, feature.max_version});
}

void recognise_client(const kafka::ApiVersionsRequest& request, Millis max_hold, Sessions& sessions) {
  if (max_hold == Millis::zero()) return;
  sessions.client = traits_of(request.client_software_name, request.client_software_version);
  sessions.pace = sessions.client.takes_held_heartbeats ? std::make_shared<HeartbeatPace>(max_hold) : nullptr;
}

// An address may have passed to another node or cluster since the client looked it up.
ErrorCode check_addressee(const kafka::ApiVersionsRequest& request, const DoorContext& context) {
  constexpr ErrorCode kRebootstrapRequired{129};
  if (request.cluster_id.has_value() != (request.node_id >= 0)) return ErrorCode::kInvalidRequest;
  if (!request.cluster_id) return ErrorCode::kNone;
  const bool is_meant = *request.cluster_id == context.cluster_id().to_string() &&
                        NodeId(request.node_id) == context.settings().node_id;
  return is_meant ? ErrorCode::kNone : kRebootstrapRequired;
}

// Every client can read version 0, and asks again in a version that it finds there.
Status offer_older_api_versions(std::string_view /*body*/, const std::shared_ptr<Call>& call) {
  const kafka::ApiVersionsResponse response{.error_code = ErrorCode::kUnsupportedVersion,
                                            .api_keys = {range_of(kafka::ApiVersionsRequest::kApi)}};
  Answer answer;
  kafka::encode(response, 0, answer.bytes);
  call->answer(std::move(answer));
  return {};
}

}  // namespace

Routes::Routes(const DoorContext& context) {
  add_bound<kafka::ApiVersionsRequest>([this, context](const auto& request, const auto& reply) {
    if (const ErrorCode code = check_addressee(request, context); code != ErrorCode::kNone)
      return reply({.error_code = code});
    recognise_client(request, context.settings().coordinator.max_hold, reply.call().sessions());
    kafka::ApiVersionsResponse response;
    for (const auto& [key, route] : routes_) response.api_keys.push_back(range_of(route.api));
    add_features(context.feature_level(), response);
    reply(response);
  });
}

Result<const Route*> Routes::find(kafka::ApiKey key, kafka::Version version) const {
  const auto found = routes_.find(key);
  if (found == routes_.end()) {
    return fail(ErrorCode::kInvalidRequest, "API key {} is not supported", std::to_underlying(key));
  }
  const kafka::Api& api = found->second.api;
  if (api.supports(version)) return &found->second;
  if (key == kafka::ApiKey::kApiVersions) {
    static const Route too_new{.api = api, .serve = offer_older_api_versions};
    return &too_new;
  }
  return fail(ErrorCode::kUnsupportedVersion, "{} version {} is not supported, only {} to {}", api.name,
              version, api.min_version, api.max_version);
}

}  // namespace baton::broker::kafka_door
