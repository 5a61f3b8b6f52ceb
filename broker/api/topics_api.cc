#include "broker/api/topics_api.h"

#include <utility>

#include "baton/v1/topics.pb.h"
#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/monitor/topic_meter.h"
#include "broker/topics/topic_admin.h"
#include "proto/view_settings.h"

namespace baton::broker {

std::optional<std::string> TopicsApi::name_of(const TopicId& id) const {
  const Result<TopicPtr> topic = services_.catalog.find(id);
  return topic ? std::optional((*topic)->name) : std::nullopt;
}

std::vector<TopicPtr> TopicsApi::all() const {
  std::vector<TopicPtr> found = services_.catalog.topics();
  std::erase_if(found, [this](const TopicPtr& topic) {
    return !rights_.allows(AclOperation::kDescribe, ResourceType::kTopic, topic->name);
  });
  return found;
}

Result<TopicPtr> TopicsApi::find(std::string_view name) const {
  BATON_TRY(rights_.on_topic(AclOperation::kDescribe, name));
  return services_.catalog.find(name);
}

Result<TopicPtr> TopicsApi::find(const TopicId& id) const {
  BATON_ASSIGN(TopicPtr topic, services_.catalog.find(id));
  if (rights_.on_topic(AclOperation::kDescribe, topic->name)) return topic;
  return fail(ErrorCode::kTopicAuthorizationFailed, "this user may not describe the topic with that id");
}

Result<TopicPtr> TopicsApi::locate(std::string_view name) const {
  return is_internal_topic(name) ? services_.catalog.find(name) : find(name);
}

void TopicsApi::find_or_create(std::vector<std::string> names, Callback<Each<TopicPtr>> done) const {
  Refusals refusals(names, [this](const std::string& name) -> Status {
    BATON_TRY(rights_.on_topic(AclOperation::kDescribe, name));
    if (!services_.settings.auto_create_topics || services_.catalog.find(name)) return {};
    return rights_.to_create_topic(name);
  });
  services_.topics.find_or_create(std::move(names), std::move(refusals).before(std::move(done)));
}

void TopicsApi::create(NewTopic topic, Callback<Result<TopicPtr>> done) const {
  if (is_refused(rights_.to_create_topic(topic.name), done)) return;
  // A definition that is not valid fails further on.
  const Result<ViewDefinition> view = view_of_settings(topic.settings);
  if (view && is_refused(rights_.on_topic(AclOperation::kRead, view->source), done)) return;
  services_.topics.create_topic(std::move(topic), std::move(done));
}

Result<std::vector<DescribedSetting>> TopicsApi::describe_settings(std::string_view topic) const {
  BATON_TRY(rights_.on_topic(AclOperation::kDescribeConfigs, topic));
  BATON_ASSIGN(const TopicPtr found, services_.catalog.find(topic));
  return settings_of(*found);
}

std::vector<DescribedSetting> TopicsApi::settings_of(const TopicInfo& topic) const {
  if (!rights_.allows(AclOperation::kDescribeConfigs, ResourceType::kTopic, topic.name)) return {};
  return describe_topic_settings(services_.settings.topic_defaults, topic.settings,
                                 api_.roster()->live.values);
}

void TopicsApi::measure(const v1::MeasureTopicsRequest& request,
                        Callback<Result<v1::MeasureTopicsResponse>> done) const {
  if (!request.name().empty()) {
    if (const Result<TopicPtr> topic = find(request.name()); !topic)
      return done(std::unexpected(topic.error()));
  }
  TopicMeter{api_.node_id(), services_.catalog, services_.produce.partitions, services_.peers,
             services_.scrapes}
      .measure(request, rights_, std::move(done));
}

void TopicsApi::configure(SettingChanges request, Callback<Status> done) const {
  if (is_refused(rights_.on_topic(AclOperation::kAlterConfigs, request.topic), done)) return;
  services_.topics.configure_topic(std::move(request), std::move(done));
}

void TopicsApi::grow(Growth growth, Callback<Status> done) const {
  if (is_refused(rights_.on_topic(AclOperation::kAlter, growth.topic), done)) return;
  services_.topics.grow_topic(std::move(growth), std::move(done));
}

Status TopicsApi::check_may_delete() const {
  if (services_.settings.allows_topic_deletion) return {};
  return fail(ErrorCode::kTopicDeletionDisabled, "node {} has delete.topic.enable=false", api_.node_id());
}

void TopicsApi::remove(std::string name, TopicId id, Callback<Status> done) const {
  if (is_refused(rights_.on_topic(AclOperation::kDelete, name), done) || is_refused(check_may_delete(), done))
    return;
  services_.topics.delete_topic(std::move(name), id, std::move(done));
}

// Only a caller with every right may delete what this node has yet to hear of, whose name it cannot check.
void TopicsApi::remove_by_id(TopicId id, Callback<Result<TopicPtr>> done) const {
  if (rights_.principal() != nullptr) {
    const Result<TopicPtr> topic = find(id);
    if (!topic) return done(topic);
    if (is_refused(rights_.on_topic(AclOperation::kDelete, (*topic)->name), done)) return;
  }
  if (is_refused(check_may_delete(), done)) return;
  services_.topics.delete_topic_by_id(id, std::move(done));
}

}  // namespace baton::broker
