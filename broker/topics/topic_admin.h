#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "broker/metadata/writer.h"
#include "broker/topics/auto_creation_bans.h"
#include "broker/topics/topic_designer.h"

namespace baton::broker {

// Changes the cluster's topics. Any node may, since every change is a compare-and-swap on the store.
//
// Thread-safe, and no call blocks. Requests run one at a time, and are answered once this node's catalogue
// and partitions show the change.
class TopicAdmin {
 public:
  // Deletes this node's logs of a topic that is gone.
  using LogRemover = std::function<Status(const Leftovers&)>;

  // The references must outlive it.
  TopicAdmin(const MetadataAccess& metadata, const NodeSettings& settings, ClusterClock& clock,
             LogRemover remove_logs);

  // Clears this node's part of deleted topics, and of creations that a crash interrupted.
  void clear_leftovers_soon();
  // Call it when the feature level may have risen.
  void share_bans_soon();

  void create_topic(NewTopic topic, Callback<Result<TopicPtr>> done);
  void configure_topic(SettingChanges request, Callback<Status> done);
  void grow_topic(Growth growth, Callback<Status> done);
  // Unless `id` is nil, a topic with another is kUnknownTopicId.
  void delete_topic(std::string name, TopicId id, Callback<Status> done);
  // Gives the topic as it was.
  void delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done);

  // Gives a topic that the node itself needs, after creating it if it is missing. Neither a ban nor
  // auto.create.topics.enable prevents that.
  void ensure_topic(NewTopic topic, Callback<Result<TopicPtr>> done);
  // Gives each topic, in order, after creating the missing ones if auto.create.topics.enable allows and
  // their names are not banned: see AutoCreationBans.
  // If there is nothing to create, it calls back before returning.
  void find_or_create(std::vector<std::string> names, Callback<std::vector<Result<TopicPtr>>> done);

 private:
  using Steps = MetadataWriter::Steps;
  enum class Origin : std::uint8_t { kExplicit, kAutomatic, kOwn };
  struct Creation;

  void create_if_missing(NewTopic topic, Origin origin, Callback<Result<TopicPtr>> done);
  void create(NewTopic request, Origin origin, Callback<Result<TopicPtr>> done);
  Result<Steps> plan_creation(Creation& creation);
  Result<TopicPtr> finish_creation(const Creation& creation) const;
  void note_refusal(const Creation& creation, const Failure& cause);
  void remove(std::function<Result<TopicPtr>()> find, Callback<Result<TopicPtr>> done);
  void clear_leftovers();

  const Catalog& catalog_;
  const NodeSettings& settings_;
  const TopicDesigner designer_;
  const LogRemover remove_logs_;
  std::atomic<bool> is_clearing_due_ = false;
  MetadataWriter writer_;

  // These belong to the writer's strand.
  AutoCreationBans bans_;
  std::set<TopicId> in_doubt_;  // Creations whose last step may yet land, so that their pages must stay.
};

}  // namespace baton::broker
