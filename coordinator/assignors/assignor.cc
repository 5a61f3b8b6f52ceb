#include "coordinator/assignors/assignor.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace baton::assignors {
namespace {

constexpr std::array kAssignors{
    Assignor{.name = "range", .assign = assign_range},
    Assignor{.name = "roundrobin", .assign = assign_round_robin},
    Assignor{.name = "sticky", .assign = assign_sticky},
    Assignor{.name = kCooperativeAssignor, .assign = assign_sticky, .cooperative = true},
    Assignor{.name = "uniform", .assign = assign_sticky, .cooperative = true},
    Assignor{.name = kLoadAssignor, .assign = assign_load, .cooperative = true},
};

// Java compares UTF-16 units, which puts U+E000 to U+FFFF (lead bytes EE and EF) after all other characters.
bool precedes_in_java(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() || in_b == b.end()) return in_b != b.end();
  const auto rank = [](unsigned char byte) { return byte == 0xee || byte == 0xef ? byte + 0x100 : byte; };
  return rank(*in_a) < rank(*in_b);
}

// Static members come first and by instance id, so that their places outlast their member ids.
bool precedes(const Member& a, const Member& b) {
  if (a.instance_id == b.instance_id) return precedes_in_java(a.id, b.id);
  if (a.instance_id && b.instance_id) return precedes_in_java(*a.instance_id, *b.instance_id);
  return a.instance_id.has_value();
}

// What a member's user data says of its last assignment, in either layout. Nothing if it cannot be read.
StickyUserData remembered_by(const ConsumerSubscription& subscription) {
  if (!subscription.user_data) return {};
  if (const auto generation = decode_cooperative_user_data(*subscription.user_data)) {
    return {.generation = *generation};
  }
  return decode_sticky_user_data(*subscription.user_data).value_or(StickyUserData{});
}

// The strongest claim to one partition.
class Claim {
 public:
  void offer(MemberIndex member, std::int32_t generation) {
    if (member == member_ || (exists() && generation < generation_)) return;
    tied_ = exists() && generation == generation_;
    member_ = member;
    generation_ = generation;
  }

  bool exists() const { return member_ != kNobody; }
  MemberIndex winner() const { return tied_ ? kNobody : member_; }

 private:
  MemberIndex member_ = kNobody;
  std::int32_t generation_ = kNoGeneration;
  bool tied_ = false;
};

// A group in numbers, and the way back to its names. Borrows the members and topics.
class NumberedGroup {
 public:
  NumberedGroup(std::span<const Member> members, const PartitionCounts& topics) : members_(members) {
    number_topics(topics);
    number_members();
    weigh_claims();
  }

  const Problem& problem() const { return problem_; }

  void withhold_until_revoked(Owners& owners) const {
    for (std::size_t slot = 0; slot < owners.size(); ++slot) {
      if (holders_[slot].exists() && holders_[slot].winner() != owners[slot]) owners[slot] = kNobody;
    }
  }

  std::vector<ConsumerAssignment> to_assignments(const Owners& owners) const {
    std::vector<ConsumerAssignment> assignments(members_.size());
    for (TopicIndex topic = 0; topic < topic_names_.size(); ++topic) {
      for (std::size_t slot = starts_[topic]; slot < starts_[topic + 1]; ++slot) {
        if (owners[slot] == kNobody) continue;
        std::vector<TopicPartitions>& given = assignments[positions_[owners[slot]]].partitions;
        if (given.empty() || given.back().topic != topic_names_[topic]) {
          given.push_back({std::string(topic_names_[topic]), {}});
        }
        given.back().partitions.push_back(static_cast<PartitionIndex>(slot - starts_[topic]));
      }
    }
    return assignments;
  }

 private:
  void number_topics(const PartitionCounts& topics) {
    for (const auto& [name, count] : topics) {
      topic_indexes_.emplace(name, static_cast<TopicIndex>(topic_names_.size()));
      topic_names_.emplace_back(name);
      problem_.partition_counts.push_back(static_cast<std::uint32_t>(std::max(count, 0)));
    }
    starts_ = topic_starts(problem_);
  }

