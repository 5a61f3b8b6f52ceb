#include "tests/simulator/members.h"

#include <algorithm>
#include <utility>

#include "coordinator/assignors/assignor.h"

namespace baton::test::simulator {

using coordinator::Generation;
using coordinator::Outcomes;

Member::Member(World& world, Profile profile) : world_(world), profile_(std::move(profile)) { take_new_id(); }

Member::~Member() {
  stop_all();
  if (connection_) connection_->is_cut = true;
}

// On Kafka's wire a client has one request under way, so an old one cannot fall behind two newer ones.
void Member::lose_connection() {
  if (connection_) connection_->is_cut = connection_->drops_requests = true;
}

std::vector<TopicPartition> Member::consumed() const {
  std::vector<TopicPartition> partitions;
  for (const auto& [where, turn] : turns_) partitions.push_back(where);
  return partitions;
}

void Member::start(const TopicPartition& where, Generation epoch) {
  turns_[where] = {world_.begin_turn(id_, where), epoch};
}

coordinator::PartitionCommit Member::stop(const TopicPartition& where) {
  if (!profile_.lies) world_.end_turn(id_, where);
  return {.where = where, .offset = turns_.extract(where).mapped().number, .metadata = id_};
}

void Member::stop_all() {
  for (const TopicPartition& where : consumed()) stop(where);
}

void Member::take_new_id() { id_ = fmt::format("{}.{}", profile_.name, ++id_count_); }

void Member::commit(const ConnectionPtr& connection, Generation generation) {
  coordinator::CommitRequest request{kGroup, {id_, profile_.instance_id, generation}};
  for (const auto& [where, turn] : turns_)
    request.offsets.push_back({.where = where, .offset = turn.number, .metadata = id_});
  if (request.offsets.empty()) return;
  world_.send_request(connection,
                      [request](Shard& shard, Step& step) { std::ignore = shard.handle(request, step); });
}

namespace {

bool is_out(const Failure& failure) {
  return failure.code == ErrorCode::kUnknownMemberId || failure.code == ErrorCode::kFencedInstanceId;
}

class StreamMember final : public Member {
 public:
  using Member::Member;
  ~StreamMember() override { lose_connection(); }

  void tick() override {
    if (!revoked_.empty() && world_.one_in(2)) release_revoked();
    if (!world_.is_open(connection_)) return attach();
    send({});
    if (world_.one_in(4)) commit(world_.connect(), epoch_);
  }

  void leave() override {
    revoked_ = consumed();
    release_revoked();
    if (world_.is_open(connection_))
      send({.parting = world_.one_in(2) ? coordinator::Parting::kLeave : coordinator::Parting::kPark});
  }

  void subscribe(std::vector<std::string> topics) override {
    Member::subscribe(std::move(topics));
    if (world_.is_open(connection_)) send({.requested = {profile_.topics}});
  }

  // What was sent may arrive long after the next stream has opened, and the coordinator may never hear of the
  // cut.
  void lose_connection() override {
    if (!world_.is_open(connection_)) return;
    connection_->is_cut = true;
    connection_->drops_requests = world_.one_in(3);
    world_.send_request(connection_, [id = id_, link = link_](Shard& shard, Step& step) {
      shard.detach(kGroup, id, *link, step);
    });
  }

 private:
  struct Link final : coordinator::MemberLink {
    void send(Result<coordinator::Notice> notice) override { forward(notice); }

    std::function<void(const Result<coordinator::Notice>&)> forward;
  };

  void attach() {
    connection_ = world_.connect();
    link_ = std::make_shared<Link>();
    link_->forward = [this, world = &world_,
                      connection = connection_](const Result<coordinator::Notice>& notice) {
      world->send_reply(connection,
                        [this, notice] { notice ? on_notice(*notice) : on_failure(notice.error()); });
    };
    coordinator::Attachment attachment{.instance_id = profile_.instance_id,
                                       .session_timeout = kSessionTimeout,
                                       .rebalance_timeout = kRebalanceTimeout,
                                       .has_joined = has_joined_,
                                       .number = ++attachment_count_};
    for (const auto& [where, turn] : turns_) attachment.held.push_back({where, turn.epoch});
    send({.attachment = attachment, .requested = {profile_.topics, "", profile_.assignor}});
  }

