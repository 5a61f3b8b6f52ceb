#include "broker/replication/replica_manager.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr Millis kLongestCheckInterval{1000};
constexpr int kChecksPerLag = 4;

// A leader that hears from no follower waits longer than a lease before it blames itself. By then, followers
// that are simply dead have left the cluster.
LagLimits lag_limits_of(const ClusterSettings& cluster) {
  return {.follower = cluster.max_replica_lag,
          .isolation = cluster.max_replica_lag + (2 * cluster.session_timeout)};
}

}  // namespace

ReplicaManager::ReplicaManager(Dependencies dependencies)
    : dependencies_(std::move(dependencies)),
      catalog_(dependencies_.metadata.catalog),
      node_{dependencies_.self, lag_limits_of(dependencies_.settings.cluster), dependencies_.threads.timers},
      partitions_(node_, *this, dependencies_.logs, dependencies_.settings.topic_defaults),
      writer_(dependencies_.metadata),
      checks_(dependencies_.metadata.threads),
      tidying_(dependencies_.threads.maintenance) {
  moves_.set_rate(catalog_.roster()->move_bytes_per_second);
  if (dependencies_.metadata.is_shared) check_later();
}

std::shared_ptr<Feed> ReplicaManager::open_feed(std::shared_ptr<Executor> loop,
                                                std::function<void()> on_news) {
  Feed::Dependencies dependencies{.cluster = catalog_.cluster_id(),
                                  .self = node_.self.replica.node,
                                  .partitions = partitions_,
                                  .moves = moves_,
                                  .timers = dependencies_.threads.timers,
                                  .disk = dependencies_.threads.disk,
                                  .on_outdated = dependencies_.on_outdated};
  return std::make_shared<Feed>(std::move(dependencies), std::move(loop), std::move(on_news));
}

void ReplicaManager::on_roster_changed() {
  moves_.set_rate(catalog_.roster()->move_bytes_per_second);
  if (!is_check_due_.exchange(true)) checks_.post([this] { check_partitions(); });
}

std::map<NodeId, Failure> ReplicaManager::failing_links() {
  std::map<NodeId, Failure> failing;
  const std::scoped_lock lock(mutex_);
  for (const auto& [leader, link] : links_) {
    if (const Status works = link.status(); !works) failing.emplace(leader, works.error());
  }
  return failing;
}

void ReplicaManager::on_role_changed(Partition& partition) {
  dependencies_.on_role_changed(partition);
  tidy_soon(partition);

  // The role is read under the mutex, so that of two changes that race, the later one has the last word.
  const std::scoped_lock lock(mutex_);
  const Partition::Role role = partition.role();
  if (const auto before = followed_.find(partition.id()); before != followed_.end()) {
    if (before->second == role) return;
    link_to(before->second.leader).unfollow(partition, role.epoch);
    followed_.erase(before);
  }
  if (role.duty != Partition::Duty::kFollow) return;
  followed_.emplace(partition.id(), role);
  link_to(role.leader).follow(partition.shared_from_this(), role.epoch);
}

void ReplicaManager::on_proposal(Partition& partition) {
  const std::scoped_lock lock(mutex_);
  if (proposers_.empty()) writer_.take_turn([this](const Status& /*turn*/) { write_proposals(); });
  proposers_.emplace(partition.id(), partition.shared_from_this());
}

void ReplicaManager::on_copy_changed(Partition& partition) {
  const std::scoped_lock lock(mutex_);
  if (const auto followed = followed_.find(partition.id()); followed != followed_.end())
    link_to(followed->second.leader).note_progress(partition);
}

LeaderLink& ReplicaManager::link_to(NodeId leader) {
  if (const auto found = links_.find(leader); found != links_.end()) return found->second;
  LeaderLink::Dependencies dependencies{.self = node_.self,
                                        .cluster = catalog_.cluster_id(),
                                        .open_stream = dependencies_.open_stream,
                                        .on_outdated = dependencies_.on_outdated,
                                        .trim = std::bind_front(&ReplicaManager::trim, this),
                                        .threads = dependencies_.threads.appends,
                                        .blocking = dependencies_.threads.maintenance};
  return links_.try_emplace(leader, std::move(dependencies), leader).first->second;
}

void ReplicaManager::tidy_soon(Partition& partition) {
  if (!partition.needs_tidying()) return;
  const std::scoped_lock lock(mutex_);
  if (!being_tidied_.insert(partition.id()).second) return;
  tidying_.post([this, untidy = partition.shared_from_this()] {
    if (const Status tidied = untidy->tidy_copy();
        !tidied && tidied.error().code == ErrorCode::kKafkaStorageError)
      log::warn("cannot cut {} yet: {}", untidy->name(), tidied.error().message);
    const std::scoped_lock relock(mutex_);
    being_tidied_.erase(untidy->id());
  });
}

void ReplicaManager::trim(const std::shared_ptr<Partition>& partition, Offset start) {
  tidying_.post([this, partition, start] {
    if (const auto trimmed = partition->delete_before(start); !trimmed)
      log::warn("cannot delete from {} as its leader has: {}", partition->name(), trimmed.error().message);
    on_copy_changed(*partition);
  });
}

void ReplicaManager::check_later() {
  checks_.post_after(std::min(node_.lag_limits.follower / kChecksPerLag, kLongestCheckInterval), [this] {
    check_partitions();
    check_later();
  });
}

// It is also what tries again after a proposal or a tidying has failed.
void ReplicaManager::check_partitions() {
  is_check_due_ = false;
  const auto roster = catalog_.roster();
  for (const auto& topic : partitions_.topics()) {
    for (const auto& partition : *topic->partitions) {
      partition->check(*roster);
      // Compaction gives no notice of its progress.
      if (topic->is_compacted) on_copy_changed(*partition);
      tidy_soon(*partition);
      if (!partition->log().damage().empty()) on_damage(*partition);
    }
  }
}

void ReplicaManager::write_proposals() {
  std::unique_lock lock(mutex_);
  Proposers proposers = std::exchange(proposers_, {});
  lock.unlock();
  writer_.update([this, proposers = std::move(proposers)] { return plan_proposals(proposers); },
                 [this](const Status& written) { failures_.note(written); });
}

MetadataWriter::Steps ReplicaManager::plan_proposals(const Proposers& proposers) const {
  std::vector<TopicPtr> topics;
  for (const auto& [id, partition] : proposers) {
    if (!topics.empty() && topics.back()->id == partition->topic().id) continue;
    const auto hosted = partitions_.find_topic(partition->topic().name);
    if (hosted && (*hosted)->info->id == partition->topic().id) topics.push_back((*hosted)->info);
  }

  const auto roster = catalog_.roster();
  std::set<NodeId> admitted;
  const auto may_admit = [&](NodeId node) {
    if (admitted.size() < changes::kSpareGuards) admitted.insert(node);
    return admitted.contains(node);
  };
  MetadataWriter::Steps steps =
      changes::edit_partitions(topics, [&](const TopicInfo& topic, PartitionIndex index, Revision seen) {
        const auto found = proposers.find({topic.id, index});
        if (found == proposers.end()) return std::optional<PartitionState>();
        return found->second->propose(topic.partition(index), seen, *roster, may_admit);
      });

  // A follower that has started again since, perhaps on an empty disk, is not the one that caught up.
  for (MetadataTxn& step : steps) {
    for (const NodeId node : admitted)
      step.guards.push_back({schema::member_key(node), roster->member(node)->revision});
  }
  return steps;
}

}  // namespace baton::broker
