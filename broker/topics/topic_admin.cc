#include "broker/topics/topic_admin.h"

#include <algorithm>
#include <utility>

#include "base/server/gather.h"
#include "base/server/log.h"
#include "base/server/work_queue.h"
#include "base/text.h"
#include "broker/metadata/changes.h"

namespace baton::broker {
namespace {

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

}  // namespace

struct TopicAdmin::Creation {
  NewTopic request;
  Origin origin = Origin::kExplicit;
  // These are set by the latest plan.
  TopicInfo topic{};
  bool was_refused = false;
};

TopicAdmin::TopicAdmin(const MetadataAccess& metadata, const NodeSettings& settings, ClusterClock& clock,
                       LogRemover remove_logs)
    : catalog_(metadata.catalog),
      settings_(settings),
      designer_(catalog_, settings),
      remove_logs_(std::move(remove_logs)),
      writer_(metadata),
      bans_(writer_, catalog_, clock) {}

void TopicAdmin::clear_leftovers_soon() {
  if (is_clearing_due_.exchange(true)) return;
  writer_.take_turn([this](const Status& turn) {
    is_clearing_due_ = false;
    if (turn) clear_leftovers();
  });
}

void TopicAdmin::share_bans_soon() {
  writer_.take_turn([this](const Status& turn) {
    if (turn) bans_.share();
  });
}

void TopicAdmin::create_topic(NewTopic topic, Callback<Result<TopicPtr>> done) {
  if (!catalog_.find(topic.name) && is_refused(refuse_internal_topic(topic.name), done)) return;
  create(std::move(topic), Origin::kExplicit, std::move(done));
}

void TopicAdmin::configure_topic(SettingChanges request, Callback<Status> done) {
  const auto is_change = std::make_shared<bool>();
  const auto plan = [this, request, is_change]() -> Result<Steps> {
    BATON_ASSIGN(const TopicPtr current, catalog_.find(request.topic));
    BATON_TRY(refuse_mirrored(*current, ErrorCode::kInvalidConfig));
    BATON_ASSIGN(const TopicInfo topic, designer_.design_settings(*current, request));
    *is_change = !request.validate_only && topic.settings != current->settings;
    return *is_change ? changes::update_topic(*current, topic) : Steps();
  };
  writer_.update_from_latest(
      plan, [request = std::move(request), is_change, done = std::move(done)](const Status& changed) mutable {
        if (changed && *is_change) log::info("changed the settings of topic {}", request.topic);
        if (!changed && !request.validate_only)
          log::refusal(fmt::format("refusing to change the settings of topic {}: {}", quote(request.topic),
                                   changed.error().message));
        done(changed);
      });
}

void TopicAdmin::grow_topic(Growth growth, Callback<Status> done) {
  if (is_refused(refuse_internal_topic(growth.topic), done)) return;
  const auto plan = [this, growth]() -> Result<Steps> {
    BATON_ASSIGN(const TopicPtr topic, catalog_.find(growth.topic));
    BATON_TRY(refuse_mirrored(*topic, ErrorCode::kInvalidPartitions));
    BATON_ASSIGN(const TopicInfo grown, designer_.design_growth(*topic, growth));
    return growth.validate_only ? Steps() : changes::update_topic(*topic, grown);
  };
  writer_.update_from_latest(plan, answer_with(std::move(done), [growth = std::move(growth)] {
                               if (!growth.validate_only)
                                 log::info("grew topic {} to {} partitions", growth.topic, growth.partitions);
                               return Status();
                             }));
}

void TopicAdmin::delete_topic(std::string name, TopicId id, Callback<Status> done) {
  const auto find = [this, name = std::move(name), id]() -> Result<TopicPtr> {
    BATON_ASSIGN(TopicPtr topic, catalog_.find(name));
    BATON_TRY(check_topic_id(*topic, id));
    return topic;
  };
  remove(find, [done = std::move(done)](const Result<TopicPtr>& removed) mutable {
    done(removed ? Status() : std::unexpected(removed.error()));
  });
}

void TopicAdmin::delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done) {
  remove([this, id] { return catalog_.find(id); }, std::move(done));
}

void TopicAdmin::ensure_topic(NewTopic topic, Callback<Result<TopicPtr>> done) {
  create_if_missing(std::move(topic), Origin::kOwn, std::move(done));
}

void TopicAdmin::create_if_missing(NewTopic topic, Origin origin, Callback<Result<TopicPtr>> done) {
  writer_.take_turn([this, origin, topic = std::move(topic),
                     done = std::move(done)](const Status& turn) mutable {
    if (is_refused(turn, done)) return;
    if (Result<TopicPtr> found = catalog_.find(topic.name)) return done(std::move(found));
    // Asking the store each time would let a waiting producer keep it busy.
    if (const Status allowed = bans_.check(topic.name); !allowed && origin == Origin::kAutomatic) {
      bans_.note_asked_for(topic.name);
      return done(std::unexpected(allowed.error()));
    }
    auto finish = [this, name = topic.name, done = std::move(done)](const Result<TopicPtr>& created) mutable {
      const bool was_overtaken = !created && created.error().code == ErrorCode::kTopicAlreadyExists;
      done(was_overtaken ? catalog_.find(name) : created);
    };
    create(std::move(topic), origin, std::move(finish));
  });
}

