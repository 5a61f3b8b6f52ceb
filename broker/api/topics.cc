#include "broker/api/api.h"
#include "broker/api/permitted.h"
#include "broker/broker.h"
#include "proto/view_settings.h"

namespace baton::broker {

using enum AclOperation;

std::optional<std::string> Api::name_of(const TopicId& id) const {
  const Result<TopicPtr> topic = broker_->catalog().find(id);
  return topic ? std::optional((*topic)->name) : std::nullopt;
}

std::vector<TopicPtr> Api::topics() const {
  std::vector<TopicPtr> all = broker_->catalog().topics();
  std::erase_if(all, [this](const TopicPtr& topic) {
    return !rights_.allows(kDescribe, ResourceType::kTopic, topic->name);
  });
  return all;
}

Result<TopicPtr> Api::find_topic(std::string_view name) const {
  BATON_TRY(rights_.on_topic(kDescribe, name));
  return broker_->catalog().find(name);
}

Result<TopicPtr> Api::find_topic(const TopicId& id) const {
  BATON_ASSIGN(TopicPtr topic, broker_->catalog().find(id));
  if (rights_.on_topic(kDescribe, topic->name)) return topic;
  return fail(ErrorCode::kTopicAuthorizationFailed, "this user may not describe the topic with that id");
}

Result<TopicPtr> Api::locate_topic(std::string_view name) const {
  return is_internal_topic(name) ? broker_->catalog().find(name) : find_topic(name);
}

void Api::find_or_create_topics(std::vector<std::string> names, Callback<Each<TopicPtr>> done) const {
  Refusals refusals(names, [this](const std::string& name) -> Status {
    BATON_TRY(rights_.on_topic(kDescribe, name));
    if (!broker_->settings().auto_create_topics || broker_->catalog().find(name)) return {};
    return rights_.to_create_topic(name);
  });
  broker_->topics().find_or_create(std::move(names), std::move(refusals).before(std::move(done)));
}

void Api::create_topic(NewTopic topic, Callback<Result<TopicPtr>> done) const {
  if (is_refused(rights_.to_create_topic(topic.name), done)) return;
  // A definition that is not valid fails further on.
  const Result<ViewDefinition> view = view_of_settings(topic.settings);
  if (view && is_refused(rights_.on_topic(kRead, view->source), done)) return;
  broker_->topics().create_topic(std::move(topic), std::move(done));
}

Result<std::vector<DescribedSetting>> Api::describe_settings(std::string_view topic) const {
  BATON_TRY(rights_.on_topic(kDescribeConfigs, topic));
  BATON_ASSIGN(const TopicPtr found, broker_->catalog().find(topic));
  return settings_of(*found);
}

std::vector<DescribedSetting> Api::settings_of(const TopicInfo& topic) const {
  if (!rights_.allows(kDescribeConfigs, ResourceType::kTopic, topic.name)) return {};
  return describe_topic_settings(broker_->settings().topic_defaults, topic.settings);
}

void Api::configure_topic(SettingChanges request, Callback<Status> done) const {
  if (is_refused(rights_.on_topic(kAlterConfigs, request.topic), done)) return;
  broker_->topics().configure_topic(std::move(request), std::move(done));
}

void Api::grow_topic(Growth growth, Callback<Status> done) const {
  if (is_refused(rights_.on_topic(kAlter, growth.topic), done)) return;
  broker_->topics().grow_topic(std::move(growth), std::move(done));
}

void Api::delete_topic(std::string name, TopicId id, Callback<Status> done) const {
  if (is_refused(rights_.on_topic(kDelete, name), done)) return;
  broker_->topics().delete_topic(std::move(name), id, std::move(done));
}

// Only a caller with every right may delete what this node has yet to hear of, whose name it cannot check.
void Api::delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done) const {
  if (rights_.principal() != nullptr) {
    const Result<TopicPtr> topic = find_topic(id);
    if (!topic) return done(topic);
    if (is_refused(rights_.on_topic(kDelete, (*topic)->name), done)) return;
  }
  broker_->topics().delete_topic_by_id(id, std::move(done));
}

}  // namespace baton::broker
