#include <algorithm>
#include <numeric>
#include <queue>
#include <set>
#include <utility>

#include "coordinator/assignors/problem.h"

namespace baton::assignors {
namespace {

// What an idle partition weighs, as a share of the mean. It keeps those spread by their number.
constexpr double kIdleShare = 0.05;

double total_of(const std::vector<double>& weights) { return std::reduce(weights.begin(), weights.end()); }

// An assignment, and what each member carries under it.
class Scales {
 public:
  explicit Scales(const Problem& problem)
      : problem_(problem),
        audience_(problem),
        loads_(problem.member_subscriptions.size()),
        with_room_(problem.subscriptions.size()) {
    for (TopicIndex topic = 0; topic < problem.partition_counts.size(); ++topic) {
      topics_.insert(topics_.end(), problem.partition_counts[topic], topic);
    }
    weigh_partitions();
    owners_.resize(topics_.size(), kNobody);
    for (MemberIndex member = 0; member < loads_.size(); ++member) peers_of(member).emplace(0, member);
    for (Slot slot = 0; slot < problem.previous_owners.size(); ++slot) {
      if (subscribes(problem.previous_owners[slot], slot)) give(slot, problem.previous_owners[slot]);
    }
  }

  const Owners& owners() const { return owners_; }
  bool has_idle_member() const { return std::ranges::count(loads_, 0.0) > 0; }
  void declare_full(MemberIndex member) { peers_of(member).erase({loads_[member], member}); }

  void place_orphans() {
    std::vector<Slot> orphans = lightest_first([this](Slot slot) { return owners_[slot] == kNobody; });
    for (; !orphans.empty(); orphans.pop_back()) {
      const MemberIndex member = lightest_subscriber(orphans.back());
      if (member != kNobody) give(orphans.back(), member);
    }
  }

  // The member that carries most offers its heaviest partition, again and again. Each is offered once.
  template <typename Predicate>
  void even_out(Predicate may_move) {
    std::vector<std::vector<Slot>> offers(loads_.size());
    for (const Slot slot :
         lightest_first([&](Slot each) { return owners_[each] != kNobody && may_move(each); })) {
      offers[owners_[slot]].push_back(slot);
    }
    std::priority_queue<Entry> givers;
    for (MemberIndex member = 0; member < loads_.size(); ++member) givers.emplace(loads_[member], member);
    while (!givers.empty()) {
      const MemberIndex giver = givers.top().second;
      givers.pop();
      if (offers[giver].empty()) continue;
      const Slot slot = offers[giver].back();
      offers[giver].pop_back();
      const MemberIndex taker = lightest_subscriber(slot);
      if (taker != kNobody && loads_[giver] > kLoadThreshold * (loads_[taker] + weights_[slot]))
        give(slot, taker);
      givers.emplace(loads_[giver], giver);
    }
  }

 private:
  using Entry = std::pair<double, MemberIndex>;

  void weigh_partitions() {
    weights_ = problem_.weights;
    weights_.resize(topics_.size());
    const double total = total_of(weights_);
    const double idle = total > 0 ? kIdleShare * total / static_cast<double>(weights_.size()) : 1;
    for (double& weight : weights_) weight += idle;
  }

  bool subscribes(MemberIndex member, Slot slot) const {
    return member != kNobody && std::ranges::binary_search(audience_.subscriptions_of_topic[topics_[slot]],
                                                           problem_.member_subscriptions[member]);
  }

  std::set<Entry>& peers_of(MemberIndex member) { return with_room_[problem_.member_subscriptions[member]]; }

  template <typename Predicate>
  std::vector<Slot> lightest_first(Predicate is_wanted) const {
    std::vector<Slot> slots;
    for (Slot slot = 0; slot < owners_.size(); ++slot) {
      if (is_wanted(slot)) slots.push_back(slot);
    }
    std::ranges::sort(slots, {}, [this](Slot slot) { return std::pair(weights_[slot], slot); });
    return slots;
  }

  // Among those with room.
  MemberIndex lightest_subscriber(Slot slot) const {
    const Entry* lightest = nullptr;
    for (const SubscriptionIndex subscription : audience_.subscriptions_of_topic[topics_[slot]]) {
      const std::set<Entry>& members = with_room_[subscription];
      if (!members.empty() && (lightest == nullptr || *members.begin() < *lightest))
        lightest = &*members.begin();
    }
    return lightest == nullptr ? kNobody : lightest->second;
  }

  void give(Slot slot, MemberIndex member) {
    const MemberIndex former = std::exchange(owners_[slot], member);
    if (former != kNobody) add_load(former, -weights_[slot]);
    add_load(member, weights_[slot]);
  }

  void add_load(MemberIndex member, double weight) {
    const bool has_room = peers_of(member).erase({loads_[member], member}) > 0;
    loads_[member] += weight;
    if (has_room) peers_of(member).emplace(loads_[member], member);
  }

  const Problem& problem_;
  const Audience audience_;
  // By slot.
  std::vector<TopicIndex> topics_;
  std::vector<double> weights_;
  Owners owners_;
  // By member.
  std::vector<double> loads_;
  // By subscription.
  std::vector<std::set<Entry>> with_room_;
};

}  // namespace

Owners assign_load(const Problem& problem) {
  Scales scales(problem);
  const bool has_newcomer = scales.has_idle_member();
  if (has_newcomer && total_of(problem.weights) == 0) return assign_sticky(problem);
  scales.place_orphans();
  if (has_newcomer) scales.even_out([](Slot /*slot*/) { return true; });
  return scales.owners();
}

Owners relieve_congestion(const Problem& problem, const Congestion& congestion) {
  Scales scales(problem);
  for (Slot slot = 0; slot < scales.owners().size(); ++slot) {
    const MemberIndex owner = scales.owners()[slot];
    if (owner != kNobody && congestion.is_congested[slot]) scales.declare_full(owner);
  }
  scales.even_out(
      [&](Slot slot) { return congestion.is_congested[slot] && !congestion.is_cooling_down[slot]; });
  return scales.owners();
}

}  // namespace baton::assignors
