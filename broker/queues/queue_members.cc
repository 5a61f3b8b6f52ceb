#include "broker/queues/queue_members.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "proto/partitioner.h"

namespace baton::broker {

NodeId QueueMembers::coordinator_of(std::string_view queue) const {
  return catalog_.leader_of(
      {std::string(kOffsetsTopic), partition_for_group(queue, options_.offsets_partitions)});
}

Status QueueMembers::check_coordinates(std::string_view queue) const {
  if (coordinator_of(queue) == self_) return {};
  return fail(ErrorCode::kNotCoordinator, "this node does not coordinate queue {}", quote(queue));
}

Result<ShareHeartbeatReply> QueueMembers::heartbeat(ShareHeartbeat heartbeat) {
  const std::string id = heartbeat.member.id;
  const std::int32_t epoch = heartbeat.member.epoch;
  const auto unknown = [&] {
    return fail(ErrorCode::kUnknownMemberId, "queue {} has no member {}", quote(heartbeat.queue), quote(id));
  };
  const Result<GroupPtr> queue = catalog_.find_queue(heartbeat.queue);
  if (!queue) return unknown();
  const Instant now = steady_now();
  const std::scoped_lock lock(mutex_);
  drop_silent(now);
  std::map<std::string, Beating>& members = beating_[heartbeat.queue];
  if (epoch == ShareHeartbeat::kLeaving) {
    members.erase(id);
    return ShareHeartbeatReply{epoch};
  }
  if (epoch == ShareHeartbeat::kJoining) {
    if (members.size() >= options_.max_group_size && !members.contains(id))
      return fail(ErrorCode::kGroupMaxSizeReached, "group.max.size is {}", options_.max_group_size);
    members[id] = {heartbeat.member};
  }
  const auto found = members.find(id);
  if (found == members.end()) return unknown();
  auto& [member, assigned, expiry] = found->second;
  if (epoch > member.epoch)
    return fail(ErrorCode::kFencedMemberEpoch, "the member's epoch is {}", member.epoch);
  if (heartbeat.names_topics) member.topics = std::move(heartbeat.member.topics);
  expiry = now + (*queue)->config.share_session_timeout;

  std::vector<TopicPtr> topics;
  std::vector<std::pair<TopicId, std::int32_t>> shape;
  for (const std::string& name : member.topics) {
    // It has been taken out of the queue. Joining again brings it back.
    if (!(*queue)->queue->topics.contains(name)) return unknown();
    const Result<TopicPtr> topic = catalog_.find(name);
    if (!topic) continue;
    topics.push_back(*topic);
    shape.emplace_back((*topic)->id, (*topic)->partition_count);
  }
  if (std::exchange(assigned, shape) != shape || epoch == ShareHeartbeat::kJoining) ++member.epoch;
  ShareHeartbeatReply reply{member.epoch, (*queue)->config.share_heartbeat_interval};
  if (epoch != member.epoch || heartbeat.names_topics) reply.assignment = std::move(topics);
  return reply;
}

void QueueMembers::drop_silent(Instant now) {
  constexpr Millis kSweepInterval{10'000};
  if (now < next_sweep_) return;
  next_sweep_ = now + kSweepInterval;
  for (auto& [queue, members] : beating_)
    std::erase_if(members, [now](const auto& member) { return member.second.expiry <= now; });
  std::erase_if(beating_, [](const auto& queue) { return queue.second.empty(); });
}

std::shared_ptr<const void> QueueMembers::attach(const std::string& queue, QueueMember member) {
  const std::scoped_lock lock(mutex_);
  const auto added = attached_.emplace(queue, std::move(member));
  return {&*added, [this, added](const void* /*member*/) {
            const std::scoped_lock relock(mutex_);
            attached_.erase(added);
          }};
}

std::vector<QueueMember> QueueMembers::of(const std::string& queue) const {
  const bool coordinates = check_coordinates(queue).has_value();
  std::map<std::string, QueueMember> by_id;
  const std::scoped_lock lock(mutex_);
  if (const auto members = beating_.find(queue); coordinates && members != beating_.end()) {
    for (const auto& [id, beating] : members->second) {
      if (beating.expiry > steady_now()) by_id.emplace(id, beating.member);
    }
  }
  for (auto [next, end] = attached_.equal_range(queue); next != end; ++next)
    by_id.emplace(next->second.id, next->second);
  const auto members = std::views::values(by_id);
  return {members.begin(), members.end()};
}

}  // namespace baton::broker
