// Admin's construction, and its calls about the cluster, topics and views. Its neighbours have the rest.
#include <baton/admin.h>

#include "base/text.h"
#include "client/admin/blocking_cluster.h"
#include "client/net/metadata_lag.h"
#include "client/net/rpc.h"
#include "client/properties.h"
#include "proto/view_settings.h"

namespace baton {
namespace client {
namespace {

std::string id_text(const std::string& bytes) {
  return TopicId::from_bytes(bytes).value_or(TopicId{}).to_string();
}

void copy_settings(const std::map<std::string, std::string>& from,
                   google::protobuf::Map<std::string, std::string>& to) {
  for (const auto& [name, value] : from) to[checked_text("setting", name)] = checked_text("value", value);
}

ConfigEntry::Source source_of(const v1::Setting& setting) {
  if (setting.source() == v1::Setting::SOURCE_TOPIC) return ConfigEntry::Source::kTopic;
  return setting.source() == v1::Setting::SOURCE_NODE ? ConfigEntry::Source::kNode
                                                      : ConfigEntry::Source::kDefault;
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
  std::vector<ConfigEntry> entries;
  for (const v1::Setting& setting : response.settings()) {
    entries.push_back(
        {setting.name(), setting.value(), client::source_of(setting), !setting.has_no_effect()});
  }
  return entries;
}

void Admin::incremental_alter_configs(const std::string& topic, const ConfigChanges& changes) {
  v1::ConfigureTopicRequest request;
  request.set_name(checked_topic(topic));
  client::copy_settings(changes.set, *request.mutable_set());
  for (const std::string& name : changes.reset) request.add_reset(client::checked_text("setting", name));
  cluster().change_at_any(rpc::kConfigureTopic, std::move(request), client::RetryPolicy::Repeats::kInTurn);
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

}  // namespace baton
