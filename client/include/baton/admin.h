#pragma once

#include <baton/acl.h>
#include <baton/client_options.h>
#include <baton/cluster.h>
#include <baton/error.h>
#include <baton/group_state.h>
#include <baton/metadata.h>
#include <baton/mirror.h>
#include <baton/queue.h>
#include <baton/quota.h>
#include <baton/transaction_state.h>
#include <baton/view.h>

#include <baton/search.h>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {
class BlockingCluster;
}  // namespace client

// Comments begin with the name that set() takes. client_options.h describes the common members.
struct AdminOptions {
  std::vector<std::string> brokers = {kDefaultBroker};
  std::string client_id = "baton-admin";
  // default.api.timeout.ms: how long a call may take, retries included.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  std::chrono::milliseconds request_timeout = std::chrono::seconds(30);
  // fail.fast: when no broker can be reached, throw kBrokerNotAvailable at once instead of retrying.
  bool fail_fast = false;
  LogHook log{};
  SecurityOptions security{};

  void set(std::string_view name, std::string_view value);
};

struct ClusterDescription {
  std::string cluster_id;
  NodeId controller = kNoNode;
  std::vector<Node> nodes;
};

struct NewTopic {
  std::string name;
  // The broker's defaults if absent.
  std::optional<std::int32_t> partitions;
  std::optional<std::int32_t> replicas;
  // Topic settings, such as retention.ms.
  std::map<std::string, std::string> configs{};
};

struct TopicListing {
  std::string name;
  // 22 characters. A topic that is deleted and made again has a new id.
  std::string id;
  bool internal = false;
  std::int32_t partition_count = 0;
  std::int32_t replica_count = 0;
  // Set if the topic is a view.
  std::optional<ViewDefinition> view{};
};

struct TopicDescription : TopicListing {
  std::vector<PartitionInfo> partitions;
};

// A transaction that readers of committed records wait for.
struct OpenTransaction {
  std::int64_t producer_id = -1;
  // Known only in a group's lag, and there only if the caller may describe the id.
  std::optional<std::string> transactional_id{};
  std::optional<TimestampMs> start_time{};
};

// What a reader at some offset has yet to read.
struct RecordCount {
  // In a view, the records that match. In any other topic, the offsets up to the end, less the markers and
  // aborted records at the end and in the first 256 KiB.
  std::int64_t records = 0;
  // Set if a view has more to scan than one call may: where the counting stopped. Ask again from there.
  std::optional<Offset> estimated_from{};
  // The part of `records` that is an estimate.
  std::int64_t estimated_records = 0;
  // Of the first of them, if there is one and it was found.
  std::optional<TimestampMs> first_timestamp{};
  // The offset after the last committed record.
  Offset end_offset = kNoOffset;
};

// A setting of a topic or a group, and its value in force.
struct ConfigEntry {
  enum class Source : std::uint8_t { kDefault, kNode, kTopic, kGroup, kCluster };

  std::string name;
  std::string value;
  Source source = Source::kDefault;
  // False for one of Kafka's tuning settings, which Baton stores but does not act on.
  bool has_effect = true;
};

struct ConfigChanges {
  std::map<std::string, std::string> set{};
  // Settings to return to the node's value.
  std::vector<std::string> reset{};
};

// "classic" or "incremental".
std::string_view to_string(GroupProtocol protocol);

struct ConsumerGroupListing {
  std::string group;
  GroupState state = GroupState::kEmpty;
  // "consumer" for consumers; empty if the group has only ever stored offsets.
  std::string protocol_type;
  std::int32_t member_count = 0;
  GroupProtocol protocol = GroupProtocol::kClassic;
};

struct MemberDescription {
  std::string member_id;
  // Set if the member is static.
  std::optional<std::string> instance_id;
  std::string client_id;
  std::string host;
  std::vector<std::string> topics;
  std::vector<TopicPartition> assignment;
  std::chrono::milliseconds session_timeout{};
  std::chrono::milliseconds rebalance_timeout{};
  // Absent if the present coordinator has seen none.
  std::optional<TimestampMs> last_heartbeat;
  std::optional<TimestampMs> last_commit;
  bool holds_up_rebalance = false;
  // The part of its assignment that an incremental group has asked it to hand over.
  std::vector<TopicPartition> releasing{};
  // An incremental group can have classic members.
  GroupProtocol protocol = GroupProtocol::kClassic;
};

