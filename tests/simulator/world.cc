#include "tests/simulator/world.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace baton::test::simulator {

World::World(unsigned seed)
    : random_(seed),
      options_{.offsets_partitions = 1,
               .heartbeat_session_timeout = Millis(2000),
               .load_interval = Millis(1000),
               .load_cool_down = Millis(2000)} {
  shard_.emplace(options_, topics_, std::bind_front(&World::tell_ends, this),
                 std::make_shared<Budget>(options_.max_groups));
}

void World::advance(Millis time) {
  const Instant limit = clock_.now() + time;
  while (clock_.advance_towards(limit)) clock_.run_ready();
}

ConnectionPtr World::connect() {
  const Millis extra_delay(!is_calm_ && one_in(8) ? pick(1500) : 0);
  return std::make_shared<Connection>(Connection{.coordinator = coordinator_, .extra_delay = extra_delay});
}

bool World::is_open(const ConnectionPtr& connection) const {
  return connection && !connection->is_cut && connection->coordinator == coordinator_;
}

Instant World::arrival(Instant& previous, Millis extra_delay) {
  previous = std::max(previous, clock_.now() + Millis(1 + pick(20)) + (is_calm_ ? Millis(0) : extra_delay));
  return previous;
}

void World::send_request(const ConnectionPtr& connection, Action action) {
  clock_.post_at(arrival(connection->last_request, connection->extra_delay),
                 [this, connection, action = std::move(action)] {
                   if (connection->coordinator == coordinator_ && !connection->drops_requests) run(action);
                 });
}

void World::send_reply(const ConnectionPtr& connection, std::function<void()> deliver) {
  clock_.post_at(arrival(connection->last_reply, Millis(one_in(30) ? pick(800) : 0)),
                 [this, connection, deliver = std::move(deliver)] {
                   if (is_open(connection)) deliver();
                 });
}

void World::run(const Action& action) {
  Step step{.now = clock_.now(), .wall_time = clock_.wall_time()};
  action(*shard_, step);
  for (const coordinator::StateRecord& record : step.records) replay(record);
  if (compares_with_replay_) check_replay();
  check_commits(step.records);
  if (!step.records.empty()) {
    uncommitted_.push_back({std::move(step.records)});
    const Millis delay(!is_calm_ && one_in(20) ? pick(400) : pick(10));
    clock_.post_at(clock_.now() + delay, [this, coordinator = coordinator_] { commit_first(coordinator); });
  }
  for (Callback<Status>& reply : step.replies) {
    uncommitted_.empty() ? reply({}) : uncommitted_.back().replies.push_back(std::move(reply));
  }

  if (shard_->next_deadline() >= wake_at_) return;
  wake_at_ = shard_->next_deadline();
  clock_.post_at(wake_at_, [this, deadline = wake_at_] {
    if (wake_at_ != deadline) return;
    wake_at_ = coordinator::kNever;
    run([](Shard& shard, Step& due) { shard.expire(due); });
  });
}

void World::commit_first(int coordinator) {
  if (coordinator != coordinator_) return;
  Append append = std::move(uncommitted_.front());
  uncommitted_.pop_front();
  store(append.records);
  for (Callback<Status>& reply : append.replies) reply({});
}

void World::store(const std::vector<coordinator::StateRecord>& records) {
  for (const coordinator::StateRecord& record : records) {
    if (record.value) {
      log_.insert_or_assign(record.key, *record.value);
    } else {
      log_.erase(record.key);
    }
  }
}

void World::replay(const coordinator::StateRecord& record) {
  const auto apply = [this](const auto& kind) {
    if constexpr (requires { replayed_->apply(kind); }) replayed_->apply(kind);
  };
  std::visit(apply, offsets_topic::decode(record.key, record.value).value());
}

void World::check_replay() {
  const auto expect = [this](bool holds, std::string_view what) {
    if (!holds) violations_.insert(fmt::format("a replay of the records differs in {}", what));
  };
  Step unused;
  const auto live = shard_->handle(coordinator::DescribeGroupRequest{kGroup}, unused);
  const bool is_incremental = live && live->type == coordinator::GroupType::kIncremental;
  expect(is_incremental == replayed_->has_group_record(), "the protocol");
  if (!is_incremental)
    return expect(replayed_->members().empty() && replayed_->grants().empty(), "leftovers");

  const offsets_topic::StoredIncrementalGroup group = replayed_->group();
  expect(live->generation == group.epoch && live->paused == group.paused &&
             live->state_time == group.empty_since,
         "the group");
  expect(live->members.size() == replayed_->members().size(), "the number of members");
  for (const coordinator::MemberDescription& member : live->members) {
    if (!replayed_->members().contains(member.member_id)) return expect(false, "the members");
    const offsets_topic::StoredParticipant& stored = replayed_->member(member.member_id);
    const auto owned = std::views::keys(replayed_->grants_of(member.member_id));
    expect(member.named_topics == stored.topics, "a subscription");
    expect(stored.kind == coordinator::MemberKind::kStream || member.epoch == stored.epoch,
           "a member's epoch");
    expect(member.assignment == encode_assignment({group_by_topic({owned.begin(), owned.end()})}),
           "the grants");
    expect(
        member.releasing == replayed_->partitions_of(member.member_id, &offsets_topic::StoredGrant::revoked),
        "the revocations");
  }
}

