#include "tests/replication/history.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/server/log.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/rollback.h"
#include "broker/metadata/schema.h"
#include "broker/planning/elections.h"
#include "broker/planning/placement.h"
#include "broker/recovery/recovery_plan.h"

namespace baton::broker::simulation {
namespace {

constexpr NodeId kNodes = 4;
constexpr std::int32_t kReplicas = 3;
constexpr std::int32_t kMinInSync = 2;
constexpr int kRounds = 50;
constexpr Millis kLongestRound{400};
constexpr Millis kLongestRecovery{60'000};

void must_succeed(const Status& outcome) { BATON_CHECK(outcome); }

}  // namespace

History::History(unsigned seed, Defect defect) : world_(seed, defect) {
  for (NodeId id = 1; id <= kNodes; ++id)
    nodes_.emplace_back(world_, id, std::bind_front(&History::node, this));
}

History::~History() {
  nodes_.clear();
  world_.store_process.kill();
  world_.events.clear();
}

std::set<std::string> History::run() {
  Events& events = world_.events;
  found_cluster();
  transactions_.start();
  for (int round = 0; round < kRounds; ++round) {
    clients_.act();
    transactions_.read();
    // While those records are on their way.
    events.run_for(events.up_to(Millis(6)));
    if (events.one_in(4)) strike();
    events.run_for(events.up_to(kLongestRound));
  }

  // The faults' own repairs come first.
  clients_.stop_adding_records();
  transactions_.finish();
  events.run_for(Millis(5000));
  repair_all();
  const Instant deadline = events.now() + kLongestRecovery;
  while (!has_recovered() && events.now() < deadline) {
    clients_.act();
    events.run_for(kLongestRound);
  }
  clients_.expect(has_recovered(), "the cluster did not recover");
  for (PartitionIndex index = 0; index < kPartitions; ++index) {
    const PartitionState& state = topic_->partition(index);
    std::vector<Replica> complete = state.in_sync;
    if (awaits_an_operator(state))
      std::erase_if(complete, [](const Replica& replica) { return replica.incarnation != kUntrusted; });
    clients_.expect(!complete.empty(), "no replica is known to have the committed records");
    for (const Replica& replica : complete) clients_.check_replica(node(replica.node), index);
  }
  if (is_whole()) check_transactions();
  return clients_.problems();
}

// Each replica in turn, since any may come to lead.
void History::check_transactions() {
  for (std::size_t turn = 0; turn < kReplicas; ++turn) {
    std::vector<std::shared_ptr<Partition>> replicas;
    for (PartitionIndex index = 0; index < kStatePartition; ++index) {
      const auto replica = node(topic_->partition(index).replicas.at(turn)).partition(index);
      if (!replica || !replica->local_bounds()) return;
      replicas.push_back(replica);
    }
    for (const std::string& violation : transactions_.check(replicas)) clients_.expect(false, violation);
  }
}

// Otherwise transactions cannot end.
bool History::is_whole() const {
  return std::ranges::none_of(std::views::iota(0, kPartitions), [this](PartitionIndex index) {
    return awaits_an_operator(topic_->partition(index));
  });
}

void History::found_cluster() {
  const Uuid id = Uuid::from_bytes("sixteen bytes ok").value();
  world_.store->commit({.writes = {{std::string(schema::kClusterKey), schema::encode_cluster({id})}}},
                       [](const auto& /*revision*/) {});
  catalog_.load(must_succeed);
  for (Node& each : nodes_) each.start();
  while (std::ssize(eligible_nodes(*catalog_.roster())) < kNodes) world_.events.run_for(Millis(20));

  TopicInfo topic{.name = kTopic,
                  .id = id,
                  .settings = {{"min.insync.replicas", std::to_string(kMinInSync)},
                               {"cleanup.policy", "compact,delete"},
                               {"segment.bytes", "1024"},
                               {"min.cleanable.dirty.ratio", "0.1"}}};
  if (world_.defect == Defect::kOutOfSyncReplicaMayLead)
    topic.settings["unclean.leader.election.enable"] = "true";
  std::vector<PartitionState> states;
  const Placement placement = place_partitions(*catalog_.roster(), kPartitions, kReplicas, 0).value();
  for (const std::vector<NodeId>& replicas : placement)
    states.push_back(new_partition_state(replicas, *catalog_.roster(), kMinInSync));
  catalog_.observe(this);
  administrator_.emplace(MetadataAccess{*world_.store, catalog_, world_.store_process, /*is_shared=*/true});
  administrator_->update(
      [created = changes::with_partitions(topic, states)] { return changes::create_topic(created, 1); },
      must_succeed);
  while (!topic_) world_.events.run_for(Millis(20));
  world_.store->read("", [this](Result<Entries> entries) { snapshot_ = std::move(entries).value(); });
}

void History::strike() {
  Events& events = world_.events;
  const NodeId leader = topic_->partition(static_cast<PartitionIndex>(events.pick(kPartitions))).leader;
  const NodeId victim = leader != kNoNode && events.one_in(3) ? leader : nodes_[events.pick(kNodes)].id();
  const Micros duration = outage();
  switch (events.pick(16)) {
    case 0:
      return cut(victim, nodes_[events.pick(kNodes)].id(), duration);
    case 1:
      return cut(victim, Surroundings::kStore, duration);
    case 2:
      // From the other nodes, and perhaps from the store.
      for (NodeId other = events.one_in(2) ? 0 : 1; other <= kNodes; ++other) cut(victim, other, duration);
      return;
    case 3:
      return move_a_partition();
    case 4:
      if (events.one_in(2)) {
        for (const Node& each : nodes_) cut(each.id(), Surroundings::kStore, duration);
        return;
      }
      note("power is cut everywhere");
      for (Node& each : nodes_) {
        each.cut_power();
        events.after(outage(), [&each] { each.start(); });
      }
      return;
    case 5:
      note(fmt::format("node {} takes no calls", victim));
      return events.after(duration,
                          [this, entry = world_.hidden.insert(victim)] { world_.hidden.erase(entry); });
    case 6:
      return flip_a_bit(node(victim));
    case 7:
      note(fmt::format("the clock of node {} leaps past the retention", victim));
      node(victim).shift_clock(std::chrono::days(8));
      return events.after(duration, [this, victim] { node(victim).shift_clock(Millis::zero()); });
    case 8:
      return recover_metadata();
    default:
      return strike_node(node(victim));
  }
}

void History::strike_node(Node& node) {
  Events& events = world_.events;
  const auto note_that = [&](std::string_view what) { note(fmt::format("node {} {}", node.id(), what)); };
  const Micros duration = outage();
  switch (events.pick(7)) {
    case 0:
      note_that("is killed");
      node.kill();
      break;
    case 1:
      note_that("loses power");
      node.cut_power();
      break;
    case 2:
      if (!may_lose_a_disk()) return;
      note_that("loses its disk");
      node.replace_disk();
      break;
    case 3:
      note_that("is paused");
      node.pause();
      return events.after(duration, [&node] { node.resume(); });
    case 4:
      note_that("will fail a sync");
      node.disk().fail_next_sync_of = "";
      node.disk().failed_sync_keeps_bytes = events.one_in(2);
      return;
    case 5:
      note_that("has a full disk");
      node.disk().capacity_bytes = node.disk().used_bytes();
      return events.after(duration, [&node] { node.disk().capacity_bytes.reset(); });
    default:
      note_that("is stopped");
      node.begin_leaving();
      events.after(duration / 2, [&node] { node.kill(); });
  }
  events.after(duration, [&node] { node.start(); });
}

void History::cut(NodeId one, NodeId other, Micros duration) {
  note(fmt::format("{} is cut off from {}", one, other));
  const auto entry = world_.cuts.insert(std::minmax(one, other));
  world_.events.after(duration, [this, entry] { world_.cuts.erase(entry); });
}

void History::move_a_partition() {
  const auto moved = static_cast<PartitionIndex>(world_.events.pick(kPartitions));
  std::vector<NodeId> target;
  for (const std::size_t first = world_.events.pick(kNodes); std::ssize(target) < kReplicas;)
    target.push_back(nodes_[(first + target.size()) % kNodes].id());
  note(fmt::format("partition {} is to move to {}", moved, fmt::join(target, " ")));
  const auto edit = [moved, target](const TopicInfo& topic, PartitionIndex index, Revision /*seen*/) {
    PartitionState state = topic.partition(index);
    if (index == moved) state.move_to(target);
    return state;
  };
  administrator_->update([this, edit] { return changes::edit_partitions(catalog_.topics(), edit); },
                         must_succeed);
}

// One fault at a time may cost a copy.
void History::flip_a_bit(Node& victim) {
  const auto index = static_cast<PartitionIndex>(world_.events.pick(kPartitions));
  if (!may_lose_a_disk() || !victim.flip_a_bit(topic_->id, index)) return;
  has_flipped_a_bit_ = true;
  note(fmt::format("a bit of partition {} flips on node {}", index, victim.id()));
}

// As after a restore of the first snapshot, whose revision was raised.
void History::recover_metadata() {
  if (is_recovering_ || snapshot_.entries.empty() || std::ranges::any_of(nodes_, &Node::hides_a_wipe)) return;
  note("the metadata is rebuilt from the folders");
  std::vector<FolderState> folders;
  for (Node& each : nodes_) {
    folders.push_back(each.stop_and_read_folder(topic_->id).value());
    world_.events.after(outage(), [&each] { each.start(); });
    const Entries& copy = folders.back().metadata;
    const bool has_seen_more =
        std::ranges::max(copy.entries, {}, &Entry::revision).revision > snapshot_.revision;
    clients_.expect(
        check_not_behind_copy(copy, {copy.revision + 1, snapshot_.entries}).has_value() != has_seen_more,
        "a node misjudged a restored snapshot");
  }
  is_recovering_ = true;
  for (MetadataTxn& step : changes::copy(plan_recovery(folders, {}).value().entries)) {
    world_.store->commit(std::move(step), [this](const Result<std::optional<Revision>>& revision) {
      catalog_.when_applied(revision.value().value(),
                            [this](const Status& /*applied*/) { is_recovering_ = false; });
    });
  }
}

// The guarantees hold only while an in-sync replica keeps its disk.
bool History::may_lose_a_disk() const {
  if (has_flipped_a_bit_ || is_recovering_) return false;
  const auto roster = catalog_.roster();
  for (PartitionIndex index = 0; index < kPartitions; ++index) {
    if (!std::ranges::all_of(topic_->partition(index).in_sync,
                             [&](const Replica& replica) { return roster->is_intact(replica); }))
      return false;
  }
  return std::ranges::none_of(nodes_, &Node::hides_a_wipe);
}

void History::repair_all() {
  note("all is repaired");
  for (Node& each : nodes_) {
    each.disk().fail_next_sync_of.reset();
    each.start();
  }
}

// One in-sync replica has failed a sync, and the only other has lost its disk. The first still has every
// committed record, but the controller does not trust it.
bool History::awaits_an_operator(const PartitionState& state) const {
  return std::ranges::none_of(
      state.in_sync, [this](const Replica& replica) { return catalog_.roster()->is_intact(replica); });
}

bool History::has_recovered() {
  if (is_whole() && !transactions_.have_finished()) return false;
  const auto roster = catalog_.roster();
  for (PartitionIndex index = 0; index < kPartitions; ++index) {
    const PartitionState& state = topic_->partition(index);
    if (awaits_an_operator(state)) continue;
    if (!clients_.are_all_answered(index)) return false;
    if (roster->working_leader(state) == kNoNode ||
        roster->working_replicas(state).size() != state.replicas.size())
      return false;
    if (!state.target.empty() || !state.erasing.empty()) return false;
    const auto leader = node(state.leader).partition(index);
    for (const NodeId id : state.replicas) {
      const auto replica = node(id).partition(index);
      if (!leader || !replica ||
          replica->local_bounds().value_or(Bounds{}).high_watermark != leader->log().end_offset())
        return false;
      if (is_whole() && replica->local_bounds()->last_stable != leader->log().end_offset()) return false;
      // The read finds a flipped bit, and so starts its repair.
      if (!replica->read({})) return false;
    }
  }
  return std::ranges::all_of(nodes_, [](const Node& each) { return each.partition(0) != nullptr; });
}

// Often shorter than a lease, and often longer than any timeout.
Micros History::outage() { return world_.events.up_to(world_.events.one_in(3) ? Millis(500) : Millis(4500)); }

void History::note(const std::string& what) {
  trace_.push_back(
      fmt::format("{} ({} events): {}", world_.events.wall_time() % 100'000, world_.events.count(), what));
  log::info("{}", trace_.back());
}

void History::on_topic_changed(const TopicPtr& topic) {
  for (PartitionIndex index = 0; topic_ && index < kPartitions; ++index) {
    const PartitionState& before = topic_->partition(index);
    const PartitionState& now = topic->partition(index);
    if (now == before) continue;
    std::string in_sync;
    for (const Replica& replica : now.in_sync)
      in_sync += fmt::format(" {}.{}", replica.node, replica.incarnation);
    note(fmt::format("partition {} is led by {} in epoch {}, with{} in sync", index, now.leader,
                     now.leader_epoch, in_sync));

    clients_.expect(now.leader_epoch >= before.leader_epoch || is_recovering_, "a leader epoch went back");
    if (now.leader == kNoNode || now.leader_run == kNoRun ||
        (now.leader == before.leader && now.leader_run == before.leader_run))
      continue;
    ++elections_;
    clients_.expect(now.leader_epoch > before.leader_epoch, "two leaders had one epoch");
    const auto entry = std::ranges::find(now.in_sync, now.leader, &Replica::node);
    clients_.expect(entry != now.in_sync.end() && before.is_in_sync(*entry),
                    "a replica that was not in sync became the leader");
  }
  topic_ = topic;
}

}  // namespace baton::broker::simulation
