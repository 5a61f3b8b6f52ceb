#include "broker/metadata/model.h"

#include <algorithm>

#include "proto/support/text.h"

namespace baton::broker {

const Endpoint* NodeInfo::find(std::string_view door, std::string_view listener) const {
  const auto found = std::ranges::find_if(endpoints, [&](const Endpoint& endpoint) {
    return endpoint.door == door && endpoint.listener == listener;
  });
  return found == endpoints.end() ? nullptr : &*found;
}

std::unexpected<Failure> no_such_topic(std::string_view name) {
  if (const Status valid = check_topic_name(name); !valid) return std::unexpected(valid.error());
  return fail(ErrorCode::kUnknownTopicOrPartition, "topic {} does not exist", quote(name));
}

Status refuse_internal_topic(std::string_view name) {
  if (!is_internal_topic(name)) return {};
  return fail(ErrorCode::kInvalidTopicException,
              "topic {} holds every group's offsets, and only Baton changes it", quote(name));
}

}  // namespace baton::broker
