#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "broker/metadata/catalog.h"
#include "broker/settings/node_settings.h"
#include "broker/work_queue.h"

namespace baton::broker {

// For each new partition in order, the nodes that are to hold it.
using Placement = std::vector<std::vector<NodeId>>;

struct NewTopic {
  std::string name;
  std::optional<std::int32_t> partitions;  // Otherwise num.partitions.
  std::optional<std::int32_t> replicas;    // Otherwise the cluster's default.
  SettingMap settings;
  bool validate_only = false;
  std::optional<Placement> placement;  // Instead of the two counts.
};

struct Growth {
  std::string topic;
  std::int32_t partitions = 0;  // The new total.
  bool validate_only = false;
  std::optional<Placement> placement{};
};

// Changes the cluster's topics and elects their leaders. Every change is a compare-and-swap on the store.
//
// Thread-safe. Requests run one at a time on a thread of its own, where their callbacks run too, once this
// node's catalogue and partitions show the change.
class Controller {
 public:
  // Deletes this node's logs of a topic that is gone.
  using LogRemover = std::function<Status(const Leftovers&)>;

  // The references must outlive it.
  Controller(MetadataStore& store, const Catalog& catalog, const NodeSettings& settings,
             LogRemover remove_logs);

  // For a node that has just started, before any other call: makes the offsets topic if need be, finishes
  // what a crash interrupted, and gives the node's partitions a new leader epoch. Blocks.
  Status take_charge();
  // Finishes the requests so far; later ones are never answered.
  void stop();

  void create_topic(NewTopic topic, Callback<Result<TopicPtr>> done);
  void configure_topic(SettingChanges request, Callback<Status> done);
  void grow_topic(Growth growth, Callback<Status> done);
  void delete_topic(std::string name, Callback<Status> done);
  // Gives the topic as it was.
  void delete_topic_by_id(TopicId id, Callback<Result<TopicPtr>> done);

  // Gives each topic, in order, after creating the missing ones if auto.create.topics.enable allows.
  // If there is nothing to create, it calls back before returning.
  void find_or_create(std::vector<std::string> names, Callback<std::vector<Result<TopicPtr>>> done);

 private:
  Result<TopicPtr> create(const NewTopic& request);
  Status configure(const SettingChanges& request);
  Status grow(const Growth& growth);
  Status remove(const std::string& name);
  void clear_leftovers();

  Result<std::int32_t> count_partitions(const NewTopic& request) const;
  Status check_placement(const Placement& placement) const;
  Status check_room_for(std::int64_t more_partitions) const;
  Status commit(std::vector<Transaction> steps);

  MetadataStore& store_;
  const Catalog& catalog_;
  const NodeSettings& settings_;
  const LogRemover remove_logs_;
  WorkQueue queue_{"controller", 1};
};

}  // namespace baton::broker
