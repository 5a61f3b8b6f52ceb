#pragma once

#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "coordinator/assignors/problem.h"
#include "coordinator/incremental/subscriptions.h"

namespace baton::coordinator {

using PartitionSet = std::set<TopicPartition>;

// What the `load` assignor knows of a partition.
struct Traffic {
  Offset end = kNoOffset;     // At the last measurement.
  double weight = 0;          // In records a second.
  bool is_congested = false;  // A record that was there at the measurement before is still uncommitted.
};

// Chooses a target member for each partition that exists and is subscribed to. It stores nothing and moves
// nothing. Under `sticky`, while all members subscribe alike, a plan costs no more than what it moves.
class Planner {
 public:
  using Owns = std::function<bool(const std::string& member_id, const TopicPartition& where)>;

  // The coordinator's own name for an assignor, such as "sticky" for "uniform". Nothing if it is unknown.
  static std::optional<std::string_view> canonical_assignor(std::string_view name);

  // `catalog` must outlive it.
  explicit Planner(const TopicCatalog& catalog) : catalog_(catalog), subscriptions_(catalog) {}

  // Adds a member, or changes its subscription and assignor. Its targets stay until the next plan.
  void put(const std::string& member_id, const offsets_topic::StoredParticipant& stored);
  // Its targets go to `successor`, if there is one.
  void remove(const std::string& member_id, const std::optional<std::string>& successor);
  // Does nothing if there is no such partition.
  void set_target(const TopicPartition& where, const std::string& member_id);

  // This assignor is used whatever the members vote for. Empty for none.
  void impose(std::string_view assignor) { imposed_ = canonical_assignor(assignor); }
  bool is_imposed() const { return imposed_.has_value(); }

  bool topic_changed(const std::string& topic) { return subscriptions_.topic_changed(topic); }
  bool rules_changed() { return subscriptions_.rules_changed(); }
  // Brings the partitions in line with the subscriptions and the catalogue. plan() begins with it.
  void update_partitions();
  void plan(const Owns& owns);
  // Gives congested partitions other targets, as the `load` assignor would. Returns how many.
  std::size_t relieve(Instant now, Millis cool_down);
  // The partitions whose target or topic id has changed since the last call, including those that are gone.
  PartitionSet take_changed() { return std::exchange(changed_, {}); }

  auto partitions() const { return std::views::keys(partitions_); }
  // Nil if there is no such partition.
  TopicId topic_id_of(const TopicPartition& where) const;
  std::optional<std::string> target_of(const TopicPartition& where) const;
  const PartitionSet& targets_of(const std::string& member_id) const {
    return members_.at(member_id).targets;
  }
  bool has_untargeted() const { return !untargeted_.empty(); }
  Traffic& traffic_of(const TopicPartition& where) { return partitions_.at(where).traffic; }
  std::string_view assignor() const;
  bool uses_load() const;
  const Subscriptions& subscriptions() const { return subscriptions_; }

 private:
  struct Member {
    std::string id;
    std::string instance_id;
    std::uint64_t ordinal = 0;  // Breaks ties between members with equally many targets.
    std::optional<std::string_view> vote{};
    PartitionSet targets{};
  };

  struct Partition {
    TopicId topic_id;
    Member* target = nullptr;
    Traffic traffic{};
    Instant cools_down_until{};
  };

  // The group as assignors see it. Partitions are numbered in the order of `partitions_`.
  struct Numbered {
    assignors::Problem problem;
    std::vector<Member*> members;
  };

  void update_partitions_of(const std::string& topic);
  void retarget(TopicPartition where, Member* target);
  void level(const Owns& owns);
  Numbered number() const;
  void set_targets(const Numbered& group, const assignors::Owners& owners);

  const TopicCatalog& catalog_;
  Subscriptions subscriptions_;
  std::unordered_map<std::string, Member> members_;
  std::map<std::pair<std::size_t, std::uint64_t>, Member*> by_load_;  // By count of targets, then ordinal.
  std::uint64_t last_ordinal_ = 0;
  std::map<std::string_view, std::size_t> votes_;
  std::optional<std::string_view> imposed_;
  std::map<TopicPartition, Partition> partitions_;
  PartitionSet untargeted_;
  PartitionSet changed_;
};

}  // namespace baton::coordinator