  void number_members() {
    positions_.resize(members_.size());
    std::iota(positions_.begin(), positions_.end(), 0);
    std::ranges::sort(positions_, precedes, [this](std::size_t at) -> const Member& { return members_[at]; });

    std::map<std::vector<TopicIndex>, SubscriptionIndex> known;
    for (const std::size_t position : positions_) {
      const auto [entry, is_new] = known.try_emplace(existing_topics(members_[position].subscription.topics),
                                                     static_cast<SubscriptionIndex>(known.size()));
      if (is_new) problem_.subscriptions.push_back(entry->first);
      problem_.member_subscriptions.push_back(entry->second);
    }
  }

  // Ascending and without repeats.
  std::vector<TopicIndex> existing_topics(const std::vector<std::string>& names) const {
    std::vector<TopicIndex> topics;
    for (const std::string& name : names) {
      if (const auto found = topic_indexes_.find(name); found != topic_indexes_.end()) {
        topics.push_back(found->second);
      }
    }
    std::ranges::sort(topics);
    topics.erase(std::ranges::unique(topics).begin(), topics.end());
    return topics;
  }

  void weigh_claims() {
    std::vector<Claim> claims(starts_.back());
    holders_.resize(starts_.back());
    for (MemberIndex member = 0; member < positions_.size(); ++member) {
      const ConsumerSubscription& subscription = members_[positions_[member]].subscription;
      const StickyUserData remembered = remembered_by(subscription);
      const std::int32_t generation = std::max(subscription.generation, remembered.generation);
      const bool holds = !subscription.owned.empty();
      for_each_existing(holds ? subscription.owned : remembered.partitions,
                        [&](TopicIndex topic, std::size_t slot) {
                          if (holds) holders_[slot].offer(member, generation);
                          if (subscribes(member, topic)) claims[slot].offer(member, generation);
                        });
    }
    for (const Claim& claim : claims) problem_.previous_owners.push_back(claim.winner());
  }

  bool subscribes(MemberIndex member, TopicIndex topic) const {
    return std::ranges::binary_search(problem_.subscriptions[problem_.member_subscriptions[member]], topic);
  }

  // Calls `visit(topic, place in Owners)`.
  template <typename Visit>
  void for_each_existing(const std::vector<TopicPartitions>& topics, Visit visit) const {
    for (const auto& [name, partitions] : topics) {
      const auto found = topic_indexes_.find(name);
      if (found == topic_indexes_.end()) continue;
      const TopicIndex topic = found->second;
      for (const PartitionIndex partition : partitions) {
        if (partition < 0 || std::cmp_greater_equal(partition, problem_.partition_counts[topic])) continue;
        visit(topic, starts_[topic] + static_cast<std::size_t>(partition));
      }
    }
  }

  std::span<const Member> members_;
  // By MemberIndex: the place in `members_`.
  std::vector<std::size_t> positions_;
  std::vector<std::string_view> topic_names_;
  std::unordered_map<std::string_view, TopicIndex> topic_indexes_;
  std::vector<std::size_t> starts_;
  // Who is consuming each partition right now, even without a subscription to it.
  std::vector<Claim> holders_;
  Problem problem_;
};

}  // namespace

const Assignor* find_assignor(std::string_view name) {
  for (const Assignor& assignor : kAssignors) {
    if (assignor.name == name) return &assignor;
  }
  return nullptr;
}

std::vector<std::string_view> assignor_names() {
  std::vector<std::string_view> names(kAssignors.size());
  std::ranges::transform(kAssignors, names.begin(), &Assignor::name);
  return names;
}

std::vector<ConsumerAssignment> assign_group(const Assignor& assignor, std::span<const Member> members,
                                             const PartitionCounts& topics) {
  const NumberedGroup group(members, topics);
  Owners owners = assignor.assign(group.problem());
  if (assignor.cooperative) group.withhold_until_revoked(owners);
  return group.to_assignments(owners);
}

std::optional<std::string> subscription_user_data(const Assignor& assignor,
                                                  const StickyUserData& last_assignment) {
  if (assignor.cooperative) return encode_cooperative_user_data(last_assignment.generation);
  if (assignor.assign != assign_sticky || last_assignment.generation == kNoGeneration) return std::nullopt;
  return encode_sticky_user_data(last_assignment);
}

}  // namespace baton::assignors
