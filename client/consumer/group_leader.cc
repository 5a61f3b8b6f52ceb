#include "client/consumer/group_leader.h"

#include <cstdint>
#include <set>
#include <utility>

#include "client/consumer/messages.h"
#include "client/consumer/topic_watch.h"
#include "proto/support/text.h"

namespace baton::client {

GroupLeader::GroupLeader(Context& context, const assignors::Assignor& assignor,
                         const v1::JoinGroupResponse& generation, Handlers handlers)
    : context_(context),
      assignor_(assignor),
      skips_assignment_(generation.skip_assignment()),
      handlers_(std::move(handlers)) {
  std::set<std::string> topics;
  for (const v1::JoinedMember& joined : generation.members()) {
    assignors::Member& member = members_.emplace_back(assignors::Member{.id = joined.member_id()});
    if (joined.has_instance_id()) member.instance_id = joined.instance_id();
    if (Result<ConsumerSubscription> subscription = decode_subscription(joined.metadata())) {
      member.subscription = std::move(*subscription);
    } else {
      context_.log().warn("member {} gets no partitions: {}", quote(member.id), subscription.error().message);
    }
    topics.insert(member.subscription.topics.begin(), member.subscription.topics.end());
  }
  std::erase_if(topics, [](const std::string& topic) { return !check_topic_name(topic); });
  topics_.assign(topics.begin(), topics.end());
  work_ = count_partitions(context_.cluster, topics_,
                           context_.step([this](auto counts) { on_first_counts(std::move(counts)); }));
}

void GroupLeader::on_first_counts(Result<assignors::PartitionCounts> counts) {
  const Callback<Assignments> on_assigned = std::move(handlers_.on_assigned);
  if (!counts) return on_assigned(std::unexpected(counts.error()));
  counts_ = std::move(*counts);
  Assignments assignments = skips_assignment_ ? Assignments() : assign();
  members_ = {};
  watch();
  on_assigned(std::move(assignments));
}

GroupLeader::Assignments GroupLeader::assign() {
  // When a group turns from a cooperative assignor to an eager one, members join with partitions that they
  // are still reading. So every assignor is made to hold those back.
  assignors::Assignor careful = assignor_;
  careful.cooperative = true;
  const std::vector<ConsumerAssignment> shares = assignors::assign_group(careful, members_, counts_);

  Assignments assignments;
  std::int64_t unassigned = 0;
  for (const auto& [topic, count] : counts_) unassigned += count;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    assignments.emplace(members_[index].id, encode_assignment(shares[index]));
    for (const TopicPartitions& topic : shares[index].partitions) unassigned -= std::ssize(topic.partitions);
  }
  // Eager members cannot be relied on to ask for it.
  needs_second_round_ = unassigned > 0 && !assignor_.cooperative;
  return assignments;
}

void GroupLeader::watch() {
  const auto on_counts = [this](Result<assignors::PartitionCounts> counts) {
    if (!needs_second_round_ && (!counts || *counts == counts_)) return watch();
    const auto on_outdated = std::move(handlers_.on_outdated);
    on_outdated(needs_second_round_ ? "partitions were held back for their owners to release"
                                    : "a topic was created, grown or deleted");
  };
  work_ = context_.loop().after(context_.options.metadata_max_age, [this, on_counts] {
    work_ = count_partitions(context_.cluster, topics_, context_.step(on_counts));
  });
}

}  // namespace baton::client