struct ConsumerGroupDescription {
  std::string group;
  GroupState state = GroupState::kEmpty;
  std::string protocol_type;
  std::string assignor;
  std::int32_t generation = 0;
  std::string leader_id;
  Node coordinator;
  // Sorted by id.
  std::vector<MemberDescription> members;
  GroupProtocol protocol = GroupProtocol::kClassic;
  bool paused = false;
  // Its members need their own assignor, as those of Kafka Streams do, so consumer.assignor does not apply.
  bool assigns_itself = false;
};

// One partition that changed hands.
struct HandOff {
  TopicPartition where;
  // Member ids; empty for nobody.
  std::string from;
  std::string to;
  // From when `from` was told to stop, or was last heard, until `to` was told to start.
  std::chrono::milliseconds waited{};
};

// The time from a change in a group until every partition was in place. Changes meanwhile are part of it.
struct Rebalance {
  // From 1.
  std::int64_t number = 0;
  GroupProtocol protocol = GroupProtocol::kClassic;
  TimestampMs start_time = kNoTimestamp;
  // Absent while it lasts, or if its coordinator stopped meanwhile.
  std::optional<std::chrono::milliseconds> duration;
  // At its end.
  std::int32_t member_count = 0;
  // Each list is cut short, at 20 and at 200; the counts and the longest wait cover everything.
  std::vector<std::string> causes;
  std::int32_t cause_count = 0;
  std::vector<HandOff> hand_offs;
  std::int32_t hand_off_count = 0;
  std::chrono::milliseconds longest_wait{};
};

struct CommittedOffset : OffsetAndMetadata {
  TimestampMs commit_time = kNoTimestamp;
};

// How far a group is behind in one partition.
struct PartitionLag {
  TopicPartition where;
  std::optional<Offset> committed{};
  // From the commit on, or else from the partition's start; `delay` stands in for its first_timestamp. Absent
  // if the partition's leader did not answer.
  std::optional<RecordCount> count{};
  // The age of the first of those records: zero if there is none, and absent if it was not found.
  std::optional<std::chrono::milliseconds> delay{};
  // The partition's oldest open transaction, or one that has an offset of the group for it.
  std::optional<OpenTransaction> held_up_by{};
};

// A transactional id, and its latest transaction.
struct TransactionDescription {
  std::string transactional_id;
  TransactionState state = TransactionState::kEmpty;
  std::int64_t producer_id = -1;
  std::int32_t producer_epoch = -1;
  std::chrono::milliseconds timeout{};
  std::optional<TimestampMs> start_time{};
  // Of an unfinished transaction. A group counts as its partition of __consumer_offsets.
  std::int32_t partition_count = 0;
  // Those of them whose topics the caller may describe. Left out of a list.
  std::vector<TopicPartition> partitions{};
};

// Either id is enough.
struct MemberToRemove {
  std::string member_id{};
  std::optional<std::string> instance_id{};
};

// Manages topics, groups, queues, transactions, mirrors, users and the placement of replicas, through any
// node. Thread-safe.
//
// Every call waits for its answer and throws Error: the broker's refusal, or kTimedOut. A call about several
// partitions or members throws the first failure, though other parts may have succeeded.
class Admin {
 public:
  // Throws kInvalidConfig. Connects on first use.
  explicit Admin(AdminOptions options = {});
  ~Admin();
  Admin(Admin&&) noexcept;
  Admin& operator=(Admin&&) noexcept;

  ClusterDescription describe_cluster();
  // As one node sees it, which needs no etcd.
  ClusterStatus cluster_status();

  // These three return once the moves have begun: cluster_status() tells when they have ended. Repeating a
  // call is safe, and changes the rate.

  // Moves every replica off a node, which may be down, and gives it no new ones until undrain_node().
  MovePlan drain_node(NodeId node, const MoveOptions& options = {});
  // Evens out replicas and preferred leaders among the nodes that serve, copying as few replicas as it can.
  MovePlan balance(const MoveOptions& options = {});
  // Gives `topics` that many replicas, or all but the internal topics if there are none, and then balances.
  MovePlan change_replica_count(const std::vector<std::string>& topics, std::int32_t replicas,
                                const MoveOptions& options = {});
  // Lets a drained node have replicas again. It moves none.
  void undrain_node(NodeId node);
  // Leaves the partitions that are still being copied where they were.
  MovePlan cancel_moves(bool dry_run = false);