  void send(coordinator::MemberReport report) {
    report.group_id = kGroup;
    report.member_id = id_;
    report.link = link_;
    report.releases = releases_;
    const auto on_answer = [this, answered = releases_](const Result<Outcomes>& outcomes) {
      if (!outcomes) return on_failure(outcomes.error());
      has_joined_ = true;
      for (const coordinator::Release& release : answered) {
        std::erase_if(releases_, [&](const auto& each) { return each.tenure == release.tenure; });
      }
    };
    world_.ask<Outcomes>(
        connection_, [report](Shard& shard, Step& step) { return shard.handle(report, step); }, on_answer);
  }

  void release_revoked() {
    for (const TopicPartition& where : std::exchange(revoked_, {})) {
      if (!turns_.contains(where)) continue;
      const coordinator::Tenure tenure{where, turns_.at(where).epoch};
      releases_.push_back({tenure, stop(where)});
    }
  }

  void on_notice(const coordinator::Notice& notice) {
    has_joined_ = true;
    for (const coordinator::Grant& grant : notice.grants) {
      start(grant.start.where, grant.epoch);
      epoch_ = std::max(epoch_, grant.epoch);
    }
    for (const auto& [where, epoch] : notice.revocations) {
      if (turns_.contains(where) && turns_.at(where).epoch == epoch) revoked_.push_back(where);
    }
  }

  void on_failure(const Failure& failure) {
    lose_connection();
    if (!is_out(failure)) return;
    stop_all();
    take_new_id();
    revoked_.clear();
    releases_.clear();
    epoch_ = 0;
    has_joined_ = false;
  }

  std::shared_ptr<Link> link_;
  std::int64_t attachment_count_ = 0;
  bool has_joined_ = false;
  Generation epoch_ = 0;
  std::vector<TopicPartition> revoked_;
  std::vector<coordinator::Release> releases_;
};

class HeartbeatMember final : public Member {
 public:
  using Member::Member;

  void tick() override {
    if (world_.one_in(2)) reconcile();
    if (world_.one_in(4)) commit(world_.connect(), epoch_);
    if (!world_.is_open(connection_)) {
      connection_ = world_.connect();
      is_waiting_ = false;
      has_news_ = true;
    }
    if (!is_waiting_) send(epoch_);
  }

  void leave() override {
    stop_all();
    if (world_.is_open(connection_))
      send(profile_.instance_id.empty() ? coordinator::kLeavingEpoch : coordinator::kParkingEpoch);
  }

  void subscribe(std::vector<std::string> topics) override {
    Member::subscribe(std::move(topics));
    has_news_ = true;
  }

 private:
  using Place = std::pair<TopicId, PartitionIndex>;
  using Reply = coordinator::ConsumerHeartbeatReply;

  TopicPartition where_is(const Place& place) const { return {world_.name_of(place.first), place.second}; }

  void reconcile() {
    if (!target_) return;
    for (const Place& place : owned_) {
      if (!target_->contains(place)) stop(where_is(place));
    }
    for (const Place& place : *target_) {
      if (!owned_.contains(place)) start(where_is(place));
    }
    owned_ = *std::exchange(target_, std::nullopt);
    has_news_ = true;
  }

  void send(Generation epoch) {
    coordinator::ConsumerHeartbeatRequest request{kGroup, id_, epoch, profile_.instance_id};
    if (std::exchange(has_news_, false)) {
      request.rebalance_timeout = kRebalanceTimeout;
      request.requested = {profile_.topics, "", profile_.assignor};
      request.owned.emplace();
      for (const auto& [topic_id, index] : owned_) request.owned->push_back({topic_id, {index}});
    }
    is_waiting_ = true;
    world_.ask<Reply>(
        connection_, [request](Shard& shard, Step& step) { return shard.handle(request, step); },
        [this](const Result<Reply>& reply) { on_reply(reply); });
  }

