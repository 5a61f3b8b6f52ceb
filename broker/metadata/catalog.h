#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "broker/metadata/model.h"

namespace baton::broker {

// This node's copy of the cluster's metadata, which follows the store. Thread-safe; only wait_for() and
// observe() block.
class Catalog {
 public:
  // Called one change at a time, on the store's thread or in observe().
  class Observer {
   public:
    // Before the catalogue shows the change, so that clients never hear of a partition that is not ready.
    virtual void on_topic_changed(const TopicPtr& topic) = 0;
    // After the catalogue has dropped the topic.
    virtual void on_topic_removed(const TopicInfo& topic) = 0;

   protected:
    ~Observer() = default;
  };

  // Reads the store, which must outlive the catalogue. Blocks.
  static Result<std::unique_ptr<Catalog>> load(MetadataStore& store);
  ~Catalog();

  // Tells `observer` of every topic, and then of every change. Null stops that.
  void observe(Observer* observer);

  // Returns once the catalogue and its observer have seen `revision`.
  Status wait_for(Revision revision) const;

  Result<TopicPtr> find(std::string_view name) const;
  Result<TopicPtr> find(const TopicId& id) const;
  std::vector<TopicPtr> topics() const;  // Sorted by name.
  std::int64_t partition_count() const;
  std::vector<NodeInfo> nodes() const;  // The live ones, sorted by id.
  std::vector<Leftovers> leftovers() const;
  // The numbers of the pages stored under `id`, whether or not a topic uses them.
  std::vector<std::int32_t> page_numbers(const TopicId& id) const;

 private:
  struct Update;

  explicit Catalog(MetadataStore& store) : store_(store) {}

  Status apply(const Entries& changes);
  Status stage(const Entry& entry, Update& update);
  Status attach_pages(TopicInfo& topic) const;
  void withdraw(const TopicPtr& topic);
  void publish(const TopicPtr& topic);

  MetadataStore& store_;
  std::optional<WatchId> watch_;

  // Held while a change is applied and the observer runs. Taken before `mutex_`.
  std::mutex applying_;
  Observer* observer_ = nullptr;

  mutable std::mutex mutex_;
  mutable std::condition_variable advanced_;
  Revision revision_ = kAbsent;
  Status health_;
  std::map<std::string, TopicPtr, std::less<>> topics_;
  std::unordered_map<TopicId, TopicPtr> topics_by_id_;
  std::int64_t partition_count_ = 0;
  std::unordered_map<TopicId, std::map<std::int32_t, std::shared_ptr<const PartitionPage>>> pages_;
  std::map<NodeId, NodeInfo> nodes_;
  std::map<TopicId, Leftovers> leftovers_;
};

}  // namespace baton::broker
