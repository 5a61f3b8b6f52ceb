#include "coordinator/incremental/planner.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <ranges>
#include <tuple>
#include <unordered_map>

#include "coordinator/assignors/assignor.h"
#include "coordinator/assignors/load.h"

namespace baton::coordinator {
namespace {

constexpr std::string_view kSticky = "sticky";

// Taking one that the member does not hold yet costs no hand-off.
GroupPartition& cheapest_to_take(const Participant& member) {
  constexpr int kMostLookedAt = 8;
  const auto last = member.targeted | std::views::reverse | std::views::take(kMostLookedAt);
  for (GroupPartition* partition : last) {
    if (partition->owner != &member) return *partition;
  }
  return **member.targeted.rbegin();
}

}  // namespace

std::optional<std::string_view> Planner::canonical_assignor(std::string_view name) {
  const assignors::Assignor* assignor = assignors::find_assignor(name);
  if (assignor == nullptr) return std::nullopt;
  return assignor->assign == assignors::assign_sticky ? kSticky : assignor->name;
}

std::string Planner::assignor_list() { return fmt::to_string(fmt::join(assignors::assignor_names(), ", ")); }

void Planner::add(Participant& member) {
  member.ordinal = ++last_ordinal_;
  loads_.emplace(std::pair(0, member.ordinal), &member);
  enrol(member);
}

void Planner::remove(Participant& member) {
  while (!member.targeted.empty()) set_target(**member.targeted.begin(), nullptr);
  loads_.erase({0, member.ordinal});
  withdraw(member);
}

void Planner::change(Participant& member, offsets_topic::StoredParticipant stored) {
  withdraw(member);
  member.stored = std::move(stored);
  enrol(member);
}

void Planner::inherit(Participant& successor, Participant& predecessor) {
  while (!predecessor.targeted.empty()) set_target(**predecessor.targeted.begin(), &successor);
}

void Planner::enrol(Participant& member) {
  member.subscription = subscriptions_.acquire(member.stored.topics, member.stored.pattern);
  if (const auto vote = canonical_assignor(member.stored.assignor)) ++votes_[std::string(*vote)];
}

void Planner::withdraw(Participant& member) {
  subscriptions_.release(member.stored.topics, member.stored.pattern);
  if (const auto vote = canonical_assignor(member.stored.assignor)) --votes_.find(*vote)->second;
}

// Of equals, the last by name wins, and so `sticky` if it is among them.
std::string_view Planner::assignor() const {
  std::pair<std::size_t, std::string_view> winner{0, kSticky};
  for (const auto& [name, count] : votes_) {
    if (count > 0) winner = std::max(winner, {count, name});
  }
  return winner.second;
}

void Planner::update_partitions() {
  for (const std::string& topic : subscriptions_.take_changed_topics()) update_partitions_of(topic);
}

void Planner::update_partitions_of(const std::string& topic) {
  const CatalogTopic wanted =
      subscriptions_.has(topic) ? catalog_.find(topic).value_or(CatalogTopic{}) : CatalogTopic{};
  for (PartitionIndex index = 0; index < wanted.partition_count; ++index) partition_at({topic, index});
  for (auto next = partitions_.lower_bound({topic, 0});
       next != partitions_.end() && next->first.topic == topic; ++next) {
    GroupPartition& partition = next->second;
    const TopicId id = partition.where.partition < wanted.partition_count ? wanted.id : TopicId{};
    if (std::exchange(partition.topic_id, id) == id) continue;
    changed_.insert(&partition);
    partition.traffic = {};
    set_target(partition, id.is_nil() ? nullptr : partition.target);
  }
}

void Planner::plan() {
  update_partitions();
  if (loads_.empty()) return;
  if (assignor() == kSticky && subscriptions_.size() == 1) return level();
  const Numbered group = number();
  set_targets(group, assignors::find_assignor(assignor())->assign(group.problem));
}

bool Planner::weighs() const { return assignor() == assignors::kLoadAssignor; }

std::size_t Planner::relieve(Instant now, Millis cool_down) {
  const Numbered group = number();
  assignors::Congestion congestion;
  for (const GroupPartition* partition : group.partitions) {
    congestion.is_congested.push_back(partition->traffic.is_congested);
    congestion.is_cooling_down.push_back(now < partition->traffic.stays_until);
  }
  const assignors::Owners owners = assignors::relieve_congestion(group.problem, congestion);
  std::size_t moved = 0;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] == group.problem.previous_owners[i]) continue;
    group.partitions[i]->traffic.stays_until = now + cool_down;
    ++moved;
  }
  set_targets(group, owners);
  return moved;
}

