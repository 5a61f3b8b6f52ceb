#include "broker/metadata/controller.h"

#include <algorithm>
#include <utility>

#include "broker/metadata/await.h"
#include "broker/metadata/changes.h"
#include "coordinator/ports.h"
#include "proto/server/log.h"
#include "proto/support/text.h"

namespace baton::broker {
namespace {

constexpr std::string_view kCleanupPolicy = "cleanup.policy";

NewTopic offsets_topic(std::int32_t partitions) {
  constexpr int kSegmentBytes = 32 << 20;  // Small, since only closed segments are compacted.
  return {.name = std::string(kOffsetsTopic),
          .partitions = partitions,
          .settings = {{std::string(kCleanupPolicy), "compact"},
                       {"segment.bytes", std::to_string(kSegmentBytes)},
                       {"max.message.bytes", std::to_string(coordinator::kMaxOffsetsBatchBytes)}}};
}

Status check_replicas(std::int32_t replicas) {
  if (replicas == 1) return {};
  return fail(ErrorCode::kInvalidReplicationFactor, "cannot keep {} replicas of each partition on 1 node",
              replicas);
}

}  // namespace

Controller::Controller(MetadataStore& store, const Catalog& catalog, const NodeSettings& settings,
                       LogRemover remove_logs)
    : store_(store), catalog_(catalog), settings_(settings), remove_logs_(std::move(remove_logs)) {}

Status Controller::take_charge() {
  clear_leftovers();
  BATON_TRY(commit(changes::renew_leader_epochs(catalog_.topics(), settings_.node_id)));

  const std::int32_t wanted = settings_.coordinator.offsets_partitions;
  Result<TopicPtr> offsets = catalog_.find(kOffsetsTopic);
  if (!offsets) offsets = create(offsets_topic(wanted));
  BATON_TRY(offsets);
  if ((*offsets)->partition_count != wanted) {
    return fail(ErrorCode::kInvalidConfig,
                "offsets.topic.num.partitions is {}, but this data folder fixed it at {}", wanted,
                (*offsets)->partition_count);
  }
  return {};
}

void Controller::stop() { queue_.pool().stop(); }

void Controller::create_topic(NewTopic topic, Callback<Result<TopicPtr>> done) {
  queue_.run([this, topic = std::move(topic)] { return create(topic); }, std::move(done));
}

void Controller::configure_topic(SettingChanges request, Callback<Status> done) {
  queue_.run([this, request = std::move(request)] { return configure(request); }, std::move(done));
}

void Controller::grow_topic(Growth growth, Callback<Status> done) {
  queue_.run([this, growth = std::move(growth)] { return grow(growth); }, std::move(done));
}

void Controller::delete_topic(std::string name, Callback<Status> done) {
  queue_.run([this, name = std::move(name)] { return remove(name); }, std::move(done));
}

void Controller::delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done) {
  const auto find_and_remove = [this, id]() -> Result<TopicPtr> {
    BATON_ASSIGN(TopicPtr topic, catalog_.find(id));
    BATON_TRY(remove(topic->name));
    return topic;
  };
  queue_.run(find_and_remove, std::move(done));
}

void Controller::find_or_create(std::vector<std::string> names,
                                Callback<std::vector<Result<TopicPtr>>> done) {
  auto topics = outcome_of_each(names, [this](const std::string& name) { return catalog_.find(name); });
  const auto is_missing = [](const Result<TopicPtr>& topic) {
    return !topic && topic.error().code == ErrorCode::kUnknownTopicOrPartition;
  };
  if (!settings_.auto_create_topics || std::ranges::none_of(topics, is_missing)) {
    done(std::move(topics));
    return;
  }
  const auto find_or_create_one = [this](const std::string& name) {
    const Result<TopicPtr> topic = catalog_.find(name);
    return topic ? topic : create({.name = name});
  };
  queue_.run_each(std::move(names), find_or_create_one, std::move(done));
}

Result<TopicPtr> Controller::create(const NewTopic& request) {
  BATON_TRY(check_topic_name(request.name));
  if (catalog_.find(request.name)) {
    return fail(ErrorCode::kTopicAlreadyExists, "topic {} already exists", quote(request.name));
  }
  BATON_ASSIGN(const std::int32_t count, count_partitions(request));
  if (count < 1)
    return fail(ErrorCode::kInvalidPartitions, "a topic needs at least 1 partition, not {}", count);
  if (!is_internal_topic(request.name)) BATON_TRY(check_room_for(count));
  BATON_TRY(check_replicas(request.replicas.value_or(1)));
  BATON_TRY(resolve_topic_config(settings_.topic_defaults, request.settings));

  const TopicInfo empty{.name = request.name, .id = Uuid::random(), .settings = request.settings};
  const TopicInfo topic = changes::with_partitions(empty, count, settings_.node_id);
  if (request.validate_only) return std::make_shared<const TopicInfo>(topic);

  if (const Status created = commit(changes::create_topic(topic)); !created) {
    clear_leftovers();
    return std::unexpected(created.error());
  }
  if (!is_internal_topic(topic.name)) log::info("created topic {} with {} partitions", topic.name, count);
  return catalog_.find(topic.id);
}

