// Admin's construction, and its calls about the cluster and topics. groups.cc and moves.cc have the rest.
#include <baton/admin.h>

#include "client/admin/blocking_cluster.h"
#include "client/net/lag.h"
#include "client/net/leaders.h"
#include "client/net/rpc.h"
#include "client/properties.h"
#include "proto/support/text.h"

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

// Asks each leader to cut its partitions, and stores their new first offsets in `starts`.
LeaderExchange cut_exchange(Cluster& cluster, const std::vector<TopicPartition>& partitions,
                            const std::vector<Offset>& cuts, std::vector<Offset>& starts) {
  return [&](const Node& node, const std::vector<std::size_t>& indexes, Instant deadline,
             Callback<std::vector<Status>> answered) {
    v1::DeleteRecordsRequest request;
    for (const std::size_t index : indexes) {
      v1::RecordCut& cut = *request.add_cuts();
      cut.set_topic(partitions[index].topic);
      cut.set_partition(partitions[index].partition);
      cut.set_before_offset(cuts[index]);
    }
    const auto on_response = [&starts, indexes, answered](Result<v1::DeleteRecordsResponse> response) {
      if (!response) return answered(std::unexpected(std::move(response).error()));
      answered(
          read_parts(response->results(), indexes, [&](std::size_t index, const v1::RecordCutResult& result) {
            starts[index] = result.start_offset();
          }));
    };
    return cluster.call_once(node, rpc::kDeleteRecords, request, deadline, on_response);
  };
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
  return {.name = topic.name,
          .id = client::id_text(response.id()),
          .partition_count = response.partitions(),
          .replica_count = response.replicas()};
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
                      .replica_count = topic.replica_count()});
  }
  return topics;
}

TopicDescription Admin::describe_topic(const std::string& topic) {
  checked_topic(topic);
  const auto info = cluster().run<client::TopicPtr>([&](Cluster& view, auto done) {
    return client::look_up_topic(view, topic, cluster().deadline(), std::move(done));
  });
  return {{.name = info->name,
           .id = info->id.to_string(),
           .internal = info->internal,
           .partition_count = static_cast<std::int32_t>(info->partitions.size()),
           .replica_count = info->replica_count},
          info->partitions};
}

std::vector<ConfigEntry> Admin::describe_configs(const std::string& topic) {
  v1::DescribeTopicSettingsRequest request;
  request.set_name(checked_topic(topic));
  using Response = v1::DescribeTopicSettingsResponse;
  const auto response = client::BlockingCluster::checked(cluster().run<Response>([&](Cluster& view,
                                                                                     auto done) {
    const auto ask = [&view, &request, deadline = cluster().deadline()](client::Callback<Response> answered) {
      return view.call_any(rpc::kDescribeTopicSettings, request, deadline, std::move(answered));
    };
    return client::outwait_lag<Response>(view, ask, client::says_topic_is_missing<Response>, std::move(done));
  }));
  std::vector<ConfigEntry> entries;
  for (const v1::Setting& setting : response.settings()) {
    entries.push_back({setting.name(), setting.value(), client::source_of(setting)});
  }
  return entries;
}

void Admin::incremental_alter_configs(const std::string& topic, const ConfigChanges& changes) {
  v1::ConfigureTopicRequest request;
  request.set_name(checked_topic(topic));
  client::copy_settings(changes.set, *request.mutable_set());
  for (const std::string& name : changes.reset) request.add_reset(client::checked_text("setting", name));
  cluster().change_at_any(rpc::kConfigureTopic, std::move(request), client::Patience::Repeats::kInTurn);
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

std::map<TopicPartition, Offset> Admin::delete_records(const std::map<TopicPartition, Offset>& before) {
  std::vector<TopicPartition> partitions;
  std::vector<Offset> cuts;
  for (const auto& [where, offset] : before) {
    partitions.push_back(where);
    cuts.push_back(offset);
  }
  std::vector<Offset> starts(partitions.size());
  const auto statuses = cluster().run<std::vector<Status>>([&](Cluster& view, auto done) {
    return ask_leaders(view, partitions, cluster().deadline(),
                       client::cut_exchange(view, partitions, cuts, starts), std::move(done));
  });
  std::map<TopicPartition, Offset> result;
  for (std::size_t index = 0; index < partitions.size(); ++index) {
    value_or_raise(statuses[index]);
    result.emplace_hint(result.end(), partitions[index], starts[index]);
  }
  return result;
}

std::map<TopicPartition, OffsetAndTimestamp> Admin::list_offsets(
    const std::map<TopicPartition, OffsetSpec>& specs) {
  std::vector<client::OffsetLookup> lookups;
  for (const auto& [where, spec] : specs) lookups.push_back({where, spec});
  const auto found = cluster().run<std::vector<Result<OffsetAndTimestamp>>>([&](Cluster& view, auto done) {
    return client::list_offsets(view, lookups, cluster().deadline(), std::move(done));
  });
  std::map<TopicPartition, OffsetAndTimestamp> result;
  for (std::size_t index = 0; index < lookups.size(); ++index) {
    result.emplace_hint(result.end(), lookups[index].where, value_or_raise(found[index]));
  }
  return result;
}

}  // namespace baton