// It gives what assign_sticky() promises: counts that differ by at most one, with the fewest moves.
void Planner::level() {
  while (!untargeted_.empty()) set_target(**untargeted_.begin(), loads_.begin()->second);
  while (loads_.rbegin()->first.first > loads_.begin()->first.first + 1) {
    set_target(cheapest_to_take(*loads_.rbegin()->second), loads_.begin()->second);
  }
}

Planner::Numbered Planner::number() {
  const auto all = std::views::values(loads_);
  std::vector<Participant*> members(all.begin(), all.end());
  std::ranges::sort(members, {}, [](const Participant* member) {
    return std::tuple<bool, const std::string&, const std::string&>(
        !member->is_static(), member->stored.profile.instance_id, member->id);
  });
  std::unordered_map<const Participant*, assignors::MemberIndex> index_of{{nullptr, assignors::kNobody}};
  for (const Participant* member : members) index_of.emplace(member, index_of.size() - 1);

  assignors::Problem problem;
  std::vector<GroupPartition*> partitions;
  std::unordered_map<std::string_view, assignors::TopicIndex> topics;
  for (auto& [where, partition] : partitions_) {
    if (partition.topic_id.is_nil()) continue;
    if (topics.try_emplace(where.topic, topics.size()).second) problem.partition_counts.push_back(0);
    ++problem.partition_counts.back();
    problem.previous_owners.push_back(index_of.at(partition.target));
    problem.weights.push_back(partition.traffic.weight);
    partitions.push_back(&partition);
  }
  std::unordered_map<const Subscription*, assignors::SubscriptionIndex> subscriptions;
  for (const Participant* member : members) {
    const auto [entry, is_new] = subscriptions.try_emplace(member->subscription, subscriptions.size());
    problem.member_subscriptions.push_back(entry->second);
    if (!is_new) continue;
    std::vector<assignors::TopicIndex>& indexes = problem.subscriptions.emplace_back();
    for (const std::string& topic : member->subscription->topics) {
      if (const auto found = topics.find(topic); found != topics.end()) indexes.push_back(found->second);
    }
  }
  return {std::move(problem), std::move(partitions), std::move(members)};
}

void Planner::set_targets(const Numbered& group, const assignors::Owners& owners) {
  for (std::size_t i = 0; i < owners.size(); ++i) {
    set_target(*group.partitions[i], owners[i] == assignors::kNobody ? nullptr : group.members[owners[i]]);
  }
}

GroupPartition* Planner::find(const TopicPartition& where) {
  const auto found = partitions_.find(where);
  return found == partitions_.end() ? nullptr : &found->second;
}

GroupPartition& Planner::partition_at(const TopicPartition& where) {
  return partitions_.try_emplace(where, GroupPartition{where}).first->second;
}

void Planner::erase_if_unused(GroupPartition& partition) {
  if (!partition.topic_id.is_nil() || partition.owner != nullptr) return;
  set_target(partition, nullptr);
  changed_.erase(&partition);
  partitions_.erase(partitions_.find(partition.where));
}

void Planner::set_target(GroupPartition& partition, Participant* target) {
  if (target == nullptr && !partition.topic_id.is_nil()) {
    untargeted_.insert(&partition);
  } else {
    untargeted_.erase(&partition);
  }
  if (partition.target == target) return;
  const auto adjust = [this](Participant* member, const auto& change) {
    if (member == nullptr) return;
    auto entry = loads_.extract({member->targeted.size(), member->ordinal});
    change(member->targeted);
    entry.key().first = member->targeted.size();
    loads_.insert(std::move(entry));
  };
  adjust(std::exchange(partition.target, target),
         [&](GroupPartitions& targeted) { targeted.erase(&partition); });
  adjust(target, [&](GroupPartitions& targeted) { targeted.insert(&partition); });
  changed_.insert(&partition);
}

}  // namespace baton::coordinator
