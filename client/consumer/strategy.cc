#include "client/consumer/strategy.h"

#include <algorithm>
#include <exception>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"

namespace baton::client {
namespace {

using Group = ConsumerPartitionAssignor::Group;
using Shares = ConsumerPartitionAssignor::Shares;

class BuiltInStrategy final : public Strategy {
 public:
  explicit BuiltInStrategy(const assignors::Assignor& assignor)
      : Strategy(assignor.name, assignor.cooperative), assignor_(assignor) {}

  Result<std::optional<std::string>> user_data(const std::vector<std::string>& /*topics*/,
                                               const StickyUserData& last_assignment) const override {
    return assignors::subscription_user_data(assignor_, last_assignment);
  }

  Result<std::vector<ConsumerAssignment>> assign(std::span<const assignors::Member> members,
                                                 const assignors::PartitionCounts& counts) const override {
    assignors::Assignor holding_back = assignor_;
    holding_back.cooperative = true;
    return assignors::assign_group(holding_back, members, counts);
  }

  Status on_assignment(const ConsumerAssignment& /*assignment*/) const override { return {}; }

 private:
  assignors::Assignor assignor_;
};

// Another client's lists need not be sorted.
std::vector<TopicPartition> sorted_partitions(const std::vector<TopicPartitions>& topics) {
  std::vector<TopicPartition> partitions = flatten(topics);
  std::ranges::sort(partitions);
  return partitions;
}

Group describe_group(std::span<const assignors::Member> members, const assignors::PartitionCounts& counts) {
  Group group{.partition_counts = {counts.begin(), counts.end()}};
  for (const auto& [id, instance_id, subscription] : members) {
    group.members.push_back({.id = id,
                             .group_instance_id = instance_id,
                             .topics = subscription.topics,
                             .owned = sorted_partitions(subscription.owned),
                             .user_data = subscription.user_data});
    std::ranges::sort(group.members.back().topics);
  }
  std::ranges::sort(group.members, {}, &ConsumerPartitionAssignor::Member::id);
  return group;
}

// The failures of these two follow the words "assignor NAME".

Status check_gift(const Group& group, const ConsumerPartitionAssignor::Member& member,
                  const TopicPartition& where) {
  if (!std::ranges::binary_search(member.topics, where.topic)) {
    return fail(ErrorCode::kInvalidConfig, "gave {} to member {}, which does not subscribe to that topic",
                printable(to_string(where)), quote(member.id));
  }
  const auto count = group.partition_counts.find(where.topic);
  if (count == group.partition_counts.end() || where.partition < 0 || where.partition >= count->second) {
    return fail(ErrorCode::kInvalidConfig, "assigned {}, which does not exist", printable(to_string(where)));
  }
  return {};
}

Status check_shares(const Group& group, const Shares& shares) {
  std::set<TopicPartition> given;
  for (const auto& [id, share] : shares) {
    const auto member =
        std::ranges::lower_bound(group.members, id, {}, &ConsumerPartitionAssignor::Member::id);
    if (member == group.members.end() || member->id != id) {
      return fail(ErrorCode::kInvalidConfig, "gave a share to {}, which is not a member", quote(id));
    }
    for (const TopicPartition& where : share.partitions) {
      BATON_TRY(check_gift(group, *member, where));
      if (!given.insert(where).second)
        return fail(ErrorCode::kInvalidConfig, "assigned {} twice", to_string(where));
    }
  }
  for (const auto& [topic, count] : group.partition_counts) {
    for (TopicPartition where{topic, 0}; where.partition < count; ++where.partition) {
      if (!given.contains(where))
        return fail(ErrorCode::kInvalidConfig, "gave {} to nobody", to_string(where));
    }
  }
  return {};
}

void withhold_until_revoked(const Group& group, Shares& shares) {
  // An empty id stands for several owners, all of whom must let go.
  std::map<TopicPartition, std::string_view> owners;
  for (const ConsumerPartitionAssignor::Member& member : group.members) {
    for (const TopicPartition& where : member.owned) {
      std::string_view& owner = owners.try_emplace(where, member.id).first->second;
      if (owner != member.id) owner = {};
    }
  }
  for (auto& entry : shares) {
    std::erase_if(entry.second.partitions, [&](const TopicPartition& where) {
      const auto owner = owners.find(where);
      return owner != owners.end() && owner->second != entry.first;
    });
  }
}

class CustomStrategy final : public Strategy {
 public:
  explicit CustomStrategy(std::shared_ptr<ConsumerPartitionAssignor> assignor)
      : Strategy(assignor->name(), assignor->is_cooperative()), assignor_(std::move(assignor)) {}

  Result<std::optional<std::string>> user_data(const std::vector<std::string>& topics,
                                               const StickyUserData& /*last_assignment*/) const override {
    std::optional<std::string> bytes;
    BATON_TRY(guarded("subscription_user_data", [&] { bytes = assignor_->subscription_user_data(topics); }));
    return bytes;
  }

  Result<std::vector<ConsumerAssignment>> assign(std::span<const assignors::Member> members,
                                                 const assignors::PartitionCounts& counts) const override {
    const Group group = describe_group(members, counts);
    Shares shares;
    BATON_TRY(guarded("assign", [&] { shares = assignor_->assign(group); }));
    if (const Status valid = check_shares(group, shares); !valid) {
      return fail(ErrorCode::kInvalidConfig, "assignor {} {}", quote(name()), valid.error().message);
    }
    withhold_until_revoked(group, shares);
    std::vector<ConsumerAssignment> assignments;
    for (const assignors::Member& member : members) {
      auto& [partitions, bytes] = shares[member.id];
      assignments.push_back({group_by_topic(std::move(partitions)), std::move(bytes)});
    }
    return assignments;
  }

  Status on_assignment(const ConsumerAssignment& assignment) const override {
    return guarded("on_assignment", [&] {
      assignor_->on_assignment({sorted_partitions(assignment.partitions), assignment.user_data});
    });
  }

 private:
  template <typename Call>
  Status guarded(std::string_view method, const Call& call) const {
    try {
      call();
      return {};
    } catch (const std::exception& error) {
      return fail(ErrorCode::kInvalidConfig, "assignor {} threw in {}(): {}", quote(name()), method,
                  printable(error.what()));
    } catch (...) {
      return fail(ErrorCode::kInvalidConfig, "assignor {} threw in {}()", quote(name()), method);
    }
  }

  std::shared_ptr<ConsumerPartitionAssignor> assignor_;
};

}  // namespace

std::vector<StrategyPtr> strategies_of(const ConsumerOptions& options) {
  std::vector<StrategyPtr> strategies;
  for (const std::string& name : options.assignors) {
    if (const assignors::Assignor* built_in = assignors::find_assignor(name)) {
      strategies.push_back(std::make_shared<BuiltInStrategy>(*built_in));
    }
    for (const auto& custom : options.custom_assignors) {
      if (custom->name() == name) strategies.push_back(std::make_shared<CustomStrategy>(custom));
    }
  }
  return strategies;
}

}  // namespace baton::client
