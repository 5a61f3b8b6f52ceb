#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "broker/partitions/partition_table.h"
#include "broker/topics/topic_admin.h"
#include "coordinator/runtime/runtime.h"

namespace baton::broker {

// This node's partitions of one internal topic, as its runtime uses them.
class InternalLog final : public coordinator::StateLog {
 public:
  // Both must outlive it.
  InternalLog(std::string_view topic, const PartitionTable& partitions)
      : topic_(topic), partitions_(partitions) {}

  void append(PartitionIndex index, LeaderEpoch epoch, std::string batch, Callback<Status> done) override;
  Result<std::string> read(PartitionIndex index, Offset from, std::size_t max_bytes) override;
  Result<coordinator::LogBounds> bounds(PartitionIndex index) override;
  void set_compaction_limit(PartitionIndex index, Offset limit) override;

 private:
  Result<std::shared_ptr<Partition>> find(PartitionIndex index) const;

  const std::string_view topic_;
  const PartitionTable& partitions_;
};

// The settings of an internal topic. The caller says how many partitions it has, and where.
NewTopic new_internal_topic(std::string_view name);

// For one that its first user creates. It has all its replicas from the start, since it is used at once.
NewTopic new_optional_topic(std::string_view name, const NodeSettings& settings, const Roster& roster);

// A topic whose partitions each hold a replicated state machine. Its name must be among kInternalTopics.
struct InternalTopic {
  std::string_view name;
  std::int32_t partitions = 0;          // With none, the topic is left for its first user to create.
  std::string_view partitions_setting;  // The setting that gave that count.
  coordinator::Runtime& runtime;
};

// The table of internal topics. It creates them, and tells each one's runtime which partitions this node
// leads. Once they are all added, it is thread-safe.
class InternalTopics {
 public:
  void add(const InternalTopic& topic);

  // For a node that is starting. Both block.
  Status create_missing(TopicAdmin& admin, const NodeSettings& settings) const;
  Status wait_until_loaded() const;

  // As in Partition::Observer. They ignore the partitions of other topics.
  void on_role_changed(const Partition& partition);
  void on_copy_committed(const Partition& partition) const;

  void stop() const;

 private:
  coordinator::Runtime* runtime_of(const Partition& partition) const;

  std::vector<InternalTopic> topics_;
  std::mutex roles_mutex_;
};

}  // namespace baton::broker
