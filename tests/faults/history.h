#pragma once

#include <baton/types.h>

#include <map>
#include <string>
#include <vector>

// The evidence of a fault run: what the clients were told, and what the cluster held afterwards.
namespace baton::test {

inline constexpr const char* kTopic = "orders";
inline constexpr const char* kGroup = "billing";

struct PlacedRecord {
  PartitionIndex partition = 0;
  Offset offset = kNoOffset;
  // "PRODUCER:SEQUENCE", and so unique. A producer's sequence rises with each send.
  std::string value;
};

struct Commit {
  PartitionIndex partition = 0;
  Offset offset = kNoOffset;
  // The commit's metadata, which no other commit of the partition has.
  std::string note;

  friend auto operator<=>(const Commit&, const Commit&) = default;
};

// The first record that a member read from a partition that it was given.
struct Resumption {
  PartitionIndex partition = 0;
  Offset offset = kNoOffset;
  // The highest commit that had been acknowledged when it was given.
  Offset committed = 0;
};

struct History {
  std::vector<PlacedRecord> acknowledged;
  std::vector<PlacedRecord> delivered;
  // Only those that were acknowledged.
  std::vector<Commit> commits;
  std::vector<Resumption> resumptions;
  // Failures that the SDK should have ridden out.
  std::vector<std::string> errors;
};

// Each partition's segment files on one node, joined.
using NodeLogs = std::map<TopicPartition, std::string>;

struct Aftermath {
  // Every node holds every partition.
  std::map<NodeId, NodeLogs> nodes;
  // What the coordinator says that the group has committed.
  std::map<PartitionIndex, Offset> committed;
};

}  // namespace baton::test
