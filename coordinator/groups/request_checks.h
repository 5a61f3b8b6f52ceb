#pragma once

#include <cstddef>
#include <string_view>

#include "coordinator/incremental/api.h"
#include "coordinator/options.h"

// What is wrong with a request whatever the state of its group.
namespace baton::coordinator {

// For group ids, instance ids, protocol types and protocol names.
inline constexpr std::size_t kMaxNameBytes = 1024;
inline constexpr std::size_t kMaxProtocols = 64;
// For all of a member's protocol metadata together, and again for its assignment. Its record holds both,
// and must fit in a batch.
inline constexpr std::size_t kMaxMemberDataBytes = std::size_t{7} << 20U;

Status check_transactional_id(std::string_view id);
Status check_group_id(std::string_view group_id);
Status check_member_id(std::string_view member_id);
Status check_join(const JoinRequest& request, const Options& options);
Status check_sync(const SyncRequest& request);
Status check_report(const MemberReport& report, const Options& options);
Status check_heartbeat(const ConsumerHeartbeatRequest& request);

}  // namespace baton::coordinator
