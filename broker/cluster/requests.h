#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/metadata/model.h"

// What an operator asks about single partitions, and gets back.
namespace baton::broker {

// Nothing stands for every stored partition.
using PartitionSelection = std::optional<std::set<TopicPartition>>;

struct Reassignment {
  TopicPartition where;
  std::optional<std::vector<NodeId>> replicas{};  // Nothing cancels the move under way.
  bool may_resize = true;
};

using MovingPartitions = std::map<TopicPartition, PartitionState>;

enum class Election : std::uint8_t {
  kPreferred,  // Of the first replica, if that is in sync.
  kUnclean,    // For a partition without a leader: of the replica with the most complete log.
};

using ElectionOutcomes = std::map<TopicPartition, Status>;

// One node's data folder.
struct FolderUsage {
  struct Log {
    TopicPartition where;
    std::int64_t size_bytes = 0;
  };

  std::string path;
  // Of its volume; -1 if unknown.
  std::int64_t total_bytes = -1;
  std::int64_t usable_bytes = -1;
  bool is_draining = false;
  std::vector<Log> logs{};  // Sorted.
};

}  // namespace baton::broker
