#include "broker/topics/topic_admin.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/server/log.h"
#include "base/text.h"
#include "broker/metadata/changes.h"
#include "broker/planning/elections.h"
#include "coordinator/runtime/state_log.h"
#include "proto/view_settings.h"

namespace baton::broker {
namespace {

constexpr std::string_view kCleanupPolicy = "cleanup.policy";

// It begins on one node, and the controller grows it.
NewTopic offsets_topic(std::int32_t partitions, NodeId node) {
  constexpr int kSegmentBytes = 32 << 20;  // Small, since only closed segments are compacted.
  return {.name = std::string(kOffsetsTopic),
          .settings = {{std::string(kCleanupPolicy), "compact"},
                       {"segment.bytes", std::to_string(kSegmentBytes)},
                       {"max.message.bytes", std::to_string(coordinator::kMaxStateBatchBytes)}},
          .placement = Placement(static_cast<std::size_t>(partitions), {node})};
}

// A live node has every log open, if only as an empty one.
std::vector<NodeId> nodes_with_logs(const TopicInfo& topic, const Roster& roster) {
  std::set<NodeId> nodes;
  for (const auto& [id, node] : roster.nodes) nodes.insert(id);
  for (PartitionIndex index = 0; index < topic.partition_count; ++index) {
    const PartitionState& state = topic.partition(index);
    for (const auto* some : {&state.replicas, &state.target, &state.erasing})
      nodes.insert(some->begin(), some->end());
  }
  return {nodes.begin(), nodes.end()};
}

Status refuse_source(const TopicInfo& topic, const std::vector<TopicPtr>& views) {
  if (views.empty()) return {};
  const std::string others = views.size() > 1 ? fmt::format(" and {} more", views.size() - 1) : "";
  return fail(ErrorCode::kInvalidRequest, "topic {} is the source of view {}{}; delete its views first",
              quote(topic.name), quote(views.front()->name), others);
}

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

TopicAdmin::TopicAdmin(MetadataWriter& writer, const Catalog& catalog, const NodeSettings& settings,
                       ClusterClock& clock, LogRemover remove_logs)
    : writer_(writer),
      catalog_(catalog),
      settings_(settings),
      remove_logs_(std::move(remove_logs)),
      bans_(writer, catalog, clock) {}

Status TopicAdmin::start() {
  clear_leftovers();
  const std::int32_t wanted = settings_.coordinator.offsets_partitions;
  BATON_ASSIGN(const TopicPtr offsets, find_or_create_one(offsets_topic(wanted, settings_.node_id)));
  if (offsets->partition_count == wanted) return {};
  return fail(ErrorCode::kInvalidConfig, "offsets.topic.num.partitions is {}, but this {} fixed it at {}",
              wanted, settings_.cluster.is_clustered() ? "cluster" : "data folder", offsets->partition_count);
}

void TopicAdmin::clear_leftovers_soon() {
  if (is_clearing_due_.exchange(true)) return;
  queue_.pool().post([this] {
    is_clearing_due_ = false;
    clear_leftovers();
  });
}

void TopicAdmin::share_bans_soon() {
  queue_.pool().post([this] { bans_.share(); });
}

void TopicAdmin::stop() { queue_.pool().stop(); }

void TopicAdmin::create_topic(NewTopic topic, Callback<Result<TopicPtr>> done) {
  queue_.run([this, topic = std::move(topic)] { return create(topic, Origin::kExplicit); }, std::move(done));
}

void TopicAdmin::configure_topic(SettingChanges request, Callback<Status> done) {
  queue_.run([this, request = std::move(request)] { return configure(request); }, std::move(done));
}

void TopicAdmin::grow_topic(Growth growth, Callback<Status> done) {
  queue_.run([this, growth = std::move(growth)] { return grow(growth); }, std::move(done));
}

void TopicAdmin::delete_topic(std::string name, TopicId id, Callback<Status> done) {
  const auto find = [this, name = std::move(name), id]() -> Result<TopicPtr> {
    BATON_ASSIGN(TopicPtr topic, catalog_.find(name));
    BATON_TRY(check_topic_id(*topic, id));
    return topic;
  };
  const auto find_and_remove = [this, find]() -> Status {
    BATON_TRY(remove(find));
    return {};
  };
  queue_.run(find_and_remove, std::move(done));
}

void TopicAdmin::delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done) {
  queue_.run([this, id] { return remove([&] { return catalog_.find(id); }); }, std::move(done));
}

void TopicAdmin::find_or_create(std::vector<std::string> names,
                                Callback<std::vector<Result<TopicPtr>>> done) {
  auto topics = outcome_of_each(names, [this](const std::string& name) { return catalog_.find(name); });
  const auto is_missing = [](const Result<TopicPtr>& topic) {
    return !topic && topic.error().code == ErrorCode::kUnknownTopicOrPartition;
  };
  if (!settings_.auto_create_topics || std::ranges::none_of(topics, is_missing)) {
    done(std::move(topics));
    return;
  }
  queue_.run_each(
      std::move(names), [this](const std::string& name) { return find_or_create_one({.name = name}); },
      std::move(done));
}

Result<TopicPtr> TopicAdmin::find_or_create_one(const NewTopic& request) {
  if (Result<TopicPtr> found = catalog_.find(request.name)) return found;
  // Asking the store each time would let a waiting producer keep it busy.
  if (const Status allowed = bans_.check(request.name); !allowed) {
    bans_.note_asked_for(request.name);
    return std::unexpected(allowed.error());
  }
  Result<TopicPtr> created = create(request, Origin::kAutomatic);
  const bool was_overtaken = !created && created.error().code == ErrorCode::kTopicAlreadyExists;
  return was_overtaken ? catalog_.find(request.name) : created;
}

Result<TopicPtr> TopicAdmin::create(const NewTopic& request, Origin origin) {
  BATON_TRY(check_topic_name(request.name));
  TopicInfo topic;
  bool is_refused = false;
  const Status created = writer_.update_from_latest([&]() -> Result<Steps> {
    if (catalog_.find(request.name)) {
      return fail(ErrorCode::kTopicAlreadyExists, "topic {} already exists", quote(request.name));
    }
    if (origin == Origin::kAutomatic) BATON_TRY(bans_.check(request.name));
    Result<Steps> steps = plan_creation(request, topic);
    is_refused = !steps;
    if (steps && !steps->empty()) bans_.lift_with(steps->back(), request.name);
    return steps;
  });
  if (is_refused && !request.validate_only) note_refusal(request, origin, created.error());
  if (!created && !topic.id.is_nil() && settings_.cluster.is_clustered()) in_doubt_.insert(topic.id);
  clear_leftovers();
  BATON_TRY(created);
  if (request.validate_only) return std::make_shared<const TopicInfo>(topic);
  if (!is_internal_topic(topic.name))
    log::info("created {} {} with {} partitions", topic.view ? "view" : "topic", topic.name,
              topic.partition_count);
  return catalog_.find(topic.id);
}

// Sets `topic` to what the steps create.
Result<MetadataWriter::Steps> TopicAdmin::plan_creation(const NewTopic& request, TopicInfo& topic) const {
  if (request.malformed) return std::unexpected(*request.malformed);
  BATON_ASSIGN(const TopicPtr source, find_source(request));
  BATON_ASSIGN(TopicInfo designed, source ? design_view(request, *source) : design_topic(request));
  BATON_TRY(check_level(designed.settings));
  topic = std::move(designed);
  if (request.validate_only) return Steps();
  return source ? changes::create_view(topic, *source) : changes::create_topic(topic, settings_.node_id);
}

void TopicAdmin::note_refusal(const NewTopic& request, Origin origin, const Failure& cause) {
  log::refusal(fmt::format("refusing to create topic {}: {}", request.name, cause.message));
  if (origin == Origin::kAutomatic || is_internal_topic(request.name)) return;
  const Status banned = bans_.impose(request.name, "its creation was refused: " + cause.message);
  if (!banned)
    log::warn("topic {} may yet be created automatically: {}", request.name, banned.error().message);
}

Status TopicAdmin::configure(const SettingChanges& request) {
  bool is_change = false;
  const auto plan = [&]() -> Result<Steps> {
    BATON_ASSIGN(const TopicPtr current, catalog_.find(request.topic));
    BATON_TRY(refuse_view(*current, ErrorCode::kInvalidConfig, "its settings are fixed; make another view"));
    TopicInfo topic = *current;
    BATON_ASSIGN(topic.settings, apply_changes(settings_.topic_defaults, current->settings, request));
    BATON_TRY(check_level(topic.settings));
    const TopicConfig config = read_stored_config(settings_.topic_defaults, topic.settings).config;
    if (!read_stored_config(settings_.topic_defaults, current->settings).config.log.compact) {
      for (const TopicPtr& view : catalog_.views_of(topic.name)) BATON_TRY(check_tombstones(*view, topic));
    }
    if (is_internal_topic(topic.name) &&
        (config.log.delete_old || !config.log.compact || !topic.settings.contains(kCleanupPolicy))) {
      return fail(ErrorCode::kInvalidConfig, "{} of topic {} must stay compact", kCleanupPolicy,
                  quote(topic.name));
    }
    is_change = topic.settings != current->settings;
    return request.validate_only || !is_change ? Steps() : changes::update_topic(*current, topic);
  };
  Status changed = writer_.update_from_latest(plan);
  if (request.validate_only) return changed;
  if (!changed) {
    log::refusal(fmt::format("refusing to change the settings of topic {}: {}", quote(request.topic),
                             changed.error().message));
  } else if (is_change) {
    log::info("changed the settings of topic {}", request.topic);
  }
  return changed;
}

Status TopicAdmin::grow(const Growth& growth) {
  BATON_TRY(refuse_internal_topic(growth.topic));
  BATON_TRY(writer_.update_from_latest([&]() -> Result<Steps> {
    BATON_ASSIGN(const TopicPtr topic, catalog_.find(growth.topic));
    BATON_ASSIGN(const TopicInfo grown, design_growth(*topic, growth));
    return growth.validate_only ? Steps() : changes::update_topic(*topic, grown);
  }));
  if (!growth.validate_only) log::info("grew topic {} to {} partitions", growth.topic, growth.partitions);
  return {};
}

Result<TopicPtr> TopicAdmin::remove(const std::function<Result<TopicPtr>()>& find) {
  TopicPtr topic;
  const auto plan = [&]() -> Result<Steps> {
    BATON_ASSIGN(topic, find());
    BATON_TRY(refuse_internal_topic(topic->name));
    BATON_TRY(refuse_source(*topic, catalog_.views_of(topic->name)));
    Steps steps = changes::delete_topic(*topic, nodes_with_logs(*topic, *catalog_.roster()));
    if (topic->view) bans_.impose_with(steps.back(), topic->name, "it was a view");
    return steps;
  };
  BATON_TRY(writer_.update_from_latest(plan));
  clear_leftovers();
  log::info("deleted {} {}", topic->view ? "view" : "topic", topic->name);
  return topic;
}

void TopicAdmin::clear_leftovers() {
  const NodeId self = settings_.node_id;
  std::erase_if(in_doubt_, [this](const TopicId& id) { return catalog_.find(id).has_value(); });
  for (const Leftovers& leftovers : catalog_.leftovers_of(self)) {
    if (in_doubt_.contains(leftovers.id)) continue;
    const auto sign_off = [&] {
      const std::optional<Leftovers> latest = catalog_.find_leftovers(leftovers.id);
      return latest ? changes::clear_leftovers(*latest, self, catalog_.page_numbers(latest->id)) : Steps();
    };
    Status cleared = remove_logs_(leftovers);
    if (cleared) cleared = writer_.update(sign_off);
    if (!cleared) {
      log::warn("the remains of topic {} stay until the next deletion or restart: {}", leftovers.topic,
                cleared.error().message);
    }
  }
}

Result<TopicInfo> TopicAdmin::design_topic(const NewTopic& request) const {
  if (request.placement && (request.partitions || request.replicas)) {
    return fail(ErrorCode::kInvalidRequest,
                "a topic whose partitions are assigned to nodes takes no count of partitions or replicas");
  }
  const std::int32_t count = request.placement ? static_cast<std::int32_t>(request.placement->size())
                                               : request.partitions.value_or(settings_.num_partitions);
  if (count < 1)
    return fail(ErrorCode::kInvalidPartitions, "a topic needs at least 1 partition, not {}", count);
  if (!is_internal_topic(request.name)) BATON_TRY(check_room_for(count));
  BATON_TRY(resolve_topic_config(settings_.topic_defaults, request.settings));

  const TopicInfo empty{.name = request.name, .id = Uuid::random(), .settings = request.settings};
  if (request.placement) {
    BATON_TRY(check_placement(*request.placement, request.placement->front().size()));
    return with_partitions(empty, *request.placement);
  }
  const std::int32_t replicas = request.replicas.value_or(settings_.cluster.default_replicas);
  BATON_ASSIGN(const Placement placement, spread(count, replicas, catalog_.partition_count()));
  return with_partitions(empty, placement);
}

// Null unless the request is for a view.
Result<TopicPtr> TopicAdmin::find_source(const NewTopic& request) const {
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

Result<TopicInfo> TopicAdmin::design_view(const NewTopic& request, const TopicInfo& source) const {
  TopicInfo view{.name = request.name, .id = Uuid::random()};
  BATON_ASSIGN(view.view, view_of_settings(request.settings));
  BATON_ASSIGN(view.settings, settings_of_view(*view.view));
  BATON_TRY(check_room_for(std::int64_t{source.partition_count} * view.view->lanes));
  view.follow(source);
  BATON_TRY(check_shape(request, view));
  BATON_TRY(check_tombstones(view, source));
  return view;
}

Result<TopicInfo> TopicAdmin::design_growth(const TopicInfo& topic, const Growth& growth) const {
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
  // The new partitions carry on round the nodes from where the last one is.
  const std::vector<NodeId> nodes = catalog_.roster()->open_members();
  const NodeId last = topic.partition(topic.partition_count - 1).destination().front();
  const std::int64_t turn = std::ranges::upper_bound(nodes, last) - nodes.begin();
  BATON_ASSIGN(const Placement placement, spread(added, topic.replica_count(), turn));
  return with_partitions(topic, placement);
}

Result<Placement> TopicAdmin::spread(std::int32_t partitions, std::int32_t replicas,
                                     std::int64_t first_turn) const {
  const auto roster = catalog_.roster();
  std::vector<NodeId> nodes = roster->open_members();
  if (replicas < 1 || replicas > std::ssize(nodes)) {
    return fail(ErrorCode::kInvalidReplicationFactor,
                "cannot keep {} replicas of each partition on {} node{}", replicas, nodes.size(),
                nodes.size() == 1 ? "" : "s");
  }
  // Nodes that are down get replicas only if there is no other way.
  std::vector<NodeId> serving = nodes;
  std::erase_if(serving, [&](NodeId node) { return !roster->is_serving(node); });
  if (std::ssize(serving) >= replicas) nodes = std::move(serving);

  Placement placement;
  for (std::int32_t i = 0; i < partitions; ++i) placement.push_back(place(nodes, first_turn + i, replicas));
  return placement;
}

Result<TopicInfo> TopicAdmin::with_partitions(const TopicInfo& topic, const Placement& placement) const {
  const TopicConfig config = read_stored_config(settings_.topic_defaults, topic.settings).config;
  const auto roster = catalog_.roster();
  std::vector<PartitionState> added;
  for (const std::vector<NodeId>& nodes : placement) {
    added.push_back(new_partition_state(nodes, *roster, config.min_in_sync_replicas));
  }
  return changes::with_partitions(topic, added);
}

Status TopicAdmin::check_placement(const Placement& placement, std::size_t replicas) const {
  const auto roster = catalog_.roster();
  for (const std::vector<NodeId>& nodes : placement) {
    if (nodes.empty() || nodes.size() != replicas ||
        std::set(nodes.begin(), nodes.end()).size() != replicas) {
      return fail(ErrorCode::kInvalidReplicaAssignment,
                  "each partition must be assigned to {} different node{}",
                  std::max<std::size_t>(replicas, 1), replicas > 1 ? "s" : "");
    }
    for (const NodeId node : nodes) {
      if (roster->member(node) == nullptr) {
        return fail(ErrorCode::kInvalidReplicaAssignment, "the cluster has no node {}", node);
      }
    }
  }
  return {};
}

Status TopicAdmin::check_level(const SettingMap& settings) const {
  const auto roster = catalog_.roster();
  for (const auto& [name, value] : settings)
    BATON_TRY(roster->require_level(level_needed_by(name, value), fmt::format("{}={}", name, quote(value))));
  return {};
}

Status TopicAdmin::check_tombstones(const TopicInfo& view, const TopicInfo& source) const {
  const bool is_compacted = read_stored_config(settings_.topic_defaults, source.settings).config.log.compact;
  if (!is_compacted || !lacks_tombstone_choice(*view.view)) return {};
  return fail(
      ErrorCode::kInvalidConfig,
      "view {} matches by header, so on the compacted topic {} it must be created with {} "
      "(--tombstones): 'all' passes on every deletion, and so shows keys and headers that the view hides; "
      "'matching' hides deletions without the headers, so a table keeps their keys",
      quote(view.name), quote(source.name), kViewTombstonesSetting);
}

Status TopicAdmin::check_room_for(std::int64_t more_partitions) const {
  const std::int64_t held = catalog_.partition_count() - settings_.coordinator.offsets_partitions;
  if (held + more_partitions <= settings_.max_partitions) return {};
  return fail(ErrorCode::kInvalidPartitions,
              "no room for {} more partitions: there are {}, and max.partitions is {}", more_partitions, held,
              settings_.max_partitions);
}

}  // namespace baton::broker
