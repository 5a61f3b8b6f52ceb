#pragma once

#include <optional>
#include <string>

#include "broker/api/api.h"
#include "broker/topics/topic_designer.h"

namespace baton::v1 {
class MeasureTopicsRequest;
class MeasureTopicsResponse;
}  // namespace baton::v1

namespace baton::broker {

// Topics and views. Whoever may not describe one does not learn whether it exists.
class TopicsApi : ApiArea {
 public:
  using ApiArea::ApiArea;

  std::vector<TopicPtr> all() const;
  Result<TopicPtr> find(std::string_view name) const;
  Result<TopicPtr> find(const TopicId& id) const;
  // Only to tell where its partitions are. Anybody may ask that of an internal topic, since whoever lists
  // groups must know their coordinators, which are its leaders.
  Result<TopicPtr> locate(std::string_view name) const;
  void find_or_create(std::vector<std::string> names, Callback<Each<TopicPtr>> done) const;
  void create(NewTopic topic, Callback<Result<TopicPtr>> done) const;
  Result<std::vector<DescribedSetting>> describe_settings(std::string_view topic) const;
  // Of a topic that this caller has just created. Empty without the right to see them.
  std::vector<DescribedSetting> settings_of(const TopicInfo& topic) const;
  void measure(const v1::MeasureTopicsRequest& request,
               Callback<Result<v1::MeasureTopicsResponse>> done) const;
  void configure(SettingChanges request, Callback<Status> done) const;
  void grow(Growth growth, Callback<Status> done) const;
  void remove(std::string name, TopicId id, Callback<Status> done) const;
  void remove_by_id(TopicId id, Callback<Result<TopicPtr>> done) const;
  // It needs no right, since only a client that was told the topic's id can ask.
  std::optional<std::string> name_of(const TopicId& id) const;

 private:
  Status check_may_delete() const;
};

}  // namespace baton::broker
