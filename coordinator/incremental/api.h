#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/api.h"

// What the members of an incremental group say and hear. A member that the group has gone on without gets
// kUnknownMemberId, with the reason, or kFencedInstanceId.
namespace baton::coordinator {

// What a member wants to consume. Whatever is absent stays as it was.
struct RequestedSubscription {
  std::optional<std::vector<std::string>> topics{};
  // In RE2's syntax, for whole names of topics that are not internal. Empty is none.
  std::optional<std::string> pattern{};
  // Empty leaves the choice to the others. The group uses the one that most of its members name.
  std::optional<std::string> assignor{};
  // Goes with `pattern`, as in StoredParticipant.
  std::string pattern_user{};

  friend bool operator==(const RequestedSubscription&, const RequestedSubscription&) = default;
};

// Members on a stream, to which changes are pushed.

// One grant of one partition. The same partition granted again has a higher epoch.
struct Tenure {
  TopicPartition where;
  Generation epoch = 0;

  friend auto operator<=>(const Tenure&, const Tenure&) = default;
};

struct Grant {
  FetchedOffset start;  // As FetchOffsetsRequest::consuming would give it.
  TopicId topic_id;
  Generation epoch = 0;
};

// Sent once it is committed. A partition is granted again only after its release.
struct Notice {
  std::vector<Grant> grants{};
  std::vector<Tenure> revocations{};
  bool is_idle = false;  // Follows an attachment if the member is to have no partitions for now.
};

// The coordinator's end of one stream. It is called on the coordinator's thread, and must not block.
class MemberLink {
 public:
  virtual ~MemberLink() = default;

  // A failure ends the stream. Unless it says that the member is out, the member opens another.
  virtual void send(Result<Notice> notice) = 0;
};

// How a stream begins. Whatever the member has missed is pushed again.
struct Attachment {
  // Makes the member static. A newcomer gets kUnreleasedInstanceId while it is in use.
  std::string instance_id;
  std::string client_id;
  std::string client_host;
  Millis session_timeout{};
  Millis rebalance_timeout{};  // How long it may take to release a partition.
  bool has_joined = false;     // It has heard from the group under this member id.
  // Every grant that it has received, other than those in this or an answered release.
  std::vector<Tenure> held{};
  std::int64_t number = 0;  // One that is lower than the member's last is refused.
};

// Repeating one changes nothing. A partition may be released unasked.
struct Release {
  Tenure tenure;
  std::optional<PartitionCommit> commit{};  // Stored before the next owner hears of the partition.
};

enum class Parting : std::uint8_t {
  kNone,
  kLeave,
  kPark,  // A static member stops, and its partitions wait a session for its successor. Others leave.
};

// Any report is a sign of life. One with nothing in it is answered at once, ahead of those before it.
struct MemberReport {
  using Reply = Outcomes;  // Those of the releases' commits. After a failure the stream must end.
  std::string group_id;
  std::string member_id;  // Chosen by the member. It takes another once it is out.
  std::shared_ptr<MemberLink> link;
  std::optional<Attachment> attachment{};  // In a stream's first report.
  RequestedSubscription requested{};
  std::vector<Release> releases{};
  Parting parting = Parting::kNone;
  std::string reason{};  // For parting: the client's own words.
};

// Members that ask for changes by heartbeats, as in Kafka's KIP-848.

inline constexpr Generation kJoiningEpoch = 0;
inline constexpr Generation kLeavingEpoch = -1;
inline constexpr Generation kParkingEpoch = -2;

struct PartitionsOfTopic {
  TopicId topic_id;
  std::vector<PartitionIndex> partitions;

  friend bool operator==(const PartitionsOfTopic&, const PartitionsOfTopic&) = default;
};

struct ConsumerHeartbeatReply;

// Fails with kFencedMemberEpoch if the member must give everything up and join again.
struct ConsumerHeartbeatRequest {
  using Reply = ConsumerHeartbeatReply;
  std::string group_id;
  std::string member_id;  // May be empty in a join.
  Generation epoch = kJoiningEpoch;
  std::string instance_id{};
  std::string client_id{};
  std::string client_host{};
  std::optional<Millis> rebalance_timeout{};
  RequestedSubscription requested{};
  // A partition that it was asked for is released once this lacks it.
  std::optional<std::vector<PartitionsOfTopic>> owned{};
};

struct ConsumerHeartbeatReply {
  std::string member_id;
  Generation epoch = 0;
  Millis interval{};
  std::optional<std::vector<PartitionsOfTopic>> assignment{};  // All of it, unless it is unchanged.
};

}  // namespace baton::coordinator
