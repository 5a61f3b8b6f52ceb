#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "coordinator/groups/deadlines.h"
#include "coordinator/groups/departures.h"
#include "coordinator/groups/group_members.h"
#include "coordinator/groups/group_offsets.h"
#include "coordinator/groups/history.h"
#include "coordinator/incremental/planner.h"
#include "coordinator/options.h"

namespace baton::coordinator {

// The membership of one group under the incremental protocol. The Planner gives each partition a target, and
// each partition then gets there on its own, while all others keep flowing:
//
//   granted to A  ->  revoked, and still A's  ->  released  ->  granted to B
//
// A revocation is never taken back, so an answer to one cannot be mistaken. Members differ only in how they
// hear and answer; each kind has a file:
//
//   incremental_group.cc  members, their deadlines, and the records
//   hand_off.cc           grants, revocations and commits
//   weighing.cc           measurements for the `load` assignor
//   stream_members.cc     the SDK's, to which changes are pushed
//   heartbeat_members.cc  Kafka's clients on KIP-848
//   classic_members.cc    classic members, which are told to join again when they have news
class IncrementalGroup final : public GroupMembers {
 public:
  // Each must outlive the group.
  struct Host {
    const Options& options;
    const TopicCatalog& topics;
    GroupOffsets& offsets;
    History& history;
    const AskForEnds& ask_for_ends;
  };

  // What a classic member's join comes to here.
  struct ClassicOffer {
    std::string protocol;
    RequestedSubscription requested;
    std::vector<TopicPartition> owned;
  };
  // Fails with kInconsistentGroupProtocol unless it is a consumer that offers an assignor which the
  // coordinator has.
  static Result<ClassicOffer> read_offer(const std::vector<GroupProtocol>& protocols);

  IncrementalGroup(std::string id, const Host& host)
      : id_(std::move(id)), host_(host), planner_(host.topics) {}

  // Restore each record in any order, then resume().
  void restore(offsets_topic::IncrementalGroupRecord record);
  void restore(offsets_topic::ParticipantRecord record);
  void restore(offsets_topic::GrantRecord record);
  bool is_in_log() const { return is_in_log_; }

  // Changing the protocol. The members to adopt have passed read_offer(). evacuate() deletes the records, and
  // is the last call.
  void adopt(ClassicMembers members, Step& step);
  bool could_be_classic();
  ClassicMembers classic_members() const;
  void evacuate(Step& step);

  // The requests have passed their checks.
  Result<Outcomes> report(MemberReport report, Step& step);
  void detach(const std::string& member_id, const MemberLink& link, Step& step);
  Result<ConsumerHeartbeatReply> consumer_heartbeat(ConsumerHeartbeatRequest request, Step& step);
  Result<Outcomes> commit(CommitRequest request, Step& step);

  void pause(bool paused, Step& step);
  bool is_paused() const { return stored_.paused; }
  bool is_concerned_with(const std::string& topic) const { return planner_.is_concerned_with(topic); }
  void topic_changed(const std::string& topic, Step& step);
  void weigh(const PartitionEnds& ends, Step& step);

  void resume(Step& step) override;
  void join(JoinRequest request, std::string new_member_id, Callback<Result<JoinReply>> done,
            Step& step) override;
  void sync(SyncRequest request, Callback<Result<SyncReply>> done, Step& step) override;
  Status heartbeat(const Caller& caller, Step& step) override;
  void await_rebalance(const Caller& caller, Callback<Status> done, Step& step) override;
  Outcomes leave(const LeaveRequest& request, Step& step) override;
  Instant next_deadline() const override;
  void expire(Step& step) override;
  void fail_parked(const Failure& why, Step& step) override;
  void erase(Step& step) override;

  offsets_topic::StoredGroup status() const override;
  std::size_t member_count() const override { return members_.size(); }
  bool was_joined() const override { return is_in_log_ || !members_.empty(); }
  bool is_expecting_members() const override { return promised_ids_.size() > 0 || stored_.paused; }
  std::optional<TopicNames> subscribed_topics() const override { return planner_.subscriptions().topics(); }
  GroupDescription describe() const override;

 private:
  using Kind = Participant::Kind;
  using Stored = offsets_topic::StoredParticipant;