  void on_reply(const Result<Reply>& reply) {
    is_waiting_ = false;
    if (!reply) return start_over(reply.error());
    epoch_ = reply->epoch;
    if (!reply->assignment) return;
    std::set<Place> assignment;
    for (const auto& [topic_id, partitions] : *reply->assignment) {
      for (const PartitionIndex index : partitions) assignment.emplace(topic_id, index);
    }
    // Clients take on what they are given before they next report, and may be slow to give anything up.
    target_ = assignment;
    if (assignment == owned_) target_.reset();
    if (std::ranges::includes(assignment, owned_)) reconcile();
    if (target_ && !std::ranges::includes(owned_, assignment)) reconcile();
  }

  void start_over(const Failure& failure) {
    stop_all();
    owned_.clear();
    target_.reset();
    epoch_ = coordinator::kJoiningEpoch;
    has_news_ = true;
    if (is_out(failure)) take_new_id();
  }

  Generation epoch_ = coordinator::kJoiningEpoch;
  std::set<Place> owned_;
  std::optional<std::set<Place>> target_;
  bool has_news_ = true;
  bool is_waiting_ = false;
};

class ClassicMember final : public Member {
 public:
  using Member::Member;

  void tick() override {
    if (!world_.is_open(connection_)) {
      connection_ = world_.connect();
      if (std::exchange(is_joining_, false)) must_join_ = true;
    }
    if (is_joining_) return wait_in_sync();
    if (!revoked_.empty()) {
      if (world_.one_in(2)) return;
      for (const TopicPartition& where : std::exchange(revoked_, {})) stop(where);
      must_join_ = true;
    }
    if (must_join_ || (counts_assigned_ && counts_assigned_ != world_.partition_counts())) return join();
    if (world_.one_in(4)) commit(connection_, generation_);
    const auto on_answer = [this, round = round_](const auto& answer) {
      if (!answer && round == round_) on_failure(answer.error());
    };
    world_.ask<coordinator::HeartbeatReply>(
        connection_,
        [who = caller()](Shard& shard, Step& step) {
          return shard.handle(coordinator::HeartbeatRequest{kGroup, who}, step);
        },
        on_answer);
    if (!is_recognised_) return;
    // As a door does when it holds a heartbeat.
    world_.ask_parked<void>(
        connection_,
        [who = caller()](Shard& shard, auto done, Step& step) {
          shard.handle(coordinator::AwaitRebalanceRequest{kGroup, who}, std::move(done), step);
        },
        on_answer);
  }

  void leave() override {
    stop_all();
    if (!world_.is_open(connection_)) return;
    world_.send_request(connection_, [id = id_](Shard& shard, Step& step) {
      shard.handle(coordinator::LeaveRequest{kGroup, {{id}}}, step);
    });
  }

  void subscribe(std::vector<std::string> topics) override {
    Member::subscribe(std::move(topics));
    must_join_ = true;
  }

 private:
  coordinator::Caller caller() const { return {id_, profile_.instance_id, generation_}; }
  std::string protocol() const {
    return profile_.assignor == assignors::kLoadAssignor ? profile_.assignor : "cooperative-sticky";
  }

  // A commit either overtakes the sync, or ends its hold.
  void wait_in_sync() {
    if (!is_syncing_ || !is_recognised_) return;
    if (world_.one_in(2)) return commit(connection_, generation_);
    if (!world_.one_in(8)) return;
    world_.send_request(connection_, [id = id_](Shard& shard, Step& step) {
      std::ignore = shard.handle(coordinator::EndHoldRequest{kGroup, id}, step);
    });
  }

