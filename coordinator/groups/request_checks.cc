#include "coordinator/groups/request_checks.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "coordinator/assignors/assignor.h"
#include "coordinator/incremental/subscriptions.h"
#include "proto/bytes.h"

namespace baton::coordinator {
namespace {

Status check_name(std::string_view name, std::string_view what, ErrorCode code) {
  if (name.empty()) return fail(code, "the {} is empty", what);
  if (name.size() > kMaxNameBytes) {
    return fail(code, "the {} has {} bytes; the limit is {}", what, name.size(), kMaxNameBytes);
  }
  if (!is_utf8(name)) return fail(code, "the {} {} is not UTF-8", what, quote(name));
  return {};
}

Status check_size(std::size_t bytes, std::size_t limit, std::string_view what) {
  if (bytes <= limit) return {};
  return fail(ErrorCode::kInvalidRequest, "{} has {} bytes; the limit is {}", what, bytes, limit);
}

Status check_protocols(const JoinRequest& request) {
  constexpr ErrorCode kCode = ErrorCode::kInconsistentGroupProtocol;
  BATON_TRY(check_name(request.protocol_type, "protocol type", kCode));
  if (request.protocols.empty() || request.protocols.size() > kMaxProtocols) {
    return fail(kCode, "a member must offer 1 to {} protocols, not {}", kMaxProtocols,
                request.protocols.size());
  }
  std::size_t metadata_bytes = 0;
  for (const GroupProtocol& protocol : request.protocols) {
    BATON_TRY(check_name(protocol.name, "protocol name", kCode));
    metadata_bytes += protocol.metadata.size();
  }
  return check_size(metadata_bytes, kMaxMemberDataBytes, "the member's subscription");
}

Status check_session_timeout(Millis timeout, const Options& options) {
  if (timeout >= options.min_session_timeout && timeout <= options.max_session_timeout) return {};
  return fail(ErrorCode::kInvalidSessionTimeout,
              "a session timeout of {} ms is outside group.min.session.timeout.ms ({}) to "
              "group.max.session.timeout.ms ({})",
              timeout.count(), options.min_session_timeout.count(), options.max_session_timeout.count());
}

Status check_identity(const std::string& instance_id, const std::string& client_id) {
  if (!instance_id.empty()) BATON_TRY(check_name(instance_id, "instance id", ErrorCode::kInvalidRequest));
  return check_size(client_id.size(), kMaxStringBytes, "the client id");
}

Status check_requested(const RequestedSubscription& requested) {
  if (requested.assignor && !requested.assignor->empty() &&
      assignors::find_assignor(*requested.assignor) == nullptr) {
    return fail(ErrorCode::kUnsupportedAssignor, "the coordinator has no assignor {}; it has {}",
                quote(*requested.assignor), fmt::join(assignors::assignor_names(), ", "));
  }
  if (requested.pattern) BATON_TRY(Subscriptions::check_pattern(*requested.pattern));
  if (!requested.topics) return {};
  std::size_t bytes = 0;
  for (const std::string& topic : *requested.topics) {
    BATON_TRY(check_size(topic.size(), kMaxNameBytes, "a topic's name"));
    bytes += topic.size() + sizeof(std::int16_t);
  }
  return check_size(bytes, kMaxMemberDataBytes, "the member's subscription");
}

}  // namespace

Status check_transactional_id(std::string_view id) {
  return check_name(id, "transactional id", ErrorCode::kInvalidRequest);
}

Status check_group_id(std::string_view group_id) {
  return check_name(group_id, "group id", ErrorCode::kInvalidGroupId);
}

Status check_member_id(std::string_view member_id) {
  return check_name(member_id, "member id", ErrorCode::kInvalidRequest);
}

Status check_join(const JoinRequest& request, const Options& options) {
  BATON_TRY(check_session_timeout(request.session_timeout, options));
  BATON_TRY(check_identity(request.instance_id, request.client_id));
  return check_protocols(request);
}

Status check_report(const MemberReport& report, const Options& options) {
  BATON_TRY(check_member_id(report.member_id));
  BATON_TRY(check_requested(report.requested));
  if (!report.attachment) return {};
  const Attachment& attachment = *report.attachment;
  BATON_TRY(check_session_timeout(attachment.session_timeout, options));
  if (attachment.rebalance_timeout <= Millis::zero())
    return fail(ErrorCode::kInvalidRequest, "the rebalance timeout must be positive");
  return check_identity(attachment.instance_id, attachment.client_id);
}

Status check_heartbeat(const ConsumerHeartbeatRequest& request) {
  constexpr ErrorCode kCode = ErrorCode::kInvalidRequest;
  BATON_TRY(check_member_id(request.member_id));
  BATON_TRY(check_identity(request.instance_id, request.client_id));
  BATON_TRY(check_requested(request.requested));
  if (request.epoch < kParkingEpoch) return fail(kCode, "there is no member epoch {}", request.epoch);
  if (request.epoch == kParkingEpoch && request.instance_id.empty()) {
    return fail(kCode, "only a static member can leave and keep its partitions");
  }
  if (request.epoch != kJoiningEpoch) return {};
  const bool subscribes = request.requested.topics || request.requested.pattern;
  // librdkafka leaves the list out when it joins again.
  const bool owns_nothing = !request.owned || request.owned->empty();
  if (request.rebalance_timeout > Millis::zero() && subscribes && owns_nothing) return {};
  return fail(kCode, "a join needs a rebalance timeout, topics or a pattern, and no partitions of its own");
}

Status check_sync(const SyncRequest& request) {
  for (const MemberAssignment& share : request.assignments) {
    BATON_TRY(check_size(share.assignment.size(), kMaxMemberDataBytes, "a member's assignment"));
  }
  return {};
}

}  // namespace baton::coordinator
