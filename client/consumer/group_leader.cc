#include "client/consumer/group_leader.h"

#include <cstdint>
#include <memory>
#include <set>
#include <utility>

#include "base/text.h"
#include "client/consumer/topic_watch.h"
#include "client/net/callback_thread.h"
#include "client/net/cluster.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

// Lets every member collect its assignment before the next round voids it.
constexpr Millis kSecondRoundDelay = std::chrono::seconds(1);

std::int64_t total_of(const assignors::PartitionCounts& counts) {
  std::int64_t total = 0;
  for (const auto& [topic, count] : counts) total += count;
  return total;
}

bool owns_all(const v1::DescribeGroupResponse& group, const assignors::PartitionCounts& counts) {
  std::set<std::pair<std::string_view, PartitionIndex>> owned;
  for (const v1::GroupMember& member : group.members()) {
    for (const v1::TopicPartition& where : member.partitions()) {
      const auto topic = counts.find(where.topic());
      if (topic != counts.end() && where.partition() < topic->second)
        owned.emplace(topic->first, where.partition());
    }
  }
  return std::ssize(owned) >= total_of(counts);
}

}  // namespace

// One run of the assignor. It shares nothing with the leader, which may end while it runs.
struct GroupLeader::Plan {
  void compute() {
    const Result<std::vector<ConsumerAssignment>> shares = strategy->assign(members, counts);
    if (!shares) {
      assignments = std::unexpected(shares.error());
      return;
    }
    withheld = total_of(counts);
    for (std::size_t index = 0; index < members.size(); ++index) {
      const ConsumerAssignment& share = (*shares)[index];
      assignments->emplace(members[index].id, encode_assignment(share));
      for (const TopicPartitions& topic : share.partitions) withheld -= std::ssize(topic.partitions);
    }
    members.clear();
  }

  StrategyPtr strategy;
  std::vector<assignors::Member> members;
  assignors::PartitionCounts counts;

  Result<Assignments> assignments{};
  std::int64_t withheld = 0;
};

GroupLeader::GroupLeader(Context& context, StrategyPtr strategy, const v1::JoinGroupResponse& generation,
                         Callback<Assignments> on_assigned, std::function<void(std::string)> on_outdated)
    : context_(context),
      strategy_(std::move(strategy)),
      skips_assignment_(generation.skip_assignment()),
      on_assigned_(std::move(on_assigned)),
      on_outdated_(std::move(on_outdated)) {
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
  if (!counts) return report_assigned(std::unexpected(counts.error()));
  counts_ = std::move(*counts);
  if (!skips_assignment_) return assign();
  members_ = {};
  check_inherited_assignment();
  report_assigned(Assignments());
}

void GroupLeader::assign() {
  const auto plan = std::make_shared<Plan>(Plan{strategy_, std::exchange(members_, {}), counts_});
  const auto on_computed = [this, plan] {
    plan->withheld > 0 ? ensure_second_round() : watch();
    report_assigned(std::move(plan->assignments));
  };
  work_ = run_on_worker(context_.loop(), [plan] { plan->compute(); }, context_.step(on_computed));
}

// The owners of withheld partitions should ask for it, but eager ones do not, and a static one forgets if it
// restarts. When they do ask, both requests end in the same round.
void GroupLeader::ensure_second_round() {
  work_ = context_.loop().after(kSecondRoundDelay, context_.step([this] {
    on_outdated_("partitions were held back for their owners to release");
  }));
}

// Nobody watched the topics while this leader was away, and a second round may have been due.
void GroupLeader::check_inherited_assignment() {
  v1::DescribeGroupRequest request;
  request.set_group(context_.options.group);
  const auto on_described = [this](Result<v1::DescribeGroupResponse> group) {
    if (outcome_of(group) && owns_all(*group, counts_)) return watch();
    on_outdated_("it restarted and found partitions without an owner");
  };
  work_ = context_.cluster.call_coordinator(rpc::kDescribeGroup, std::move(request), kNever,
                                            context_.step(on_described));
}

void GroupLeader::watch() {
  const auto on_counts = [this](Result<assignors::PartitionCounts> counts) {
    if (!counts || *counts == counts_) return watch();
    on_outdated_("a topic was created, grown or deleted");
  };
  work_ = context_.loop().after(context_.options.metadata_max_age, [this, on_counts] {
    work_ = count_partitions(context_.cluster, topics_, context_.step(on_counts));
  });
}

void GroupLeader::report_assigned(Result<Assignments> assignments) {
  std::exchange(on_assigned_, nullptr)(std::move(assignments));
}

}  // namespace baton::client
