#include "broker/topics/topic_designer.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "broker/metadata/changes.h"
#include "broker/planning/elections.h"
#include "proto/view_settings.h"

namespace baton::broker {
namespace {

// Some admin clients cannot leave the counts out, so the right ones are accepted.
Status check_shape(const NewTopic& request, const TopicInfo& view) {
  if (request.placement) {
    return fail(ErrorCode::kInvalidReplicaAssignment,
                "a view is where its source is, and cannot be assigned to nodes");
  }
  if (request.partitions.value_or(view.partition_count) != view.partition_count) {
    return fail(ErrorCode::kInvalidPartitions,
                "the view has {} partitions, its source's times its lanes, and cannot have {}",
                view.partition_count, *request.partitions);
  }
  if (request.replicas.value_or(view.replica_count()) != view.replica_count()) {
    return fail(ErrorCode::kInvalidReplicationFactor,
                "the view has its source's {} replicas, and cannot have {}", view.replica_count(),
                *request.replicas);
  }
  return {};
}

}  // namespace

Result<TopicInfo> TopicDesigner::design_topic(const NewTopic& request) const {
  if (request.placement && (request.partitions || request.replicas)) {
    return fail(ErrorCode::kInvalidRequest,
                "a topic whose partitions are assigned to nodes takes no count of partitions or replicas");
  }
  const std::int32_t count = request.placement ? static_cast<std::int32_t>(request.placement->size())
                                               : request.partitions.value_or(settings_.num_partitions);
  if (count < 1)
    return fail(ErrorCode::kInvalidPartitions, "a topic needs at least 1 partition, not {}", count);
  if (!is_internal_topic(request.name)) BATON_TRY(check_room_for(count));
  BATON_TRY(resolve_topic_config(defaults(), request.settings));

  const TopicInfo empty{
      .name = request.name, .id = Uuid::random(), .settings = request.settings, .mirror = request.mirror};
  if (request.placement) {
    BATON_TRY(check_placement(*request.placement, request.placement->front().size()));
    return with_partitions(empty, *request.placement);
  }
  const std::int32_t replicas = request.replicas.value_or(settings_.cluster.default_replicas);
  BATON_ASSIGN(const Placement placement,
               place_partitions(*catalog_.roster(), count, replicas, catalog_.partition_count()));
  return with_partitions(empty, placement);
}

Result<TopicPtr> TopicDesigner::find_source(const NewTopic& request) const {
  if (!defines_view(request.settings)) return nullptr;
  BATON_ASSIGN(const ViewDefinition view, view_of_settings(request.settings));
  const Result<TopicPtr> source = catalog_.find(view.source);
  if (!source) {
    return fail(ErrorCode::kInvalidConfig, "the view's source, topic {}, does not exist", quote(view.source));
  }
  if (is_internal_topic(view.source)) {
    return fail(ErrorCode::kInvalidConfig, "topic {} is Baton's own, and can have no views",
                quote(view.source));
  }
  BATON_TRY(
      refuse_view(**source, ErrorCode::kInvalidConfig, "it can have no views; use that topic as the source"));
  return source;
}

Result<TopicInfo> TopicDesigner::design_view(const NewTopic& request, const TopicInfo& source) const {
  TopicInfo view{.name = request.name, .id = Uuid::random()};
  BATON_ASSIGN(view.view, view_of_settings(request.settings));
  BATON_ASSIGN(view.settings, settings_of_view(*view.view));
  BATON_TRY(check_room_for(std::int64_t{source.partition_count} * view.view->lanes));
  view.follow(source);
  BATON_TRY(check_shape(request, view));
  BATON_TRY(check_tombstones(view, source));
  return view;
}

Result<TopicInfo> TopicDesigner::design_growth(const TopicInfo& topic, const Growth& growth) const {
  BATON_TRY(refuse_view(topic, ErrorCode::kInvalidPartitions, "it grows only when that topic does"));
  if (growth.partitions <= topic.partition_count) {
    return fail(ErrorCode::kInvalidPartitions,
                "topic {} has {} partitions and can only grow, so it cannot have {}", quote(topic.name),
                topic.partition_count, growth.partitions);
  }
  const std::int32_t added = growth.partitions - topic.partition_count;
  std::int64_t with_lanes = added;
  for (const TopicPtr& view : catalog_.views_of(topic.name))
    with_lanes += std::int64_t{added} * view->view->lanes;
  BATON_TRY(check_room_for(with_lanes));
  if (growth.placement) {
    if (std::ssize(*growth.placement) != added) {
      return fail(ErrorCode::kInvalidReplicaAssignment,
                  "{} partitions are added, but {} are assigned to nodes", added, growth.placement->size());
    }
    BATON_TRY(check_placement(*growth.placement, static_cast<std::size_t>(topic.replica_count())));
    return with_partitions(topic, *growth.placement);
  }
  BATON_ASSIGN(const Placement placement, place_added_partitions(*catalog_.roster(), topic, added));
  return with_partitions(topic, placement);
}

Result<TopicInfo> TopicDesigner::design_settings(const TopicInfo& current,
                                                 const SettingChanges& request) const {
  BATON_TRY(refuse_view(current, ErrorCode::kInvalidConfig, "its settings are fixed; make another view"));
  TopicInfo topic = current;
  BATON_ASSIGN(topic.settings, apply_changes(defaults(), current.settings, request));
  BATON_TRY(check_level(topic.settings));
  if (!config_of(current).log.compact) {
    for (const TopicPtr& view : catalog_.views_of(topic.name)) BATON_TRY(check_tombstones(*view, topic));
  }
  const storage::LogConfig log = config_of(topic).log;
  if (is_internal_topic(topic.name) &&
      (log.delete_old || !log.compact || !topic.settings.contains("cleanup.policy")))
    return fail(ErrorCode::kInvalidConfig, "cleanup.policy of topic {} must stay compact", quote(topic.name));
  return topic;
}

TopicInfo TopicDesigner::with_partitions(const TopicInfo& topic, const Placement& placement) const {
  const TopicConfig config = config_of(topic);
  const auto roster = catalog_.roster();
  std::vector<PartitionState> added;
  for (const std::vector<NodeId>& nodes : placement) {
    added.push_back(new_partition_state(nodes, *roster, config.min_in_sync_replicas));
  }
  return changes::with_partitions(topic, added);
}

Status TopicDesigner::check_placement(const Placement& placement, std::size_t replicas) const {
  const auto roster = catalog_.roster();
  for (const std::vector<NodeId>& nodes : placement) {
    BATON_TRY(check_replicas(*roster, nodes));
    if (nodes.size() != replicas)
      return fail(ErrorCode::kInvalidReplicaAssignment,
                  "each partition must be assigned to {} different node{}", replicas,
                  replicas > 1 ? "s" : "");
  }
  return {};
}

Status TopicDesigner::check_level(const SettingMap& settings) const {
  const auto roster = catalog_.roster();
  for (const auto& [name, value] : settings)
    BATON_TRY(roster->require_level(level_needed_by(name, value), fmt::format("{}={}", name, quote(value))));
  return {};
}

Status TopicDesigner::check_tombstones(const TopicInfo& view, const TopicInfo& source) const {
  const bool is_compacted = config_of(source).log.compact;
  if (!is_compacted || !lacks_tombstone_choice(*view.view)) return {};
  return fail(
      ErrorCode::kInvalidConfig,
      "view {} matches by header, so on the compacted topic {} it must be created with {} "
      "(--tombstones): 'all' passes on every deletion, and so shows keys and headers that the view hides; "
      "'matching' hides deletions without the headers, so a table keeps their keys",
      quote(view.name), quote(source.name), kViewTombstonesSetting);
}

Status TopicDesigner::check_room_for(std::int64_t more_partitions) const {
  std::int64_t held = catalog_.partition_count();
  for (const std::string_view name : kInternalTopics) {
    if (const Result<TopicPtr> internal = catalog_.find(name)) held -= (*internal)->partition_count;
  }
  if (held + more_partitions <= settings_.max_partitions) return {};
  return fail(ErrorCode::kInvalidPartitions,
              "no room for {} more partitions: there are {}, and max.partitions is {}", more_partitions, held,
              settings_.max_partitions);
}

}  // namespace baton::broker
