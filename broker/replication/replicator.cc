#include "broker/replication/replicator.h"

#include <algorithm>
#include <utility>

#include "broker/metadata/changes.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr Millis kLongestCheckInterval{1000};
constexpr int kChecksPerLag = 4;

}  // namespace

Replicator::Replicator(Dependencies dependencies) : dependencies_(std::move(dependencies)) {
  moves_.set_rate(dependencies_.catalog.roster()->move_bytes_per_second);
  check_later();
}

Replicator::~Replicator() { stop(); }

void Replicator::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  auto links = std::exchange(links_, {});
  lock.unlock();
  cuts_.stop();
  links.clear();
  checks_.stop();
  proposals_.stop();
  upkeep_.stop();
}

void Replicator::on_role_changed(Partition& partition) {
  // The role is read under the mutex, so that of two changes that race, the later one has the last word.
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  const Partition::Role role = partition.role();
  tidy_soon(partition);
  if (const auto before = followed_.find(&partition); before != followed_.end()) {
    if (before->second == role) return;
    link_to(before->second.leader).unfollow(partition, role.epoch);
    followed_.erase(before);
  }
  if (role.duty != Partition::Duty::kFollow) return;
  followed_.emplace(&partition, role);
  link_to(role.leader).follow(partition.shared_from_this(), role.epoch);
}

void Replicator::on_proposal(Partition& partition) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  if (proposers_.empty()) proposals_.post([this] { write_proposals(); });
  proposers_.insert(partition.shared_from_this());
}

void Replicator::on_copy_changed(Partition& partition) {
  const std::scoped_lock lock(mutex_);
  const auto followed = followed_.find(&partition);
  if (!stopped_ && followed != followed_.end()) link_to(followed->second.leader).note_progress(partition);
}

void Replicator::on_roster_changed() {
  moves_.set_rate(dependencies_.catalog.roster()->move_bytes_per_second);
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(is_check_due_, true)) checks_.post([this] { check_partitions(); });
}

LeaderLink& Replicator::link_to(NodeId leader) {
  std::unique_ptr<LeaderLink>& link = links_[leader];
  if (!link) {
    link = std::make_unique<LeaderLink>(
        LeaderLink::Dependencies{dependencies_.self, dependencies_.catalog, dependencies_.peers,
                                 dependencies_.on_outdated, std::bind_front(&Replicator::trim, this), cuts_},
        leader);
  }
  return *link;
}

void Replicator::tidy_soon(Partition& partition) {
  if (!partition.needs_tidying() || !being_tidied_.insert(&partition).second) return;
  upkeep_.post([this, untidy = partition.shared_from_this()] {
    std::unique_lock lock(mutex_);
    if (stopped_) return;
    lock.unlock();
    if (const Status tidied = untidy->tidy_copy();
        !tidied && tidied.error().code == ErrorCode::kKafkaStorageError) {
      log::warn("cannot cut {}/{} yet: {}", untidy->topic().name, untidy->index(), tidied.error().message);
    }
    lock.lock();
    being_tidied_.erase(untidy.get());
  });
}

void Replicator::trim(const std::shared_ptr<Partition>& partition, Offset start) {
  upkeep_.post([this, partition, start] {
    if (const auto trimmed = partition->delete_before(start); !trimmed) {
      log::warn("cannot delete from {}/{} as its leader has: {}", partition->topic().name, partition->index(),
                trimmed.error().message);
    }
    on_copy_changed(*partition);
  });
}

void Replicator::check_later() {
  const Millis interval =
      std::min(dependencies_.settings.max_replica_lag / kChecksPerLag, kLongestCheckInterval);
  checks_.post_at(checks_.now() + interval, [this] {
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [leader, link] : links_) link->check();
    }
    check_partitions();
    check_later();
  });
}

// It is also what tries again after a proposal or a tidying has failed.
void Replicator::check_partitions() {
  std::unique_lock lock(mutex_);
  is_check_due_ = false;
  lock.unlock();
  const auto roster = dependencies_.catalog.roster();
  for (const auto& topic : dependencies_.partitions.topics()) {
    for (const auto& partition : *topic->partitions) {
      partition->check(*roster);
      // Compaction gives no notice of its progress.
      if (topic->is_compacted) on_copy_changed(*partition);
      if (!partition->needs_tidying()) continue;
      lock.lock();
      tidy_soon(*partition);
      lock.unlock();
    }
  }
}

void Replicator::write_proposals() {
  std::unique_lock lock(mutex_);
  const std::set<std::shared_ptr<Partition>> proposers = std::exchange(proposers_, {});
  if (stopped_) return;
  lock.unlock();
  failures_.note(dependencies_.writer.update([&] { return plan_proposals(proposers); }));
}

MetadataWriter::Steps Replicator::plan_proposals(
    const std::set<std::shared_ptr<Partition>>& proposers) const {
  std::map<TopicId, std::unordered_map<PartitionIndex, Partition*>> by_topic;
  std::vector<TopicPtr> topics;
  for (const auto& partition : proposers) {
    const auto hosted = dependencies_.partitions.find_topic(partition->topic().name);
    if (!hosted || (*hosted)->info->id != partition->topic().id) continue;
    auto& partitions = by_topic[partition->topic().id];
    if (partitions.empty()) topics.push_back((*hosted)->info);
    partitions.emplace(partition->index(), partition.get());
  }

  const auto roster = dependencies_.catalog.roster();
  std::set<NodeId> admitted;
  const auto may_admit = [&](NodeId node) {
    if (admitted.size() < changes::kSpareGuards) admitted.insert(node);
    return admitted.contains(node);
  };
  MetadataWriter::Steps steps =
      changes::edit_partitions(topics, [&](const TopicInfo& topic, PartitionIndex index, Revision seen) {
        const auto& partitions = by_topic.at(topic.id);
        const auto found = partitions.find(index);
        if (found == partitions.end()) return std::optional<PartitionState>();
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
