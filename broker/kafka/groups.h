#pragma once

#include <string>

#include "broker/api/groups_api.h"
#include "broker/api/queues_api.h"
#include "broker/kafka/apis.h"

// What the APIs of the group protocols need.
namespace baton::broker::kafka_door {

inline kafka::NullableString null_if_empty(std::string text) {
  if (text.empty()) return std::nullopt;
  return text;
}

// As Java prints an address.
inline std::string java_host(const std::string& host) { return "/" + host; }

inline GroupState state_of(const QueueReport& queue) {
  return queue.members.empty() ? GroupState::kEmpty : GroupState::kStable;
}

// Call it for each request that shows a member to be running. Beyond a limit, the members of a connection
// wait for their sessions to end.
inline void note_member(Call& call, const std::string& group, const std::string& member) {
  constexpr std::size_t kMostMembers = 256;
  Sessions& sessions = call.sessions();
  std::pair id(group, member);
  // A request that was queued when its client gave up on the connection shows nothing.
  if (sessions.has_departed || (sessions.members.size() >= kMostMembers && !sessions.members.contains(id)))
    return;
  if (call.api().groups().note_connection({group, member, call.context().connected_at}))
    sessions.members.insert(std::move(id));
}

// Replies with `encode(description)` for each of the groups, once.
template <typename Response, typename Encode>
void describe_each_group(const Api& api, std::vector<std::string>& ids, bool with_operations,
                         const Reply<Response>& reply, const Encode& encode) {
  drop_repeats(ids);
  answer_each(ids, reply, &Response::groups, [&](const std::string& id, auto done) {
    const std::int32_t operations =
        authorized_operations(with_operations, api.rights(), ResourceType::kGroup, id);
    auto answer = [id, operations, encode, done = std::move(done)](auto group) mutable {
      auto described = encode(std::move(group));
      described.group_id = id;
      described.authorized_operations = operations;
      done(std::move(described));
    };
    api.groups().submit(coordinator::DescribeGroupRequest{id}, std::move(answer));
  });
}

}  // namespace baton::broker::kafka_door
