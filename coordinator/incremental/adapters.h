#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "coordinator/groups/group_members.h"
#include "coordinator/incremental/group_core.h"

// The three kinds of member of an incremental group. Each adapter turns its members' requests into calls on
// the GroupCore, which must outlive it, and tells them their news. The requests have passed their checks.
namespace baton::coordinator {

// The SDK's members, which keep a stream open and are pushed each change.
class StreamAdapter final : public MemberAdapter {
 public:
  explicit StreamAdapter(GroupCore& core) : core_(core) {}

  Result<Outcomes> report(MemberReport report, Step& step);
  void detach(const std::string& member_id, const MemberLink& link, const Step& step);
  Instant next_deadline() const { return reconnect_deadlines_.next(); }
  void expire(Step& step);
  void close_all(const Failure& why, Step& step);

  void notify(const std::string& member_id, News news, Step& step) override;
  void dismiss(const std::string& member_id, const Failure& why, Step& step) override;
  bool is_running(const std::string& member_id) const override { return link_of(member_id) != nullptr; }

 private:
  struct Stream {
    std::shared_ptr<MemberLink> link;  // Null once it has closed.
    std::int64_t number = 0;           // Of the latest attachment.
  };

  std::shared_ptr<MemberLink> link_of(const std::string& member_id) const;
  Status identify_or_admit(MemberReport& report, Step& step);
  Status accept_stream(const MemberReport& report, Step& step);
  Outcomes take_releases(MemberReport& report, Step& step);
  void catch_up(const std::string& member_id, std::vector<Tenure> held, const Step& step);

  GroupCore& core_;
  std::map<std::string, Stream> streams_;
  Deadlines reconnect_deadlines_;
};

// Kafka's clients on KIP-848, which ask for their assignment with each heartbeat.
class HeartbeatAdapter final : public MemberAdapter {
 public:
  explicit HeartbeatAdapter(GroupCore& core) : core_(core) {}

  Result<ConsumerHeartbeatReply> heartbeat(ConsumerHeartbeatRequest request, Step& step);

  void notify(const std::string& member_id, News, Step&) override { with_news_.insert(member_id); }
  void dismiss(const std::string& member_id, const Failure&, Step&) override { with_news_.erase(member_id); }
  bool is_running(const std::string&) const override { return true; }

 private:
  Status identify_or_admit(ConsumerHeartbeatRequest& request, Step& step);
  std::vector<PartitionsOfTopic> first_assignment_of(const std::string& member_id) const;
  Millis interval_for(const std::string& member_id) const;

  GroupCore& core_;
  std::unordered_set<std::string> with_news_;  // Members whose assignment is not what they were last told.
};

// Classic members. Each sees a classic group that another member leads and whose generation never changes.
// It is told to join again when its assignment changes, and its sync is answered at once.
class ClassicAdapter final : public MemberAdapter {
 public:
  // A classic member's protocols, in an incremental group's terms.
  struct Offer {
    std::string protocol;
    RequestedSubscription requested;
    std::vector<TopicPartition> owned;  // Sorted.
  };
  // Of the first built-in assignor, or else of the first. Fails with kInconsistentGroupProtocol if that is
  // not a consumer's.
  static Result<Offer> read_offer(const std::vector<GroupProtocol>& protocols);
  // Whether the member needs its own assignor, because that exchanges more than topics and partitions.
  static bool assigns_itself(const std::vector<GroupProtocol>& protocols, const std::string& assignment = "");
  // Fails with kInconsistentGroupProtocol unless the coordinator may assign to such a member: it must offer a
  // built-in assignor, or one of its own that an assignor which `is_imposed` can replace.
  static Status check_assignable(const std::vector<GroupProtocol>& protocols, bool is_imposed);

  explicit ClassicAdapter(GroupCore& core) : core_(core) {}

  // Takes over the members of a classic group, which have passed check_assignable().
  void adopt(ClassicMembers members, Step& step);
  // For a classic group to take over.
  ClassicMembers members() const;

  Result<JoinReply> join(JoinRequest request, const std::string& new_member_id, Step& step);
  Result<SyncReply> sync(const SyncRequest& request, Step& step);
  Result<HeartbeatReply> heartbeat(const Caller& caller, const Step& step);
  void await_rebalance(const Caller& caller, Callback<Status> done, Step& step);
  Status authenticate(const Caller& caller) const;
  // The answer that tells a member to join again.
  std::unexpected<Failure> rebalancing() const;

  void notify(const std::string& member_id, News news, Step& step) override;
  void dismiss(const std::string& member_id, const Failure& why, Step& step) override;
  // A classic member does not say when it stops.
  bool is_running(const std::string&) const override { return false; }

 private:
  Status check_up_to_date(const std::string& member_id) const;

  GroupCore& core_;
  std::unordered_set<std::string> with_news_;  // As in HeartbeatAdapter.
  // By member, the partitions that a seek has moved and that its last sync has left out. Sorted.
  std::map<std::string, std::vector<TopicPartition>> moved_and_left_out_;
};

}  // namespace baton::coordinator
