#include "broker/queues/group_admin.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "base/text.h"
#include "baton/v1/groups.pb.h"
#include "broker/metadata/schema.h"
#include "broker/queues/dead_letters.h"
#include "broker/topics/internal_topics.h"
#include "coordinator/groups/request_checks.h"

namespace baton::broker {

void GroupAdmin::configure(SettingChanges changes, bool must_be_queue, const Rights& rights,
                           Callback<Status> done) {
  const std::string name = changes.topic;
  const std::string_view deed = changes.validate_only ? "" : "changed the settings of group";
  const auto assignor = changes.set.find(kAssignorSetting);
  const bool imposes_assignor =
      assignor != changes.set.end() && !read_group_config(name, {*assignor}).consumer.assignor.empty();
  const Edit change =
      guarding_dead_letters(std::bind_front(&GroupAdmin::apply, this, std::move(changes)), rights);
  auto store = [this, name, deed, change, must_be_queue,
                done = std::move(done)](const Result<Kind>& kind) mutable {
    if (!kind) return done(std::unexpected(kind.error()));
    if (kind == Kind::kAssignsItself) {
      return done(fail(ErrorCode::kInvalidConfig,
                       "{} cannot be set: the members of group {} exchange data through their own assignor",
                       kAssignorSetting, quote(name)));
    }
    must_be_queue ? edit_queue(name, deed, change, std::move(done))
                  : edit(name, deed, change, std::move(done));
  };
  imposes_assignor ? ask_coordinator(name, std::move(store)) : store(Kind::kUnknown);
}

Status GroupAdmin::apply(const SettingChanges& changes, GroupInfo& group) const {
  BATON_ASSIGN(group.settings, apply_group_changes(settings_.coordinator, group.settings, changes));
  const GroupConfig before = std::exchange(group.config, read_group_config(group.name, group.settings));
  if (before.dead_letter_topic == group.config.dead_letter_topic) return {};
  return check_dead_letter_topic(group, catalog_, settings_);
}

void GroupAdmin::create_queue(NewQueue queue, const Rights& rights, Callback<Status> done) {
  const Result<GroupPtr> known = catalog_.find_queue(queue.name);
  const auto is_known = [&](const std::string& topic) { return (*known)->queue->topics.contains(topic); };
  if (known && !queue.is_explicit && std::ranges::all_of(queue.topics, is_known)) return done({});
  if (is_refused(coordinator::check_group_id(queue.name), done) ||
      is_refused(catalog_.roster()->require_level(kLevelOfRelease02, "a queue"), done)) {
    return;
  }
  const std::string name = queue.name;
  auto store = [this, rights, queue = std::move(queue),
                done = std::move(done)](const Result<Kind>& kind) mutable {
    if (!kind) return done(std::unexpected(kind.error()));
    if (kind != Kind::kUnknown) {
      return done(fail(ErrorCode::kInconsistentGroupProtocol,
                       "{} is a consumer group, so a queue (a share group) needs another name",
                       quote(queue.name)));
    }
    topics_.ensure_topic(
        new_optional_topic(kQueuesTopic, settings_, *catalog_.roster()),
        [this, rights, queue = std::move(queue),
         done = std::move(done)](const Result<TopicPtr>& state) mutable {
          if (!state) return done(std::unexpected(state.error()));
          edit(queue.name, "defined queue",
               guarding_dead_letters(std::bind_front(&GroupAdmin::define, this, queue), rights),
               std::move(done));
        });
  };
  known ? store(Kind::kUnknown) : ask_coordinator(name, std::move(store));
}

Status GroupAdmin::define(const NewQueue& request, GroupInfo& group) const {
  if (request.is_explicit && group.queue)
    return fail(ErrorCode::kTopicAlreadyExists, "queue {} already exists", quote(group.name));
  if (!group.queue) group.queue.emplace();
  for (const std::string& name : request.topics) {
    BATON_TRY(check_topic_name(name));
    if (is_internal_topic(name))
      return fail(ErrorCode::kInvalidTopicException, "topic {} is Baton's own, and no queue can read it",
                  quote(name));
    const Result<TopicPtr> topic = catalog_.find(name);
    if (request.is_explicit) BATON_TRY(topic);
    group.queue->topics.try_emplace(name, Uuid::random(), topic ? (*topic)->id : TopicId{},
                                    topic ? (*topic)->partition_count : 0);
  }
  if (group.queue->topics.size() > kMaxQueueTopics)
    return fail(ErrorCode::kInvalidRequest, "a queue can read at most {} topics", kMaxQueueTopics);
  BATON_TRY(apply({.topic = group.name, .set = request.settings}, group));
  return check_dead_letter_topic(group, catalog_, settings_);
}

void GroupAdmin::ask_coordinator(const std::string& name, Callback<Result<Kind>> done) const {
  auto conclude = [done = std::move(done)](const Result<bool>& assigns_itself) mutable {
    if (assigns_itself) return done(*assigns_itself ? Kind::kAssignsItself : Kind::kConsumerGroup);
    if (assigns_itself.error().code == ErrorCode::kGroupIdNotFound) return done(Kind::kUnknown);
    Failure failure = assigns_itself.error();
    // Nothing has been changed yet, and this is the code that tells a client so.
    if (is_retriable(failure.code)) failure.code = ErrorCode::kCoordinatorLoadInProgress;
    done(std::unexpected(std::move(failure)));
  };
  const NodeId coordinator = catalog_.leader_of({std::string(kOffsetsTopic), groups_.partition_of(name)});
  if (coordinator == settings_.node_id) {
    return groups_.submit(
        coordinator::DescribeGroupRequest{name},
        [conclude = std::move(conclude)](const Result<coordinator::GroupDescription>& group) mutable {
          group ? conclude(group->assigns_itself) : conclude(std::unexpected(group.error()));
        });
  }
  v1::DescribeGroupRequest request;
  request.set_group(name);
  peers_.call(coordinator, request, Rights::unlimited(),
              [conclude = std::move(conclude)](const NodeReply& reply) mutable {
                if (!reply) return conclude(std::unexpected(reply.error()));
                conclude(static_cast<const v1::DescribeGroupResponse&>(**reply).assigns_itself());
              });
}

void GroupAdmin::pause_queue(std::string name, bool is_paused, Callback<Status> done) {
  const auto pause = [is_paused](GroupInfo& group) {
    group.queue->is_paused = is_paused;
    return Status();
  };
  edit_queue(std::move(name), is_paused ? "paused queue" : "resumed queue", pause, std::move(done));
}

void GroupAdmin::remove_topics(std::string name, std::vector<std::string> topics, Callback<Status> done) {
  auto remove = [topics = std::move(topics)](GroupInfo& group) {
    for (const std::string& topic : topics) group.queue->topics.erase(topic);
    return Status();
  };
  edit_queue(std::move(name), "removed topics from queue", std::move(remove), std::move(done));
}

void GroupAdmin::delete_queue(std::string name, bool keeps_settings, Callback<Status> done) {
  const auto remove = [keeps_settings](GroupInfo& group) {
    group.queue.reset();
    if (!keeps_settings) group.settings.clear();
    return Status();
  };
  edit_queue(std::move(name), "deleted queue", remove, std::move(done));
}

void GroupAdmin::find_queue(std::string name, Callback<Result<GroupPtr>> done) {
  if (Result<GroupPtr> queue = catalog_.find_queue(name)) return done(std::move(queue));
  writer_.catch_up([this, name = std::move(name), done = std::move(done)](
                       const Status& /*caught_up*/) mutable { done(catalog_.find_queue(name)); });
}

// Dead letters take records from the queue's topics to another. Whoever opens such a path to a topic that was
// not made for the queue must have the right to copy the records there.
GroupAdmin::Edit GroupAdmin::guarding_dead_letters(Edit edit, const Rights& rights) {
  return [edit = std::move(edit), rights](GroupInfo& group) -> Status {
    const GroupInfo before = group;
    BATON_TRY(edit(group));
    const std::string& target = group.config.dead_letter_topic;
    if (!group.settings.contains(kDeadLetterTopicSetting) || target.empty()) return {};
    const bool is_new_target =
        !before.settings.contains(kDeadLetterTopicSetting) || before.config.dead_letter_topic != target;
    if (is_new_target) BATON_TRY(rights.on_topic(AclOperation::kWrite, target));
    if (!group.queue) return {};
    for (const auto& [name, subscription] : group.queue->topics) {
      if (!is_new_target && before.queue && before.queue->topics.contains(name)) continue;
      BATON_TRY(rights.on_topic(AclOperation::kRead, name));
      BATON_TRY(rights.on_topic(AclOperation::kWrite, target));
    }
    return {};
  };
}

void GroupAdmin::edit_queue(std::string name, std::string_view deed, Edit edit, Callback<Status> done) {
  auto if_queue = [edit = std::move(edit)](GroupInfo& group) -> Status {
    return group.queue ? edit(group) : no_such_queue(group.name);
  };
  this->edit(std::move(name), deed, std::move(if_queue), std::move(done));
}

void GroupAdmin::edit(std::string name, std::string_view deed, Edit edit, Callback<Status> done) {
  if (is_refused(coordinator::check_group_id(name), done)) return;
  const auto has_changed = std::make_shared<bool>();
  auto plan = [this, name, deed, has_changed, edit = std::move(edit)]() -> Result<MetadataWriter::Steps> {
    const GroupPtr before = catalog_.find_group(name);
    GroupInfo after = before ? *before : GroupInfo{.name = name, .config = read_group_config(name, {})};
    BATON_TRY(edit(after));
    const bool is_needed = after.queue || !after.settings.empty();
    if (is_needed) BATON_TRY(catalog_.roster()->require_level(kLevelOfRelease02, "a group's settings"));
    if (is_needed && !before && catalog_.group_count() >= kMaxGroups) {
      return fail(ErrorCode::kGroupMaxSizeReached,
                  "there are {} queues and groups with settings, which is the limit", kMaxGroups);
    }
    *has_changed = !deed.empty() &&
                   (before ? before->settings != after.settings || before->queue != after.queue : is_needed);
    if (!*has_changed) return MetadataWriter::Steps();
    const std::string key = schema::group_key(name);
    return MetadataWriter::Steps{
        {.guards = {{key, after.revision}},
         .writes = {{key, is_needed ? std::optional(schema::encode_group(after)) : std::nullopt}}}};
  };
  writer_.update_from_latest(std::move(plan),
                             answer_with(std::move(done), [name = std::move(name), deed, has_changed] {
                               if (*has_changed) log::info("{} {}", deed, quote(name));
                               return Status();
                             }));
}

}  // namespace baton::broker
