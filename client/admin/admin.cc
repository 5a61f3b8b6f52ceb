// Admin's construction, and all its calls but those about consumer groups.
#include <baton/admin.h>

#include "base/acl_rules.h"
#include "base/credentials.h"
#include "base/text.h"
#include "baton/v1/access.pb.h"
#include "baton/v1/cluster.pb.h"
#include "client/admin/blocking_cluster.h"
#include "client/admin/settings.h"
#include "client/net/leaders.h"
#include "client/net/metadata_lag.h"
#include "client/net/rpc.h"
#include "client/properties.h"
#include "proto/acl_messages.h"
#include "proto/view_settings.h"

namespace baton {
namespace client {
namespace {

// Not in rpc.h, which would make every other file compile these messages.
BATON_METHOD(Access, SetUser);
BATON_METHOD(Access, DeleteUser);
BATON_METHOD(Access, ListUsers);
BATON_METHOD(Access, CreateAcls);
BATON_METHOD(Access, DescribeAcls);
BATON_METHOD(Access, DeleteAcls);
BATON_METHOD(Cluster, GetClusterStatus);
BATON_METHOD(Cluster, DrainNode);
BATON_METHOD(Cluster, UndrainNode);
BATON_METHOD(Cluster, BalanceCluster);
BATON_METHOD(Cluster, CancelMoves);
BATON_METHOD(Cluster, ScrubCluster);
BATON_METHOD(Cluster, AcceptLoss);

constexpr auto kInTurn = RetryPolicy::Repeats::kInTurn;

std::vector<NodeId> node_list(const google::protobuf::RepeatedField<std::int32_t>& nodes) {
  return {nodes.begin(), nodes.end()};
}

NodeState from_api(v1::NodeStatus::State state) {
  switch (state) {
    case v1::NodeStatus::STATE_STARTING:
      return NodeState::kStarting;
    case v1::NodeStatus::STATE_SERVING:
      return NodeState::kServing;
    case v1::NodeStatus::STATE_LEAVING:
      return NodeState::kLeaving;
    case v1::NodeStatus::STATE_UNREACHABLE:
      return NodeState::kUnreachable;
    default:
      return NodeState::kDown;
  }
}

MovePlan from_api(const v1::MovePlan& from) {
  MovePlan plan{.move_count = from.move_count(),
                .copy_count = from.copy_count(),
                .leader_change_count = from.leader_change_count(),
                .revision = from.revision()};
  for (const v1::PartitionMove& move : from.moves()) {
    plan.moves.push_back(
        {{move.topic(), move.partition()}, node_list(move.old_replicas()), node_list(move.new_replicas())});
  }
  return plan;
}

std::vector<DamagedRange> from_api(const google::protobuf::RepeatedPtrField<v1::DamagedRange>& from) {
  std::vector<DamagedRange> ranges;
  for (const v1::DamagedRange& range : from)
    ranges.push_back(
        {{range.topic(), range.partition()}, range.first_offset(), range.last_offset(), range.lost()});
  return ranges;
}

DiskStatus from_api(const v1::DiskStatus& disk) {
  return {.scrubbing = disk.scrubbing(),
          .scrubbed_bytes = disk.scrubbed_bytes(),
          .total_bytes = disk.total_bytes(),
          .unreadable_count = disk.unreadable_count(),
          .last_scrub = disk.has_last_scrub_ms() ? std::optional(disk.last_scrub_ms()) : std::nullopt,
          .repaired_count = disk.repaired_count(),
          .damage = from_api(disk.damage()),
          .damaged_count = disk.damaged_count()};
}

template <typename Request>
Request request_with(const MoveOptions& options) {
  Request request;
  request.mutable_options()->set_bytes_per_second(options.bytes_per_second);
  request.mutable_options()->set_validate_only(options.dry_run);
  return request;
}

std::string id_text(const std::string& bytes) {
  return TopicId::from_bytes(bytes).value_or(TopicId{}).to_string();
}

TopicPtr look_up(BlockingCluster& cluster, const std::string& name) {
  checked_topic(name);
  return cluster.run<TopicPtr>([&](Cluster& known, auto done) {
    return look_up_topic(known, name, cluster.deadline(), std::move(done));
  });
}

TopicPtr look_up_view(BlockingCluster& cluster, const std::string& name) {
  TopicPtr topic = look_up(cluster, name);
  if (!topic->view) raise(ErrorCode::kInvalidTopicException, "{} is a topic, not a view", quote(name));
  return topic;
}

TopicDescription description_of(const TopicInfo& topic) {
  return {{.name = topic.name,
           .id = topic.id.to_string(),
           .internal = topic.internal,
           .partition_count = static_cast<std::int32_t>(topic.partitions.size()),
           .replica_count = topic.replica_count,
           .view = topic.view},
          topic.partitions};
}

struct OffsetIn {
  TopicPartition where;
  Offset offset;
};

// Turns each of `asked` into a Question, waits for `ask(cluster, questions, done)`, and throws the first
// failure.
template <typename Question, typename Answer>
std::map<TopicPartition, Answer> await_answers(BlockingCluster& blocking, const auto& asked,
                                               const auto& ask) {
  std::vector<Question> questions;
  for (const auto& [where, what] : asked) questions.push_back({where, what});
  const auto answers = blocking.run<std::vector<Result<Answer>>>(
      [&](Cluster& cluster, auto done) { return ask(cluster, questions, std::move(done)); });
  std::map<TopicPartition, Answer> by_partition;
  for (std::size_t index = 0; index < answers.size(); ++index)
    by_partition.emplace(questions[index].where, value_or_raise(answers[index]));
  return by_partition;
}

void add_cut(v1::DeleteRecordsRequest& request, const OffsetIn& cut) {
  set_partition(*request.add_cuts(), cut.where).set_before_offset(cut.offset);
}

void add_count(v1::CountRecordsRequest& request, const OffsetIn& start) {
  set_partition(*request.add_queries(), start.where).set_offset(start.offset);
}

RecordCount read_count(const v1::RecordCount& part) {
  RecordCount count{.records = part.records(),
                    .estimated_records = part.estimated_records(),
                    .end_offset = part.high_watermark()};
  if (part.has_estimated_from()) count.estimated_from = part.estimated_from();
  if (part.has_first_timestamp_ms()) count.first_timestamp = part.first_timestamp_ms();
  return count;
}

template <typename Request>
Request with_filter(const AclFilter& filter) {
  Request request;
  v1::AclFilter& out = *request.mutable_filter();
  if (filter.user) out.set_user(checked_text("user", *filter.user));
  if (filter.resource_type) out.set_resource_type(static_cast<v1::Acl::ResourceType>(*filter.resource_type));
  if (filter.pattern_type) out.set_pattern_type(static_cast<v1::Acl::PatternType>(*filter.pattern_type));
  if (filter.name) out.set_name(checked_text("name", *filter.name));
  if (filter.operation) out.set_operation(static_cast<v1::Acl::Operation>(*filter.operation));
  if (filter.permission) out.set_permission(static_cast<v1::Acl::Permission>(*filter.permission));
  if (filter.host) out.set_host(checked_text("host", *filter.host));
  out.set_covering(filter.covering);
  return request;
}

std::vector<Acl> acls_in(const auto& response) {
  std::vector<Acl> acls;
  for (const v1::Acl& acl : response.acls()) acls.push_back(decode_acl(acl));
  return acls;
}

}  // namespace

PropertyTable properties_of(AdminOptions& options) {
  PropertyTable table = PropertyTable::common(options);
  table.add("default.api.timeout.ms", options.timeout, Millis(1));
  table.add("fail.fast", options.fail_fast);
  return table;
}

std::string checked_text(std::string_view what, const std::string& text) {
  if (!is_utf8(text)) raise(ErrorCode::kInvalidArgument, "the {} {} is not UTF-8", what, quote(text));
  return text;
}

std::string checked_topic(const std::string& name) {
  value_or_raise(check_topic_name(name));
  return name;
}

}  // namespace client

namespace rpc = client::rpc;
using client::checked_topic;
using client::Cluster;
using client::kInTurn;
using client::value_or_raise;

void AdminOptions::set(std::string_view name, std::string_view value) {
  client::properties_of(*this).set(name, value);
}

Admin::Admin(AdminOptions options) {
  client::properties_of(options).check();
  cluster_ = std::make_unique<client::BlockingCluster>(options);
}

Admin::~Admin() = default;
Admin::Admin(Admin&&) noexcept = default;
Admin& Admin::operator=(Admin&&) noexcept = default;

client::BlockingCluster& Admin::cluster() const {
  if (!cluster_) client::raise(ErrorCode::kIllegalState, "the admin client was moved from");
  return *cluster_;
}

ClusterDescription Admin::describe_cluster() {
  const auto response = cluster().ask_for_nodes(cluster().deadline());
  ClusterDescription description{.cluster_id = response.cluster_id(), .controller = response.controller_id()};
  for (const v1::Node& node : response.nodes()) description.nodes.push_back({node.id(), node.address()});
  return description;
}

std::string_view to_string(NodeState state) {
  switch (state) {
    case NodeState::kDown:
      return "down";
    case NodeState::kStarting:
      return "starting";
    case NodeState::kServing:
      return "serving";
    case NodeState::kLeaving:
      return "leaving";
    case NodeState::kUnreachable:
      return "unreachable";
  }
  return "unknown";
}

ClusterStatus Admin::cluster_status() {
  const auto response = cluster().call_any(client::kGetClusterStatus, {});
  ClusterStatus status{.cluster_id = response.cluster_id(),
                       .controller = response.controller_id(),
                       .revision = response.revision(),
                       .partition_count = response.partition_count(),
                       .offline_count = response.offline_count(),
                       .unwritable_count = response.unwritable_count(),
                       .under_replicated_count = response.under_replicated_count(),
                       .moving_count = response.moving_count(),
                       .unsettled_count = response.unsettled_count(),
                       .move_bytes_per_second = response.move_bytes_per_second(),
                       .feature_level = response.feature_level()};
  for (const v1::NodeStatus& node : response.nodes()) {
    status.nodes.push_back({.id = node.id(),
                            .address = node.address(),
                            .state = client::from_api(node.state()),
                            .draining = node.draining(),
                            .replica_count = node.replica_count(),
                            .leader_count = node.leader_count(),
                            .version = node.version(),
                            .feature_level = node.feature_level(),
                            .rack = node.rack()});
    if (node.has_disk()) status.nodes.back().disk = client::from_api(node.disk());
  }
  for (const v1::PartitionStatus& partition : response.unsettled()) {
    status.unsettled.push_back({.where = {partition.topic(), partition.partition()},
                                .leader = partition.leader(),
                                .replicas = client::node_list(partition.replicas()),
                                .in_sync_replicas = client::node_list(partition.in_sync_replicas()),
                                .target = client::node_list(partition.target()),
                                .writable = partition.writable()});
  }
  for (const v1::Problem& problem : response.problems())
    status.problems.push_back({problem.kind(), problem.node(), problem.cause(), problem.remedy()});
  return status;
}

MovePlan Admin::drain_node(NodeId node, const MoveOptions& options) {
  auto request = client::request_with<v1::DrainNodeRequest>(options);
  request.set_node(node);
  return client::from_api(cluster().change_at_any(client::kDrainNode, std::move(request), kInTurn).plan());
}

MovePlan Admin::balance(const MoveOptions& options) {
  auto request = client::request_with<v1::BalanceClusterRequest>(options);
  return client::from_api(
      cluster().change_at_any(client::kBalanceCluster, std::move(request), kInTurn).plan());
}

MovePlan Admin::change_replica_count(const std::vector<std::string>& topics, std::int32_t replicas,
                                     const MoveOptions& options) {
  auto request = client::request_with<v1::BalanceClusterRequest>(options);
  request.set_replicas(replicas);
  for (const std::string& topic : topics) request.add_topics(client::checked_topic(topic));
  return client::from_api(
      cluster().change_at_any(client::kBalanceCluster, std::move(request), kInTurn).plan());
}

void Admin::undrain_node(NodeId node) {
  v1::UndrainNodeRequest request;
  request.set_node(node);
  cluster().change_at_any(client::kUndrainNode, std::move(request), kInTurn);
}

MovePlan Admin::cancel_moves(bool dry_run) {
  v1::CancelMovesRequest request;
  request.set_validate_only(dry_run);
  return client::from_api(cluster().change_at_any(client::kCancelMoves, std::move(request), kInTurn).plan());
}

void Admin::scrub_cluster() { cluster().change_at_any(client::kScrubCluster, {}, kInTurn); }

std::vector<DamagedRange> Admin::accept_loss(const TopicPartition& where, bool force) {
  v1::AcceptLossRequest request;
  request.set_topic(checked_topic(where.topic));
  request.set_partition(where.partition);
  request.set_force(force);
  return client::from_api(cluster().change_at_any(client::kAcceptLoss, std::move(request)).ranges());
}

TopicListing Admin::create_topic(const NewTopic& topic) {
  v1::CreateTopicRequest request;
  request.set_name(checked_topic(topic.name));
  if (topic.partitions) request.set_partitions(*topic.partitions);
  if (topic.replicas) request.set_replicas(*topic.replicas);
  client::copy_settings(topic.configs, *request.mutable_settings());
  const auto response = cluster().change_at_any(rpc::kCreateTopic, std::move(request));
  std::optional<ViewDefinition> view;
  if (const ViewSettings settings(topic.configs.begin(), topic.configs.end()); defines_view(settings)) {
    view = value_or_raise(view_of_settings(settings));
  }
  return {.name = topic.name,
          .id = client::id_text(response.id()),
          .partition_count = response.partitions(),
          .replica_count = response.replicas(),
          .view = view};
}

std::vector<TopicListing> Admin::list_topics() {
  v1::MetadataRequest request;
  request.set_all_topics(true);
  request.set_omit_partitions(true);
  const auto response = cluster().call_any(rpc::kMetadata, std::move(request));
  std::vector<TopicListing> topics;
  for (const v1::TopicMetadata& topic : response.topics()) {
    topics.push_back({.name = topic.name(),
                      .id = client::id_text(topic.id()),
                      .internal = topic.internal(),
                      .partition_count = topic.partition_count(),
                      .replica_count = topic.replica_count(),
                      .view = client::view_of(topic)});
  }
  return topics;
}

TopicDescription Admin::describe_topic(const std::string& topic) {
  return client::description_of(*client::look_up(cluster(), topic));
}

std::map<std::string, TopicDescription> Admin::describe_topics(const std::vector<std::string>& topics) {
  for (const std::string& name : topics) checked_topic(name);
  const auto lookups = cluster().run<client::TopicLookups>([&](Cluster& known, auto done) {
    return client::look_up_topics(known, topics, cluster().deadline(), std::move(done));
  });
  std::map<std::string, TopicDescription> described;
  for (const std::string& name : topics)
    described[name] = client::description_of(*value_or_raise(lookups.at(name)));
  return described;
}

std::vector<ConfigEntry> Admin::describe_configs(const std::string& topic) {
  v1::DescribeTopicSettingsRequest request;
  request.set_name(checked_topic(topic));
  using Response = v1::DescribeTopicSettingsResponse;
  const auto response = cluster().call<Response>([&](Cluster& view, auto done) {
    const auto ask = [&view, &request, deadline = cluster().deadline()](client::Callback<Response> answered) {
      return view.call_any(rpc::kDescribeTopicSettings, request, deadline, std::move(answered));
    };
    return client::outwait_lag<Response>(view, ask, client::says_topic_is_missing<Response>, std::move(done));
  });
  return client::entries_of(response.settings());
}

void Admin::incremental_alter_configs(const std::string& topic, const ConfigChanges& changes) {
  v1::ConfigureTopicRequest request;
  request.set_name(checked_topic(topic));
  client::copy_changes(changes, request);
  cluster().change_at_any(rpc::kConfigureTopic, std::move(request), kInTurn);
}

void Admin::create_partitions(const std::string& topic, std::int32_t total) {
  v1::GrowTopicRequest request;
  request.set_name(checked_topic(topic));
  request.set_partitions(total);
  cluster().change_at_any(rpc::kGrowTopic, std::move(request));
}

void Admin::delete_topic(const std::string& topic) {
  v1::DeleteTopicRequest request;
  request.set_name(checked_topic(topic));
  cluster().change_at_any(rpc::kDeleteTopic, std::move(request));
}

TopicListing Admin::create_view(const std::string& name, const ViewDefinition& view) {
  const ViewSettings settings = value_or_raise(settings_of_view(view));
  return create_topic({.name = name, .configs = {settings.begin(), settings.end()}});
}

std::vector<TopicListing> Admin::list_views() {
  std::vector<TopicListing> views = list_topics();
  std::erase_if(views, [](const TopicListing& topic) { return !topic.view; });
  return views;
}

TopicDescription Admin::describe_view(const std::string& name) {
  return client::description_of(*client::look_up_view(cluster(), name));
}

// The id keeps a topic that has taken the view's name meanwhile from being deleted.
void Admin::delete_view(const std::string& name) {
  const client::TopicPtr view = client::look_up_view(cluster(), name);
  v1::DeleteTopicRequest request;
  request.set_name(name);
  request.set_id(std::string(view->id.raw()));
  cluster().change_at_any(rpc::kDeleteTopic, std::move(request));
}

std::map<TopicPartition, Offset> Admin::delete_records(const std::map<TopicPartition, Offset>& before) {
  return client::await_answers<client::OffsetIn, Offset>(
      cluster(), before, [this](Cluster& view, const auto& cuts, auto done) {
        return client::ask_about_each<Offset>(
            view, rpc::kDeleteRecords, cuts, cluster().deadline(), client::add_cut,
            [](const v1::DeleteRecordsResponse& response) -> const auto& { return response.results(); },
            [](const v1::RecordCutResult& result) { return result.start_offset(); }, std::move(done));
      });
}

std::map<TopicPartition, RecordCount> Admin::count_records(const std::map<TopicPartition, Offset>& from) {
  return client::await_answers<client::OffsetIn, RecordCount>(
      cluster(), from, [this](Cluster& view, const auto& starts, auto done) {
        return client::ask_about_each<RecordCount>(
            view, rpc::kCountRecords, starts, cluster().deadline(), client::add_count,
            [](const v1::CountRecordsResponse& response) -> const auto& { return response.counts(); },
            client::read_count, std::move(done));
      });
}

std::map<TopicPartition, OffsetAndTimestamp> Admin::list_offsets(
    const std::map<TopicPartition, OffsetSpec>& specs, IsolationLevel isolation) {
  return client::await_answers<client::OffsetLookup, OffsetAndTimestamp>(
      cluster(), specs, [this, isolation](Cluster& view, const auto& lookups, auto done) {
        return client::list_offsets(view, lookups, isolation, cluster().deadline(), std::move(done));
      });
}

bool Admin::set_user(const std::string& name, const std::string& password) {
  value_or_raise(check_user_name(name));
  value_or_raise(check_password(password));
  if (!cluster().has_tls())
    client::raise(ErrorCode::kSecurityDisabled,
                  "a password is only ever sent over TLS, and this client has none");
  v1::SetUserRequest request;
  request.set_name(name);
  request.set_password(password);
  return cluster().change_at_any(client::kSetUser, std::move(request)).created();
}

void Admin::delete_user(const std::string& name) {
  value_or_raise(check_user_name(name));
  v1::DeleteUserRequest request;
  request.set_name(name);
  cluster().change_at_any(client::kDeleteUser, std::move(request));
}

std::vector<std::string> Admin::list_users() {
  const auto response = cluster().call_any(client::kListUsers, {});
  return {response.names().begin(), response.names().end()};
}

void Admin::create_acls(const std::vector<Acl>& acls) {
  v1::CreateAclsRequest request;
  for (const Acl& acl : acls) {
    value_or_raise(check_acl(acl));
    encode_acl(acl, *request.add_acls());
  }
  cluster().change_at_any(client::kCreateAcls, std::move(request), kInTurn);
}

std::vector<Acl> Admin::describe_acls(const AclFilter& filter) {
  return client::acls_in(
      cluster().call_any(client::kDescribeAcls, client::with_filter<v1::DescribeAclsRequest>(filter)));
}

std::vector<Acl> Admin::delete_acls(const AclFilter& filter) {
  return client::acls_in(
      cluster().change_at_any(client::kDeleteAcls, client::with_filter<v1::DeleteAclsRequest>(filter)));
}

}  // namespace baton
