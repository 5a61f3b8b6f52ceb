#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/access/rights.h"
#include "broker/cluster/cluster_admin.h"
#include "broker/sessions/fetch_session.h"
#include "broker/sessions/produce_session.h"
#include "broker/topics/topic_admin.h"
#include "coordinator/incremental/api.h"

namespace baton::broker {

class Broker;
class Feed;
struct GroupLag;

// Everything that a front door can ask for, as one caller may have it. A door only decodes, authenticates,
// calls this and encodes. docs/security.md lists the rights that each call needs.
//
// Cheap to copy, and thread-safe. The contracts are those of the parts that it passes each call on to.
class Api {
 public:
  template <typename T>
  using Each = std::vector<Result<T>>;

  Api(Broker& broker, Rights rights) : broker_(&broker), rights_(std::move(rights)) {}

  const Rights& rights() const { return rights_; }

  // For anybody who has logged in.
  NodeId node_id() const;
  const Uuid& cluster_id() const;
  NodeId controller_id() const;
  Status check_informed() const;
  std::shared_ptr<const Roster> roster() const;
  std::int64_t partition_count() const;
  // It needs no right, since only a client that was told the topic's id can ask.
  std::optional<std::string> name_of(const TopicId& id) const;

  // topics.cc. Whoever may not describe a topic does not learn whether it exists.
  std::vector<TopicPtr> topics() const;
  Result<TopicPtr> find_topic(std::string_view name) const;
  Result<TopicPtr> find_topic(const TopicId& id) const;
  // Only to tell where its partitions are. Anybody may ask that of the internal topic, since whoever lists
  // groups must know their coordinators, which are its leaders.
  Result<TopicPtr> locate_topic(std::string_view name) const;
  void find_or_create_topics(std::vector<std::string> names, Callback<Each<TopicPtr>> done) const;
  void create_topic(NewTopic topic, Callback<Result<TopicPtr>> done) const;
  Result<std::vector<DescribedSetting>> describe_settings(std::string_view topic) const;
  // Of a topic that this caller has just created. Empty without the right to see them.
  std::vector<DescribedSetting> settings_of(const TopicInfo& topic) const;
  void configure_topic(SettingChanges request, Callback<Status> done) const;
  void grow_topic(Growth growth, Callback<Status> done) const;
  void delete_topic(std::string name, TopicId id, Callback<Status> done) const;
  void delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done) const;

  // records.cc
  void new_producer_id(Callback<Result<ProducerId>> done) const;
  std::shared_ptr<ProduceSession> open_produce_session(std::shared_ptr<Executor> loop) const;
  std::shared_ptr<FetchSession> open_fetch_session(std::shared_ptr<Executor> loop) const;
  Result<std::shared_ptr<Feed>> open_feed(std::shared_ptr<Executor> loop,
                                          std::function<void()> on_news) const;
  void list_offsets(std::vector<OffsetQuery> queries, Callback<Each<FoundOffset>> done) const;
  Each<storage::EpochEnd> find_epoch_ends(std::vector<EpochQuery> queries) const;
  void count_records(std::vector<CountQuery> queries, Callback<Each<RecordCount>> done) const;
  void delete_records(std::vector<RecordCut> cuts, Callback<Each<Offset>> done) const;

  // groups.cc
  Result<NodeInfo> find_coordinator(std::string_view group) const;
  void join(coordinator::JoinRequest request, Callback<Result<coordinator::JoinReply>> done) const;
  void sync(coordinator::SyncRequest request, Callback<Result<coordinator::SyncReply>> done) const;
  void heartbeat(coordinator::HeartbeatRequest request, Callback<Status> done) const;
  void await_rebalance(coordinator::AwaitRebalanceRequest request, Callback<Status> done) const;
  void report(coordinator::MemberReport report, Callback<Result<coordinator::Outcomes>> done) const;
  // Has an effect only for the link of an attachment that was allowed.
  void detach(std::string group, std::string member, std::shared_ptr<coordinator::MemberLink> link) const;
  void consumer_heartbeat(coordinator::ConsumerHeartbeatRequest request,
                          Callback<Result<coordinator::ConsumerHeartbeatReply>> done) const;
  void leave(coordinator::LeaveRequest request, Callback<Result<coordinator::Outcomes>> done) const;
  void commit(coordinator::CommitRequest request, Callback<Result<coordinator::Outcomes>> done) const;
  void fetch_offsets(coordinator::FetchOffsetsRequest request,
                     Callback<Result<coordinator::FetchedOffsets>> done) const;
  // For clients that know only commits. A partition that was added after the group began consuming its topic
  // has its first offset in place of one, so that a consumer which would start at the end skips nothing.
  void fetch_starting_offsets(coordinator::FetchOffsetsRequest request,
                              Callback<Result<coordinator::FetchedOffsets>> done) const;
  void delete_offsets(coordinator::DeleteOffsetsRequest request,
                      Callback<Result<coordinator::Outcomes>> done) const;
  void list_groups(coordinator::ListGroupsRequest request,
                   Callback<Result<coordinator::GroupSummaries>> done) const;
  void describe_group(coordinator::DescribeGroupRequest request,
                      Callback<Result<coordinator::GroupDescription>> done) const;
  void history(coordinator::HistoryRequest request,
               Callback<Result<std::vector<coordinator::Rebalance>>> done) const;
  void measure_lag(std::string group, Callback<Result<GroupLag>> done) const;
  std::optional<std::int64_t> latest_lag(const std::string& group) const;
  void pause(coordinator::PauseRequest request, Callback<Status> done) const;
  void delete_group(coordinator::DeleteGroupRequest request, Callback<Status> done) const;

  // cluster.cc
  void cluster_status(Callback<Result<ClusterHealth>> done) const;
  void drain(NodeId node, MoveOptions options, Callback<Result<MovePlan>> done) const;
  void undrain(NodeId node, Callback<Status> done) const;
  void balance(Balancing request, Callback<Result<MovePlan>> done) const;
  void cancel_moves(bool validate_only, Callback<Result<MovePlan>> done) const;
  Result<std::vector<DescribedSetting>> node_settings() const;
  Result<std::string> render_metrics() const;
  // Without authentication, these six fail with kSecurityDisabled.
  void set_user(std::string name, std::string password, Callback<Result<bool>> done) const;
  void delete_user(std::string name, Callback<Status> done) const;
  void list_users(Callback<Result<std::vector<std::string>>> done) const;
  void create_acls(std::vector<Acl> acls, Callback<Status> done) const;
  void describe_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const;
  void delete_acls(AclFilter filter, Callback<Result<std::vector<Acl>>> done) const;

 private:
  Status to_manage_access(AclOperation operation) const;

  Broker* broker_;
  Rights rights_;
};

}  // namespace baton::broker
