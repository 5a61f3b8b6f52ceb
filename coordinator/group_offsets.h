#pragma once

#include <functional>
#include <map>
#include <string>

#include "coordinator/api.h"
#include "coordinator/ports.h"
#include "coordinator/step.h"

namespace baton::coordinator {

// One group's committed offsets. It knows nothing of members: the caller decides who may change them.
// Every change is a record, applied as it is at recovery.
class GroupOffsets {
 public:
  using Predicate = std::function<bool(const TopicPartition&, const CommittedOffset&)>;

  // `topics` must outlive this.
  GroupOffsets(std::string group_id, const TopicCatalog& topics)
      : group_id_(std::move(group_id)), topics_(topics) {}

  void apply(const offsets_topic::OffsetRecord& record);

  Outcomes commit(std::vector<PartitionCommit> commits, std::size_t max_metadata_bytes, Step& step);
  // Hides the commits of a deleted topic even before they are erased.
  FetchedOffsets fetch(const std::optional<std::vector<TopicPartition>>& partitions) const;

  // Fails if there is no such partition.
  Status erase(const TopicPartition& where, Step& step);
  void erase_if(const Predicate& doomed, Step& step);
  void erase_topic(const std::string& name, TopicId id, Step& step);
  void erase_deleted_topics(Step& step);

  bool has_commit_by(TimestampMs time) const;
  bool empty() const { return offsets_.empty(); }

 private:
  void write(TopicPartition where, std::optional<CommittedOffset> value, Step& step);

  std::string group_id_;
  const TopicCatalog& topics_;
  std::map<TopicPartition, CommittedOffset> offsets_;
};

}  // namespace baton::coordinator