// Traffic comes and goes until the world calms down.
void World::tell_ends(const std::string& group_id, const std::vector<std::string>& /*topics*/) {
  coordinator::PartitionEnds ends;
  for (const auto& [name, count] : partition_counts()) {
    for (std::int32_t index = 0; index < count; ++index)
      ends[name].push_back(is_calm_ || one_in(2) ? 0 : static_cast<Offset>(pick(1000)));
  }
  send_request(connect(),
               [group_id, ends](Shard& shard, Step& step) { shard.note_end_offsets(group_id, ends, step); });
}

void World::fail_over() {
  for (std::size_t kept = pick(uncommitted_.size() + 1); kept > 0; --kept, uncommitted_.pop_front())
    store(uncommitted_.front().records);
  uncommitted_.clear();
  ++coordinator_;
  wake_at_ = coordinator::kNever;
  shard_.emplace(options_, topics_, std::bind_front(&World::tell_ends, this),
                 std::make_shared<Budget>(options_.max_groups));
  replayed_.emplace(kGroup);
  run([this](Shard& shard, Step& step) {
    for (const auto& [key, value] : log_) {
      replay({key, value});
      BATON_CHECK(shard.restore(key, value));
    }
    shard.resume(step);
  });
}

void World::change_topic(const std::string& name) {
  if (!topics_.find(name)) {
    names_[topics_.create(name, 2 + static_cast<std::int32_t>(pick(4)))] = name;
  } else if (one_in(2)) {
    topics_.add_partition(name);
  } else {
    return run(
        [&, id = topics_.remove(name)](Shard& shard, Step& step) { shard.topic_deleted(name, id, step); });
  }
  run([&](Shard& shard, Step& step) { shard.topic_changed(name, step); });
}

std::map<std::string, std::int32_t, std::less<>> World::partition_counts() const {
  std::map<std::string, std::int32_t, std::less<>> counts;
  for (const std::string& name : topics_.names()) counts[name] = topics_.find(name)->partition_count;
  return counts;
}

bool World::is_member(const std::string& member_id) const {
  return log_.contains(offsets_topic::encode(offsets_topic::ParticipantRecord{kGroup, member_id}).key) ||
         log_.contains(offsets_topic::encode(offsets_topic::MemberRecord{kGroup, member_id}).key);
}

// One that the group has gone on without may not know yet. Only its commits can be stopped.
Offset World::begin_turn(const std::string& member_id, const TopicPartition& where) {
  if (!is_member(member_id)) return 0;
  for (const std::string& other : consumers_[where]) {
    if (is_member(other))
      violations_.insert(
          fmt::format("two owners: {} got {} while {} had it", member_id, to_string(where), other));
  }
  consumers_[where].insert(member_id);
  ++turn_count_;
  return ++turns_[where];
}

void World::end_turn(const std::string& member_id, const TopicPartition& where) {
  consumers_[where].erase(member_id);
}

// An administrator's commits have no metadata.
void World::check_commits(const std::vector<coordinator::StateRecord>& records) {
  for (const auto& [key, value] : records) {
    const offsets_topic::Record record = offsets_topic::decode(key, value).value();
    if (const auto* member = std::get_if<offsets_topic::MemberRecord>(&record))
      kept_generation_count_ += member->value && member->value->kept_generation ? 1 : 0;
    const auto* commit = std::get_if<offsets_topic::OffsetRecord>(&record);
    if (commit == nullptr || !commit->value || commit->value->metadata.empty()) continue;
    ++commit_count_;
    if (commit->value->offset == turns_[commit->where]) continue;
    violations_.insert(fmt::format("stale commit: {} committed {} for turn {} during turn {}",
                                   commit->value->metadata, to_string(commit->where), commit->value->offset,
                                   turns_[commit->where]));
  }
}

}  // namespace baton::test::simulator