Status Controller::configure(const SettingChanges& request) {
  BATON_ASSIGN(const TopicPtr current, catalog_.find(request.topic));
  TopicInfo topic = *current;
  BATON_ASSIGN(topic.settings, apply_changes(settings_.topic_defaults, current->settings, request));
  BATON_ASSIGN(const TopicConfig config, resolve_topic_config(settings_.topic_defaults, topic.settings));
  if (is_internal_topic(topic.name) && (config.log.delete_old || !topic.settings.contains(kCleanupPolicy))) {
    return fail(ErrorCode::kInvalidConfig, "{} of topic {} must stay compact", kCleanupPolicy,
                quote(topic.name));
  }
  if (request.validate_only) return {};
  BATON_TRY(commit(changes::update_topic(*current, topic)));
  log::info("changed the settings of topic {}", topic.name);
  return {};
}

Status Controller::grow(const Growth& growth) {
  BATON_TRY(refuse_internal_topic(growth.topic));
  BATON_ASSIGN(const TopicPtr topic, catalog_.find(growth.topic));
  if (growth.partitions <= topic->partition_count) {
    return fail(ErrorCode::kInvalidPartitions,
                "topic {} has {} partitions and can only grow, so it cannot have {}", quote(topic->name),
                topic->partition_count, growth.partitions);
  }
  const std::int32_t added = growth.partitions - topic->partition_count;
  BATON_TRY(check_room_for(added));
  if (growth.placement) {
    if (std::ssize(*growth.placement) != added) {
      return fail(ErrorCode::kInvalidReplicaAssignment,
                  "{} partitions are added, but {} are assigned to nodes", added, growth.placement->size());
    }
    BATON_TRY(check_placement(*growth.placement));
  }
  if (growth.validate_only) return {};
  const TopicInfo grown = changes::with_partitions(*topic, growth.partitions, settings_.node_id);
  BATON_TRY(commit(changes::update_topic(*topic, grown)));
  log::info("grew topic {} to {} partitions", grown.name, grown.partition_count);
  return {};
}

Status Controller::remove(const std::string& name) {
  BATON_TRY(refuse_internal_topic(name));
  BATON_ASSIGN(const TopicPtr topic, catalog_.find(name));
  BATON_TRY(commit(changes::delete_topic(*topic)));
  clear_leftovers();
  log::info("deleted topic {}", name);
  return {};
}

void Controller::clear_leftovers() {
  for (const Leftovers& leftovers : catalog_.leftovers()) {
    Status cleared = remove_logs_(leftovers);
    if (cleared)
      cleared = commit(changes::clear_leftovers(leftovers.id, catalog_.page_numbers(leftovers.id)));
    if (!cleared) {
      log::warn("the remains of topic {} stay until the next deletion or restart: {}", leftovers.topic,
                cleared.error().message);
    }
  }
}

Result<std::int32_t> Controller::count_partitions(const NewTopic& request) const {
  if (!request.placement) return request.partitions.value_or(settings_.num_partitions);
  if (request.partitions || request.replicas) {
    return fail(ErrorCode::kInvalidRequest,
                "a topic whose partitions are assigned to nodes takes no count of partitions or replicas");
  }
  BATON_TRY(check_placement(*request.placement));
  return static_cast<std::int32_t>(request.placement->size());
}

Status Controller::check_placement(const Placement& placement) const {
  for (const std::vector<NodeId>& nodes : placement) {
    if (nodes.size() != 1 || nodes.front() != settings_.node_id) {
      return fail(ErrorCode::kInvalidReplicaAssignment,
                  "each partition must be assigned to node {} alone, since there is no other",
                  settings_.node_id);
    }
  }
  return {};
}

Status Controller::check_room_for(std::int64_t more_partitions) const {
  const std::int64_t held = catalog_.partition_count() - settings_.coordinator.offsets_partitions;
  if (held + more_partitions <= settings_.max_partitions) return {};
  return fail(ErrorCode::kInvalidPartitions,
              "no room for {} more partitions: there are {}, and max.partitions is {}", more_partitions, held,
              settings_.max_partitions);
}

Status Controller::commit(std::vector<Transaction> steps) {
  for (Transaction& step : steps) {
    BATON_ASSIGN(const std::optional<Revision> revision,
                 await(store_, &MetadataStore::commit, std::move(step)));
    if (!revision) return fail(ErrorCode::kRequestTimedOut, "the metadata changed meanwhile; try again");
    BATON_TRY(catalog_.wait_for(*revision));
  }
  return {};
}

}  // namespace baton::broker