  // These two return once the work has begun, and each node's DiskStatus tells when it has ended.

  // Has every serving node read and verify all its replicas, and repair what it finds.
  void scrub_cluster();
  // Gives up a partition's damaged records that no replica has, and returns their ranges. Readers then skip
  // them. With `force`, also those that a replica which does not answer may still have.
  std::vector<DamagedRange> accept_loss(const TopicPartition& where, bool force = false);

  TopicListing create_topic(const NewTopic& topic);
  // Sorted by name, internal topics included.
  std::vector<TopicListing> list_topics();
  TopicDescription describe_topic(const std::string& topic);
  // The same for many in one request, by name.
  std::map<std::string, TopicDescription> describe_topics(const std::vector<std::string>& topics);
  // Every setting, sorted by name.
  std::vector<ConfigEntry> describe_configs(const std::string& topic);
  // Makes all of the changes or none, and leaves other settings as they are.
  void incremental_alter_configs(const std::string& topic, const ConfigChanges& changes);
  // Grows the topic to `total` partitions. Keys then map to other partitions than before.
  void create_partitions(const std::string& topic, std::int32_t total);
  void delete_topic(const std::string& topic);

  // Removes the records below each offset, or all for kNoOffset. Returns each partition's new first offset.
  std::map<TopicPartition, Offset> delete_records(const std::map<TopicPartition, Offset>& before);
  std::map<TopicPartition, OffsetAndTimestamp> list_offsets(
      const std::map<TopicPartition, OffsetSpec>& specs,
      IsolationLevel isolation = IsolationLevel::kReadCommitted);
  // Counts from each offset on.
  std::map<TopicPartition, RecordCount> count_records(const std::map<TopicPartition, Offset>& from);
  // The bytes that each partition takes at its leader, without those whose leaders do not answer. A view has
  // none.
  std::map<PartitionIndex, std::int64_t> partition_sizes(const std::string& topic);
  // Has the brokers search for about a quarter of a second. To go on, call it again with the page's cursor.
  SearchPage search(const RecordSearch& search, const std::optional<std::string>& cursor = std::nullopt);

  // The definition cannot be changed later.
  TopicListing create_view(const std::string& name, const ViewDefinition& view);
  // Sorted by name. list_topics() has them too.
  std::vector<TopicListing> list_views();
  // These two throw kInvalidTopicException for a topic that is no view.
  TopicDescription describe_view(const std::string& name);
  void delete_view(const std::string& name);

  // Sorted by id.
  std::vector<ConsumerGroupListing> list_consumer_groups();
  // Throws kGroupIdNotFound.
  ConsumerGroupDescription describe_consumer_group(const std::string& group);
  // Each partition that the group subscribes to or has a commit in, sorted, as its coordinator measures it.
  // A view's long backlog is an estimate, which count_records() can take further; a coordinator that still
  // runs 0.1.0 does not mark it as one. Throws kGroupIdNotFound.
  std::vector<PartitionLag> consumer_group_lag(const std::string& group);
  // The latest 100, oldest first. Throws kGroupIdNotFound.
  std::vector<Rebalance> consumer_group_history(const std::string& group);
  // The members release their partitions, and neither they nor newcomers get any until the group is resumed.
  // Returns without waiting for that. Throws kGroupIdNotFound, or kInconsistentGroupProtocol for a classic
  // group that has members.
  void pause_consumer_group(const std::string& group);
  void resume_consumer_group(const std::string& group);
  // Every commit that the group has; none for an unknown group.
  std::map<TopicPartition, CommittedOffset> list_consumer_group_offsets(const std::string& group);
  // A classic group must have no members. Those of an incremental one start again from these offsets.
  void alter_consumer_group_offsets(const std::string& group,
                                    const std::map<TopicPartition, OffsetAndMetadata>& offsets);
  // The group must not subscribe to their topics.
  void delete_consumer_group_offsets(const std::string& group, const std::vector<TopicPartition>& partitions);
  // The group must have no members. Its offsets go with it.
  void delete_consumer_group(const std::string& group);
  // Evicts members at once. One that is still running is told `reason`, and joins again.
  void remove_members_from_consumer_group(const std::string& group,
                                          const std::vector<MemberToRemove>& members,
                                          const std::string& reason = "removed by an administrator");