void TopicAdmin::find_or_create(std::vector<std::string> names,
                                Callback<std::vector<Result<TopicPtr>>> done) {
  auto topics = outcome_of_each(names, [this](const std::string& name) { return catalog_.find(name); });
  const auto is_missing = [](const Result<TopicPtr>& topic) {
    return !topic && topic.error().code == ErrorCode::kUnknownTopicOrPartition;
  };
  if (!settings_.auto_create_topics || std::ranges::none_of(topics, is_missing))
    return done(std::move(topics));

  // One turn for all of them, so that they count as one request.
  writer_.take_turn([this, names = std::move(names), done = std::move(done)](const Status& turn) mutable {
    const auto ensure = [&](const std::string& name, Callback<Result<TopicPtr>> found) {
      if (is_internal_topic(name)) return found(catalog_.find(name));
      turn ? create_if_missing({.name = name}, Origin::kAutomatic, std::move(found))
           : found(std::unexpected(turn.error()));
    };
    gather<Result<TopicPtr>>(names, ensure, std::move(done));
  });
}

void TopicAdmin::create(NewTopic request, Origin origin, Callback<Result<TopicPtr>> done) {
  if (is_refused(check_topic_name(request.name), done)) return;
  const auto creation = std::make_shared<Creation>(std::move(request), origin);
  auto on_outcome = [this, creation, done = std::move(done)](const Status& created) mutable {
    if (!writer_.strand().is_current())
      return done(std::unexpected(created.error()));  // Too many were waiting.
    if (creation->was_refused && !creation->request.validate_only) note_refusal(*creation, created.error());
    if (!created && !creation->topic.id.is_nil() && settings_.cluster.is_clustered())
      in_doubt_.insert(creation->topic.id);
    clear_leftovers();
    // Answering in a further turn lets the ban and the clearing be stored first.
    writer_.take_turn(answer_with(std::move(done), [this, creation, created] {
      return created ? finish_creation(*creation) : std::unexpected(created.error());
    }));
  };
  writer_.update_from_latest([this, creation] { return plan_creation(*creation); }, std::move(on_outcome));
}

Result<MetadataWriter::Steps> TopicAdmin::plan_creation(Creation& creation) {
  const NewTopic& request = creation.request;
  if (catalog_.find(request.name))
    return fail(ErrorCode::kTopicAlreadyExists, "topic {} already exists", quote(request.name));
  if (creation.origin == Origin::kAutomatic) BATON_TRY(bans_.check(request.name));

  creation.was_refused = true;
  if (request.malformed) return std::unexpected(*request.malformed);
  BATON_ASSIGN(const TopicPtr source, designer_.find_source(request));
  BATON_ASSIGN(TopicInfo topic,
               source ? designer_.design_view(request, *source) : designer_.design_topic(request));
  BATON_TRY(designer_.check_level(topic.settings));
  creation.was_refused = false;

  creation.topic = std::move(topic);
  if (request.validate_only) return Steps();
  Steps steps = source ? changes::create_view(creation.topic, *source)
                       : changes::create_topic(creation.topic, settings_.node_id);
  bans_.lift_with(steps.back(), request.name);
  return steps;
}

Result<TopicPtr> TopicAdmin::finish_creation(const Creation& creation) const {
  const TopicInfo& topic = creation.topic;
  if (creation.request.validate_only) return std::make_shared<const TopicInfo>(topic);
  if (!is_internal_topic(topic.name))
    log::info("created {} {} with {} partitions", topic.view ? "view" : "topic", topic.name,
              topic.partition_count);
  return catalog_.find(topic.id);
}

void TopicAdmin::note_refusal(const Creation& creation, const Failure& cause) {
  const std::string& name = creation.request.name;
  log::refusal(fmt::format("refusing to create topic {}: {}", name, cause.message));
  if (creation.origin != Origin::kExplicit || is_internal_topic(name)) return;
  bans_.impose(name, "its creation was refused: " + cause.message, [name](const Status& banned) {
    if (!banned) log::warn("topic {} may yet be created automatically: {}", name, banned.error().message);
  });
}

void TopicAdmin::remove(std::function<Result<TopicPtr>()> find, Callback<Result<TopicPtr>> done) {
  const auto doomed = std::make_shared<TopicPtr>();
  auto plan = [this, find = std::move(find), doomed]() -> Result<Steps> {
    BATON_ASSIGN(const TopicPtr topic, find());
    *doomed = topic;
    BATON_TRY(refuse_internal_topic(topic->name));
    BATON_TRY(refuse_source(*topic, catalog_.views_of(topic->name)));
    Steps steps = changes::delete_topic(*topic, nodes_with_logs(*topic, *catalog_.roster()));
    if (topic->view) bans_.impose_with(steps.back(), topic->name, "it was a view");
    return steps;
  };
  writer_.update_from_latest(std::move(plan),
                             [this, doomed, done = std::move(done)](const Status& removed) mutable {
                               if (is_refused(removed, done)) return;
                               clear_leftovers();
                               writer_.take_turn(answer_with(std::move(done), [topic = *doomed] {
                                 log::info("deleted {} {}", topic->view ? "view" : "topic", topic->name);
                                 return topic;
                               }));
                             });
}

// Call it in one of the writer's callbacks, when no creation is half done.
void TopicAdmin::clear_leftovers() {
  const NodeId self = settings_.node_id;
  std::erase_if(in_doubt_, [this](const TopicId& id) { return catalog_.find(id).has_value(); });
  for (const Leftovers& leftovers : catalog_.leftovers_of(self)) {
    if (in_doubt_.contains(leftovers.id)) continue;
    const auto plan = [this, self, id = leftovers.id]() -> Result<Steps> {
      const std::optional<Leftovers> latest = catalog_.find_leftovers(id);
      if (!latest) return Steps();
      BATON_TRY(remove_logs_(*latest));
      return changes::clear_leftovers(*latest, self, catalog_.page_numbers(id));
    };
    writer_.update(plan, [topic = leftovers.topic](const Status& cleared) {
      if (!cleared)
        log::warn("the remains of topic {} stay until the next deletion or restart: {}", topic,
                  cleared.error().message);
    });
  }
}

}  // namespace baton::broker