  void join() {
    if (!has_id_) take_new_id();
    is_syncing_ = false;
    ++round_;
    is_joining_ = true;
    must_join_ = false;
    counts_assigned_.reset();
    const std::string subscription = encode_subscription(
        {.topics = profile_.topics, .owned = group_by_topic(consumed()), .generation = generation_});
    const coordinator::JoinRequest request{
        .group_id = kGroup,
        .member_id = has_id_ ? id_ : "",
        .instance_id = profile_.instance_id,
        .session_timeout = kSessionTimeout,
        .rebalance_timeout = kRebalanceTimeout,
        .protocol_type = std::string(kConsumerProtocolType),
        .protocols = {{protocol(), subscription}},
        .supports_skip_assignment = false,
        .may_hold_sync = is_recognised_ && protocol() == kCooperativeAssignor,
        .heartbeats_at_once = id_.back() % 2 == 0};
    world_.ask_parked<coordinator::JoinReply>(
        connection_,
        [request, id = id_](Shard& shard, auto done, Step& step) {
          shard.handle(request, id, std::move(done), step);
        },
        [this](const Result<coordinator::JoinReply>& reply) {
          if (!reply) return on_failure(reply.error());
          has_id_ = true;
          reply->member_id_required ? join() : sync(*reply);
        });
  }

  void sync(const coordinator::JoinReply& joined) {
    is_syncing_ = true;
    generation_ = joined.generation;
    coordinator::SyncRequest request{kGroup, caller()};
    std::vector<assignors::Member> members;
    for (const coordinator::JoinedMember& member : joined.members) {
      members.push_back(
          {.id = member.member_id, .subscription = decode_subscription(member.metadata).value()});
    }
    if (!members.empty()) {
      counts_assigned_ = world_.partition_counts();
      for (const ConsumerAssignment& share :
           assignors::assign_group(*assignors::find_assignor(protocol()), members, *counts_assigned_)) {
        request.assignments.push_back({members[request.assignments.size()].id, encode_assignment(share)});
      }
    }
    world_.ask_parked<coordinator::SyncReply>(
        connection_,
        [request](Shard& shard, auto done, Step& step) { shard.handle(request, std::move(done), step); },
        [this](const Result<coordinator::SyncReply>& reply) {
          reply ? on_synced(reply->assignment) : on_failure(reply.error());
        });
  }

  void on_synced(const std::string& assignment) {
    is_joining_ = false;
    const std::vector<TopicPartition> given = flatten(decode_assignment(assignment).value().partitions);
    for (const TopicPartition& where : consumed()) {
      if (std::ranges::count(given, where) == 0) revoked_.push_back(where);
    }
    for (const TopicPartition& where : given) {
      if (!turns_.contains(where)) start(where);
    }
  }

  void on_failure(const Failure& failure) {
    is_joining_ = false;
    must_join_ = true;
    if (failure.code == ErrorCode::kRebalanceInProgress) return;
    stop_all();
    revoked_.clear();
    generation_ = kNoGeneration;
    if (is_out(failure)) has_id_ = false;
  }

  const bool is_recognised_ = !world_.one_in(8);
  bool has_id_ = false;
  bool must_join_ = true;
  bool is_joining_ = false;
  bool is_syncing_ = false;  // The second half of joining.
  int round_ = 0;
  Generation generation_ = kNoGeneration;
  std::vector<TopicPartition> revoked_;
  std::optional<assignors::PartitionCounts> counts_assigned_;  // While it leads.
};

}  // namespace

std::unique_ptr<Member> make_stream_member(World& world, Member::Profile profile) {
  return std::make_unique<StreamMember>(world, std::move(profile));
}

std::unique_ptr<Member> make_heartbeat_member(World& world, Member::Profile profile) {
  return std::make_unique<HeartbeatMember>(world, std::move(profile));
}

std::unique_ptr<Member> make_classic_member(World& world, Member::Profile profile) {
  profile.instance_id.clear();
  return std::make_unique<ClassicMember>(world, std::move(profile));
}

}  // namespace baton::test::simulator