  // Every setting of a consumer group or a queue, sorted by name. Neither call needs the group to exist yet.
  std::vector<ConfigEntry> describe_group_configs(const std::string& group);
  // Makes all of the changes or none, and leaves other settings as they are.
  void configure_group(const std::string& group, const ConfigChanges& changes);

  // Optional, since a queue's first worker creates it too. Throws kTopicAlreadyExists if the queue exists, or
  // kInconsistentGroupProtocol if a consumer group has its name.
  void create_queue(const NewQueue& queue);
  // Sorted by name.
  std::vector<QueueListing> list_queues();
  // Every record before an offset becomes finished, and every record from there on a new job. It creates the
  // queue, and adds the topics to it, if need be.
  void seek_queue(const std::string& queue, const std::map<TopicPartition, Offset>& offsets);
  // The next six throw kGroupIdNotFound if there is no such queue.
  QueueDescription describe_queue(const std::string& queue);
  void configure_queue(const std::string& queue, const ConfigChanges& changes);
  // A paused queue hands out no jobs. Workers can still acknowledge those that they hold.
  void pause_queue(const std::string& queue);
  void resume_queue(const std::string& queue);
  // Offers each dead letter once more, to this queue alone, and returns how many there are.
  std::int64_t redrive_queue(const std::string& queue);
  // It must have no workers. Its settings go with it, and its dead letters stay.
  void delete_queue(const std::string& queue);

  // The ids in these states, or all, that the caller may describe. Sorted.
  std::vector<TransactionDescription> list_transactions(const std::vector<TransactionState>& states = {});
  // Throws kTransactionalIdNotFound.
  TransactionDescription describe_transaction(const std::string& transactional_id);
  // Aborts the id's open transaction, as its timeout would, and returns it as it was. Throws
  // kTransactionalIdNotFound, or kInvalidTxnState if none is open.
  TransactionDescription abort_transaction(const std::string& transactional_id);

  // The topic defaults and log.level, sorted by name. Those that are set here hold for every node at once.
  std::vector<ConfigEntry> describe_cluster_configs();
  // Makes all of the changes or none.
  void configure_cluster(const ConfigChanges& changes);
  std::vector<Quota> list_quotas();
  // Leaves the quota's other limits as they are.
  void alter_quota(const QuotaChanges& changes);

  // Both throw if the source does not answer or refuses. A source's password or key is sent only over TLS or
  // to this machine. <baton/properties.h> reads a source from a file.
  MirrorPlan plan_mirror(const MirrorDefinition& mirror);
  MirrorPlan create_mirror(const MirrorDefinition& mirror);
  // Sorted by name.
  std::vector<MirrorStatus> list_mirrors();
  // The next four throw kResourceNotFound if there is no such mirror.
  MirrorStatus describe_mirror(const std::string& name);
  void alter_mirror(const std::string& name, const MirrorChanges& changes);
  // Waits until each topic is promoted or has a refusal, and returns those topics. It calls `on_waiting` with
  // them while some are neither.
  std::vector<MirroredTopic> promote_mirror(
      const std::string& name, const Promotion& promotion = {},
      const std::function<void(const std::vector<MirroredTopic>&)>& on_waiting = {});
  // Its topics must have been promoted or deleted.
  void delete_mirror(const std::string& name);

  // The rest throw kSecurityDisabled unless the broker has authentication.enable.

  // Creates the user, and then returns true, or changes its password.
  bool set_user(const std::string& name, const std::string& password);
  // Throws kResourceNotFound. The rules that name the user stay.
  void delete_user(const std::string& name);
  // Sorted, and without "admin".
  std::vector<std::string> list_users();
  // Adds none if one is invalid. Those that exist already are no error.
  void create_acls(const std::vector<Acl>& acls);
  std::vector<Acl> describe_acls(const AclFilter& filter = {});
  // Returns those that it deleted.
  std::vector<Acl> delete_acls(const AclFilter& filter);

 private:
  client::BlockingCluster& cluster() const;

  std::unique_ptr<client::BlockingCluster> cluster_;
};

}  // namespace baton
