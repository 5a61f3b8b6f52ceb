#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "coordinator/assignors/problem.h"
#include "coordinator/incremental/group_partition.h"
#include "coordinator/incremental/subscriptions.h"

namespace baton::coordinator {

// Decides which member each partition of an incremental group is to go to. How it gets there is the group's
// business. Under `sticky`, while all members subscribe alike, a plan costs no more than what it moves.
class Planner {
 public:
  // The coordinator's own name for an assignor, such as "sticky" for "uniform". Nothing if it has none such.
  static std::optional<std::string_view> canonical_assignor(std::string_view name);
  static std::string assignor_list();

  // `catalog` must outlive it.
  explicit Planner(const TopicCatalog& catalog) : catalog_(catalog), subscriptions_(catalog) {}

  // A member must stay where it is in memory while it is added, and keep its topics, pattern and assignor.
  void add(Participant& member);
  void remove(Participant& member);
  // Changes those three, and keeps the member's targets until the next plan.
  void change(Participant& member, offsets_topic::StoredParticipant stored);
  // `successor` takes the targets of a member that is about to be removed.
  void inherit(Participant& successor, Participant& predecessor);

  bool is_concerned_with(const std::string& topic) const { return subscriptions_.is_concerned_with(topic); }
  void topic_changed(const std::string& topic) { subscriptions_.topic_changed(topic); }
  // Brings the partitions in line with the subscriptions and the catalogue. plan() begins with it.
  void update_partitions();
  void plan();
  // Whether a partition that is subscribed to has no target.
  bool has_orphans() const { return !untargeted_.empty(); }
  // Whether the assignor is `load`.
  bool weighs() const;
  // Gives congested partitions other targets, as that assignor would. Returns how many.
  std::size_t relieve(Instant now, Millis cool_down);

  // Null if there is none.
  GroupPartition* find(const TopicPartition& where);
  // Adds it if need be, without a topic id.
  GroupPartition& partition_at(const TopicPartition& where);
  // Does nothing unless the partition has neither a topic id nor an owner.
  void erase_if_unused(GroupPartition& partition);
  std::map<TopicPartition, GroupPartition>& partitions() { return partitions_; }

  void set_target(GroupPartition& partition, Participant* target);
  // The partitions whose target or topic id has changed since the last call.
  GroupPartitions take_changed() { return std::exchange(changed_, {}); }

  std::string_view assignor() const;
  const Subscriptions& subscriptions() const { return subscriptions_; }

 private:
  // The members by how many partitions they are to have.
  using Loads = std::map<std::pair<std::size_t, std::uint64_t>, Participant*>;

  // The group as assignors see it, and the way back.
  struct Numbered {
    assignors::Problem problem;
    std::vector<GroupPartition*> partitions;
    std::vector<Participant*> members;
  };

  void enrol(Participant& member);
  void withdraw(Participant& member);
  void update_partitions_of(const std::string& topic);
  void level();
  Numbered number();
  void set_targets(const Numbered& group, const assignors::Owners& owners);

  const TopicCatalog& catalog_;
  Subscriptions subscriptions_;
  std::map<std::string, std::size_t, std::less<>> votes_;
  std::uint64_t last_ordinal_ = 0;
  Loads loads_;

  std::map<TopicPartition, GroupPartition> partitions_;
  GroupPartitions untargeted_;  // Those that have a topic id.
  GroupPartitions changed_;
};

}  // namespace baton::coordinator
