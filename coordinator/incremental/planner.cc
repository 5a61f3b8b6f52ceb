#include "coordinator/incremental/planner.h"

#include <algorithm>
#include <tuple>

#include "coordinator/assignors/assignor.h"

namespace baton::coordinator {
namespace {

constexpr std::string_view kSticky = "sticky";

// Taking a target that the member does not own yet costs no hand-off.
const TopicPartition& cheapest_to_take(const std::string& member_id, const PartitionSet& targets,
                                       const Planner::Owns& owns) {
  constexpr int kMostLookedAt = 8;
  for (const TopicPartition& where : targets | std::views::reverse | std::views::take(kMostLookedAt)) {
    if (!owns(member_id, where)) return where;
  }
  return *targets.rbegin();
}

}  // namespace

std::optional<std::string_view> Planner::canonical_assignor(std::string_view name) {
  const assignors::Assignor* assignor = assignors::find_assignor(name);
  if (assignor == nullptr) return std::nullopt;
  return assignor->assign == assignors::assign_sticky ? kSticky : assignor->name;
}

void Planner::put(const std::string& member_id, const offsets_topic::StoredParticipant& stored) {
  const auto [entry, is_new] = members_.try_emplace(member_id, Member{member_id, stored.profile.instance_id});
  Member& member = entry->second;
  if (is_new) {
    member.ordinal = ++last_ordinal_;
    by_load_.emplace(std::pair(0, member.ordinal), &member);
  } else {
    subscriptions_.unsubscribe(member_id);
  }
  subscriptions_.subscribe(member_id, stored);
  if (member.vote) --votes_[*member.vote];
  member.vote = canonical_assignor(stored.assignor);
  if (member.vote) ++votes_[*member.vote];
}

void Planner::remove(const std::string& member_id, const std::optional<std::string>& successor) {
  const Member& member = members_.at(member_id);
  while (!member.targets.empty())
    retarget(*member.targets.begin(), successor ? &members_.at(*successor) : nullptr);
  by_load_.erase({0, member.ordinal});
  subscriptions_.unsubscribe(member_id);
  if (member.vote) --votes_[*member.vote];
  members_.erase(member_id);
}

void Planner::set_target(const TopicPartition& where, const std::string& member_id) {
  if (partitions_.contains(where)) retarget(where, &members_.at(member_id));
}

TopicId Planner::topic_id_of(const TopicPartition& where) const {
  const auto found = partitions_.find(where);
  return found == partitions_.end() ? TopicId{} : found->second.topic_id;
}

std::optional<std::string> Planner::target_of(const TopicPartition& where) const {
  const auto found = partitions_.find(where);
  if (found == partitions_.end() || found->second.target == nullptr) return std::nullopt;
  return found->second.target->id;
}

// A tie goes to the last name in alphabetical order, which is `sticky` if that is among them.
std::string_view Planner::assignor() const {
  if (imposed_) return *imposed_;
  std::pair<std::size_t, std::string_view> winner{0, kSticky};
  for (const auto& [name, count] : votes_) {
    if (count > 0) winner = std::max(winner, {count, name});
  }
  return winner.second;
}

bool Planner::uses_load() const { return assignor() == assignors::kLoadAssignor; }

void Planner::update_partitions() {
  for (const std::string& topic : subscriptions_.take_changed_topics()) update_partitions_of(topic);
}

void Planner::update_partitions_of(const std::string& topic) {
  const CatalogTopic wanted =
      subscriptions_.has(topic) ? catalog_.find(topic).value_or(CatalogTopic{}) : CatalogTopic{};
  TopicPartition where{topic, 0};
  for (; where.partition < wanted.partition_count; ++where.partition) {
    Partition& partition = partitions_[where];
    if (partition.topic_id == wanted.id) continue;
    partition = {wanted.id, partition.target};
    if (partition.target == nullptr) untargeted_.insert(where);
    changed_.insert(where);
  }
  for (; partitions_.contains(where); ++where.partition) {
    retarget(where, nullptr);
    partitions_.erase(where);
    untargeted_.erase(where);
    changed_.insert(where);
  }
}

void Planner::plan(const Owns& owns) {
  update_partitions();
  if (members_.empty()) return;
  if (assignor() == kSticky && subscriptions_.size() == 1) return level(owns);
  const Numbered group = number();
  set_targets(group, assignors::find_assignor(assignor())->assign(group.problem));
}

std::size_t Planner::relieve(Instant now, Millis cool_down) {
  const Numbered group = number();
  assignors::Congestion congestion;
  for (const auto& [where, partition] : partitions_) {
    congestion.is_congested.push_back(partition.traffic.is_congested);
    congestion.is_cooling_down.push_back(now < partition.cools_down_until);
  }
  const assignors::Owners owners = assignors::relieve_congestion(group.problem, congestion);
  std::size_t moved = 0;
  auto partition = partitions_.begin();
  for (std::size_t i = 0; i < owners.size(); ++i, ++partition) {
    if (owners[i] == group.problem.previous_owners[i]) continue;
    partition->second.cools_down_until = now + cool_down;
    ++moved;
  }
  set_targets(group, owners);
  return moved;
}

// It gives what assign_sticky() promises: counts that differ by at most one, with the fewest moves.
void Planner::level(const Owns& owns) {
  while (!untargeted_.empty()) retarget(*untargeted_.begin(), by_load_.begin()->second);
  while (by_load_.rbegin()->first.first > by_load_.begin()->first.first + 1) {
    const Member& fullest = *by_load_.rbegin()->second;
    retarget(cheapest_to_take(fullest.id, fullest.targets, owns), by_load_.begin()->second);
  }
}

Planner::Numbered Planner::number() const {
  const auto all = std::views::values(by_load_);
  std::vector<Member*> members(all.begin(), all.end());
  std::ranges::sort(members, {}, [](const Member* member) {
    return std::tuple<bool, const std::string&, const std::string&>(member->instance_id.empty(),
                                                                    member->instance_id, member->id);
  });
  std::unordered_map<const Member*, assignors::MemberIndex> index_of{{nullptr, assignors::kNobody}};
  for (const Member* member : members) index_of.emplace(member, index_of.size() - 1);

  assignors::Problem problem;
  std::unordered_map<std::string_view, assignors::TopicIndex> topics;
  for (const auto& [where, partition] : partitions_) {
    if (topics.try_emplace(where.topic, topics.size()).second) problem.partition_counts.push_back(0);
    ++problem.partition_counts.back();
    problem.previous_owners.push_back(index_of.at(partition.target));
    problem.weights.push_back(partition.traffic.weight);
  }
  std::unordered_map<const TopicNames*, assignors::SubscriptionIndex> subscriptions;
  for (const Member* member : members) {
    const TopicNames& subscribed = subscriptions_.topics_of(member->id);
    const auto [entry, is_new] = subscriptions.try_emplace(&subscribed, subscriptions.size());
    problem.member_subscriptions.push_back(entry->second);
    if (!is_new) continue;
    std::vector<assignors::TopicIndex>& indexes = problem.subscriptions.emplace_back();
    for (const std::string& topic : subscribed) {
      if (const auto found = topics.find(topic); found != topics.end()) indexes.push_back(found->second);
    }
  }
  return {std::move(problem), std::move(members)};
}

void Planner::set_targets(const Numbered& group, const assignors::Owners& owners) {
  auto partition = partitions_.begin();
  for (std::size_t i = 0; i < owners.size(); ++i, ++partition) {
    if (owners[i] == group.problem.previous_owners[i]) continue;
    retarget(partition->first, owners[i] == assignors::kNobody ? nullptr : group.members[owners[i]]);
  }
}

// `where` is a copy, since callers take it from the sets that this changes.
void Planner::retarget(TopicPartition where, Member* target) {
  Partition& partition = partitions_.at(where);
  if (partition.target == target) return;
  const auto adjust = [this](Member* member, const auto& change) {
    if (member == nullptr) return change(untargeted_);
    auto entry = by_load_.extract({member->targets.size(), member->ordinal});
    change(member->targets);
    entry.key().first = member->targets.size();
    by_load_.insert(std::move(entry));
  };
  adjust(partition.target, [&](PartitionSet& partitions) { partitions.erase(where); });
  adjust(target, [&](PartitionSet& partitions) { partitions.insert(where); });
  partition.target = target;
  changed_.insert(std::move(where));
}

}  // namespace baton::coordinator
