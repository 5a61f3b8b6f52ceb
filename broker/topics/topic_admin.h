#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/server/work_queue.h"
#include "broker/metadata/writer.h"
#include "broker/settings/node_settings.h"
#include "broker/topics/auto_creation_bans.h"

namespace baton::broker {

// For each new partition in order, the nodes that are to hold it.
using Placement = std::vector<std::vector<NodeId>>;

struct NewTopic {
  std::string name;
  std::optional<std::int32_t> partitions;  // Otherwise num.partitions.
  std::optional<std::int32_t> replicas;    // Otherwise the cluster's default.
  SettingMap settings;                     // With view.source, it is a view.
  bool validate_only = false;
  std::optional<Placement> placement;  // Instead of the two counts.
  // Set if the door could not make sense of the definition, which is then refused as any other is.
  std::optional<Failure> malformed{};
};

struct Growth {
  std::string topic;
  std::int32_t partitions = 0;  // The new total.
  bool validate_only = false;
  std::optional<Placement> placement{};
};

// Changes the cluster's topics. Any node may, since every change is a compare-and-swap on the store.
//
// Thread-safe. Requests run one at a time on a thread of its own, where their callbacks run too, once this
// node's catalogue and partitions show the change.
class TopicAdmin {
 public:
  // Deletes this node's logs of a topic that is gone.
  using LogRemover = std::function<Status(const Leftovers&)>;

  // The references must outlive it.
  TopicAdmin(MetadataWriter& writer, const Catalog& catalog, const NodeSettings& settings,
             ClusterClock& clock, LogRemover remove_logs);

  // For a node that has just started, before any other call: makes the offsets topic if need be, and clears
  // what a crash interrupted or what was deleted meanwhile. Blocks.
  Status start();
  // Clears this node's part of the topics that other nodes have deleted.
  void clear_leftovers_soon();
  // Call it when the feature level may have risen.
  void share_bans_soon();
  // Finishes the requests so far; later ones are never answered.
  void stop();

  void create_topic(NewTopic topic, Callback<Result<TopicPtr>> done);
  void configure_topic(SettingChanges request, Callback<Status> done);
  void grow_topic(Growth growth, Callback<Status> done);
  // Unless `id` is nil, a topic with another is kUnknownTopicId.
  void delete_topic(std::string name, TopicId id, Callback<Status> done);
  // Gives the topic as it was.
  void delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done);

  // Gives each topic, in order, after creating the missing ones if auto.create.topics.enable allows and
  // their names are not banned: see AutoCreationBans.
  // If there is nothing to create, it calls back before returning.
  void find_or_create(std::vector<std::string> names, Callback<std::vector<Result<TopicPtr>>> done);

 private:
  using Steps = MetadataWriter::Steps;

  enum class Origin : std::uint8_t { kExplicit, kAutomatic };

  Result<TopicPtr> create(const NewTopic& request, Origin origin);
  Result<Steps> plan_creation(const NewTopic& request, TopicInfo& topic) const;
  void note_refusal(const NewTopic& request, Origin origin, const Failure& cause);
  Result<TopicPtr> find_or_create_one(const NewTopic& request);
  Status configure(const SettingChanges& request);
  Status grow(const Growth& growth);
  Result<TopicPtr> remove(const std::function<Result<TopicPtr>()>& find);
  void clear_leftovers();

  Result<TopicInfo> design_topic(const NewTopic& request) const;
  Result<TopicPtr> find_source(const NewTopic& request) const;
  Result<TopicInfo> design_view(const NewTopic& request, const TopicInfo& source) const;
  Result<TopicInfo> design_growth(const TopicInfo& topic, const Growth& growth) const;
  Result<Placement> spread(std::int32_t partitions, std::int32_t replicas, std::int64_t first_turn) const;
  Result<TopicInfo> with_partitions(const TopicInfo& topic, const Placement& placement) const;
  Status check_placement(const Placement& placement, std::size_t replicas) const;
  Status check_level(const SettingMap& settings) const;
  Status check_tombstones(const TopicInfo& view, const TopicInfo& source) const;
  Status check_room_for(std::int64_t more_partitions) const;

  MetadataWriter& writer_;
  const Catalog& catalog_;
  const NodeSettings& settings_;
  const LogRemover remove_logs_;
  AutoCreationBans bans_;  // Belongs to the thread.
  // Creations whose last step may yet land, so that their pages must stay. Belongs to the thread.
  std::set<TopicId> in_doubt_;
  std::atomic<bool> is_clearing_due_ = false;
  WorkQueue queue_{"topics", 1};
};

}  // namespace baton::broker
