#include "coordinator/request_checks.h"

#include "proto/bytes.h"
#include "proto/support/text.h"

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

}  // namespace

Status check_group_id(std::string_view group_id) {
  return check_name(group_id, "group id", ErrorCode::kInvalidGroupId);
}

Status check_join(const JoinRequest& request, const Options& options) {
  if (request.session_timeout < options.min_session_timeout ||
      request.session_timeout > options.max_session_timeout) {
    return fail(ErrorCode::kInvalidSessionTimeout,
                "a session timeout of {} ms is outside group.min.session.timeout.ms ({}) to "
                "group.max.session.timeout.ms ({})",
                request.session_timeout.count(), options.min_session_timeout.count(),
                options.max_session_timeout.count());
  }
  if (!request.instance_id.empty()) {
    BATON_TRY(check_name(request.instance_id, "instance id", ErrorCode::kInvalidRequest));
  }
  BATON_TRY(check_size(request.client_id.size(), kMaxStringBytes, "the client id"));
  return check_protocols(request);
}

Status check_sync(const SyncRequest& request) {
  for (const MemberAssignment& share : request.assignments) {
    BATON_TRY(check_size(share.assignment.size(), kMaxMemberDataBytes, "a member's assignment"));
  }
  return {};
}

}  // namespace baton::coordinator
