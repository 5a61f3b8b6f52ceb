#pragma once

#include <baton/quota.h>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "broker/metadata/access_table.h"
#include "broker/metadata/roster.h"
#include "broker/metadata/subscription.h"

namespace baton::broker {

struct StoredQuota {
  std::map<std::string, double> limits;
  Revision revision = kAbsent;
};
using QuotaTable = std::map<QuotaEntity, StoredQuota>;

// This node's copy of the cluster's metadata, which follows the store. Thread-safe; only observe() blocks.
class Catalog {
 public:
  // What a transaction touched.
  struct Summary {
    std::vector<std::string> topics;
    bool roster = false;
    bool leftovers = false;
    bool clocks = false;
    bool groups = false;
    bool settings = false;
    bool rules = false;
    bool mirrors = false;
    bool definitions = false;  // As in schema::is_definition().
  };

  // Called one change at a time, on the catalogue's strand or in observe().
  class Observer {
   public:
    // Before the catalogue shows the change, so that clients never hear of a partition that is not ready.
    virtual void on_topic_changed(const TopicPtr& topic) = 0;
    // After the catalogue has dropped the topic.
    virtual void on_topic_removed(const TopicInfo& topic) = 0;
    // After the catalogue shows a whole transaction.
    virtual void on_applied(const Summary& summary) = 0;

   protected:
    ~Observer() = default;
  };

  // The references must outlive it. `record` gets each change before it takes effect, and may block.
  Catalog(MetadataStore& store, Scheduler& threads, std::function<void(const Entries&)> record = nullptr);

  // Reads the store. Until that has succeeded, the catalogue is empty.
  void load(Callback<Status> done) { subscription_.start(std::move(done)); }

  // Tells `observer` of every topic, and then of every change. Null stops that.
  void observe(Observer* observer);

  // Calls back once the catalogue and its observer have seen `revision`, or with a failure if that takes too
  // long.
  void when_applied(Revision revision, Callback<Status> done) const;
  Revision revision() const;
  // Fails once the store has been wiped or restored. The catalogue then stays as it was.
  Status check_history() const { return subscription_.check_history(); }

  // It never changes.
  const Uuid& cluster_id() const { return cluster_id_; }

  Result<TopicPtr> find(std::string_view name) const;
  Result<TopicPtr> find(const TopicId& id) const;
  std::vector<TopicPtr> topics() const;         // Sorted by name.
  std::vector<TopicPtr> stored_topics() const;  // Likewise, without the views.
  std::vector<TopicPtr> views_of(std::string_view source) const;
  std::int64_t partition_count() const;
  // kNoNode if the partition is offline or unknown.
  NodeId leader_of(const TopicPartition& where) const;
  // Null unless it is a queue or has settings.
  GroupPtr find_group(std::string_view name) const;
  Result<GroupPtr> find_queue(std::string_view name) const;
  std::vector<GroupPtr> queues() const;  // Sorted by name.
  std::size_t group_count() const;
  std::vector<std::string> group_names() const;  // Of those that find_group() knows, sorted.
  Result<MirrorPtr> find_mirror(std::string_view name) const;
  std::vector<MirrorPtr> mirrors() const;  // Sorted by name.
  // Those that the mirror has made, promoted or not. Sorted by name.
  std::vector<TopicPtr> topics_of(const MirrorInfo& mirror) const;
  // The first takes no lock, for the usual cluster that has none.
  bool has_quotas() const { return has_quotas_; }
  std::shared_ptr<const QuotaTable> quotas() const;
  std::shared_ptr<const Roster> roster() const;
  // A roster that is read afterwards shows every change that was made before this reservation.
  ProducerIdBlocks producer_ids() const;
  const AccessTable& access() const { return access_; }
  // Those that `node` has yet to clear.
  std::vector<Leftovers> leftovers_of(NodeId node) const;
  std::optional<Leftovers> find_leftovers(const TopicId& id) const;
  // The numbers of the pages stored under `id`, whether or not a topic uses them.
  std::vector<std::int32_t> page_numbers(const TopicId& id) const;
  std::optional<AutoCreationBan> find_ban(std::string_view topic) const;
  std::map<std::string, AutoCreationBan, std::less<>> bans() const;
  std::size_t ban_count() const;
  // What each node last said of its clock, less uptime_now() when this node heard it.
  std::map<NodeId, ClockReport> clock_offsets() const;

 private:
  struct Update;
  struct Waiter {
    Scheduler::TimerId timeout;
    Callback<Status> done;
  };
  using Waiters = std::map<std::pair<Revision, std::uint64_t>, Waiter>;  // By revision, and then by arrival.

  Status apply(const Entries& changes);
  Status check_cluster(const Entry& entry);
  Status stage(const Entry& entry, Update& update);
  void include_dependents(Update& update) const;
  Status apply_topics(Update& update);
  Status attach_pages(TopicInfo& topic) const;
  Status attach_source(TopicInfo& view) const;
  void finish_applying(Revision revision, const Update& update);
  void withdraw(const TopicPtr& topic);
  void publish(const TopicPtr& topic);

  const std::function<void(const Entries&)> record_;
  Uuid cluster_id_;
  AccessTable access_;

  // Held while a change is applied and the observer runs. Taken before `mutex_`.
  std::mutex applying_;
  Observer* observer_ = nullptr;

  mutable std::mutex mutex_;
  mutable Waiters waiters_;
  mutable std::uint64_t waiters_added_ = 0;
  Revision revision_ = kAbsent;
  ProducerIdBlocks producer_ids_;
  std::map<std::string, TopicPtr, std::less<>> topics_;
  std::unordered_map<TopicId, TopicPtr> topics_by_id_;
  std::map<std::string, std::set<std::string>, std::less<>> views_by_source_;
  std::int64_t partition_count_ = 0;
  std::unordered_map<TopicId, std::map<std::int32_t, std::shared_ptr<const PartitionPage>>> pages_;
  std::shared_ptr<const Roster> roster_ = std::make_shared<Roster>();
  std::map<std::string, GroupPtr, std::less<>> groups_;
  std::map<std::string, MirrorPtr, std::less<>> mirrors_;
  std::shared_ptr<const QuotaTable> quotas_ = std::make_shared<QuotaTable>();
  std::atomic<bool> has_quotas_ = false;
  std::map<TopicId, Leftovers> leftovers_;
  std::map<std::string, AutoCreationBan, std::less<>> bans_;
  std::map<NodeId, ClockReport> clock_offsets_;

  mutable Strand timeouts_;
  Subscription subscription_;
};

}  // namespace baton::broker