  // Members.
  Result<Participant*> identify(const std::string& member_id, const std::string& instance_id);
  Status check_room(std::size_t taken) const;
  // Adds a member, or lets it succeed the static member that has its instance id.
  Result<Participant*> admit(std::string member_id, Stored stored, Step& step);
  Participant& insert(std::string member_id, Stored stored);
  void revise(Participant& member, Stored stored, Step& step);
  static Stored with_requested(Stored stored, RequestedSubscription requested);
  void part(Participant& member, Parting parting, const std::string& reason, Step& step);
  // `why` continues the sentence "member X ...".
  void remove(Participant& member, const std::string& why, Step& step,
              std::optional<TimestampMs> stopped_at = std::nullopt);
  // It owns nothing any more.
  void dismiss(Participant& member, const Failure& why, Step& step);
  void heard_from(Participant& member, const Step& step);
  MemberDescription describe(const Participant& member) const;

  // Planning.
  void note_cause(const std::string& cause, Step& step);
  void note_change(const std::string& cause, Step& step);
  // Every request that may have changed something ends with it.
  void conclude(Step& step);
  void write_records(Step& step);
  void ask_for_ends(Step& step);

  // Hand-offs.
  void hand_over(GroupPartition& partition, Step& step);
  void grant(GroupPartition& partition, Participant& member, Step& step);
  void revoke(GroupPartition& partition, Step& step);
  void vacate(GroupPartition& partition, const Step& step,
              std::optional<TimestampMs> stopped_at = std::nullopt);
  void set_owner(GroupPartition& partition, Participant& member, offsets_topic::StoredGrant grant);
  void note_progress(GroupPartition& partition);
  // Tells a member that asks of all that it has been granted.
  void tell(Participant& member, Step& step);
  void tell_the_idle();
  void push_notices(Step& step);
  Outcomes store(std::vector<PartitionCommit> commits, Step& step);
  Outcomes seek(std::vector<PartitionCommit> commits, Step& step);
  Status check_holds(const Participant& member, Generation epoch, const TopicPartition& where);

  // The three kinds.
  Result<Participant*> find_or_admit(MemberReport& report, Step& step);
  Outcomes take_releases(Participant& member, MemberReport& report, Step& step);
  void catch_up(Participant& member, std::vector<Tenure> held, const Step& step);
  Result<Participant*> find_or_admit(ConsumerHeartbeatRequest& request, Step& step);
  Result<Participant*> find_or_admit(JoinRequest& request, std::string new_member_id,
                                     const ClassicOffer& offered, Step& step);
  Result<Participant*> authenticate_classic(const Caller& caller);
  std::unexpected<Failure> rebalancing() const;

  const std::string id_;
  const Host host_;
  offsets_topic::StoredIncrementalGroup stored_;
  bool is_in_log_ = false;

  std::map<std::string, Participant, std::less<>> members_;
  std::unordered_map<std::string, Participant*> by_instance_id_;
  std::size_t classic_count_ = 0;
  std::optional<bool> share_an_assignor_;  // Of the classic members; worked out when needed.
  Departures departures_;
  Planner planner_;
  GroupPartitions in_transit_;  // Those that have yet to reach their targets.

  Deadlines sessions_;
  Deadlines reattachments_;
  Deadlines releases_;
  Deadlines promised_ids_;  // As in ClassicGroup.

  // Changes that follow each other closely are a burst, and share a plan.
  Instant plan_at_ = kNever;
  Instant plan_by_ = kNever;
  Instant changed_at_{};
  int burst_length_ = 0;
  // Members that have attached and await their first assignment, which may be an empty one.
  std::set<Participant*, Participant::Order> awaiting_assignment_;
  bool may_have_idle_ = false;  // Among those, since they were last looked at.

  Instant weigh_at_ = kNever;
  Instant weighed_at_ = kNever;

  // What the present step has yet to do.
  struct Told {
    std::vector<GroupPartition*> grants;
    std::vector<Tenure> revocations;
    bool is_idle = false;
  };
  GroupPartitions unsettled_;
  GroupPartitions unrecorded_partitions_;
  std::set<std::string> unrecorded_members_;
  bool is_record_stale_ = false;
  bool has_raised_epoch_ = false;
  std::map<Participant*, Told, Participant::Order> notices_;
};

}  // namespace baton::coordinator
