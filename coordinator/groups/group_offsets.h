#pragma once

#include <functional>
#include <map>
#include <string>

#include "coordinator/api.h"
#include "coordinator/groups/pending_offsets.h"
#include "coordinator/ports.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// One group's committed offsets, and how its topics looked when it began consuming them. It knows nothing of
// members: the caller decides who may change them. Every change is a record, applied as it is at recovery.
class GroupOffsets {
 public:
  // Is given a topic, and the time of a commit in it or of its first sight.
  using Predicate = std::function<bool(const std::string&, TimestampMs)>;

  // `topics` must outlive this.
  GroupOffsets(std::string group_id, const TopicCatalog& topics, std::size_t max_metadata_bytes)
      : pending(group_id),
        group_id_(std::move(group_id)),
        topics_(topics),
        max_metadata_bytes_(max_metadata_bytes) {}

  void apply(const offsets_topic::OffsetRecord& record);
  void apply(const offsets_topic::TopicRecord& record);

  std::vector<TopicPartition> in_unseen_topics(const std::vector<TopicPartition>& partitions) const;
  // Each of these three notes the topics that the group has not consumed before. The first is for commits
  // that were stored by release 0.1.0, which did so only for the SDK.
  void note_committed_topics(Step& step);
  void begin_consuming(const std::vector<TopicPartition>& partitions, Step& step);
  // With a `producer`, they are pending. Otherwise they override what is, as the later commit.
  Outcomes commit(std::vector<PartitionCommit> commits, Step& step, ProducerId producer = kNoProducer);
  // Makes the pending offsets of the marker's producer take effect, or drops them.
  void end_transaction(const Marker& marker, Step& step);
  // Hides the commits of a deleted topic even before they are erased.
  FetchedOffsets fetch(const std::optional<std::vector<TopicPartition>>& partitions) const;
  // Appends the partitions that have a pending offset and no commit.
  void add_only_pending(FetchedOffsets& fetched) const;

  // Fails if there is no such partition.
  Status erase(const TopicPartition& where, Step& step);
  // A topic's first sight stays for as long as it has commits.
  void erase_if(const Predicate& doomed, Step& step);
  void erase_topic(const std::string& name, TopicId id, Step& step);
  void erase_deleted_topics(Step& step);

  // Whether erase_if() could find anything from `time` or before.
  bool has_any_from(TimestampMs time) const;
  bool empty() const { return offsets_.empty() && first_sights_.empty() && pending.empty(); }

  PendingOffsets pending;

 private:
  // Nothing if there is no such topic, or the group has seen it.
  std::optional<CatalogTopic> find_unseen(const std::string& topic) const;
  void note_sight(const std::string& topic, TimestampMs time, Step& step);
  void write(TopicPartition where, std::optional<CommittedOffset> value, Step& step);
  void write_sight(std::string topic, std::optional<offsets_topic::FirstSight> value, Step& step);
  bool has_commits_in(const std::string& topic) const;

  std::string group_id_;
  const TopicCatalog& topics_;
  const std::size_t max_metadata_bytes_;
  std::map<TopicPartition, CommittedOffset> offsets_;
  std::map<std::string, offsets_topic::FirstSight> first_sights_;
};

}  // namespace baton::coordinator
