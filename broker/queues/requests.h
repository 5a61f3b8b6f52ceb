#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/server/executor.h"
#include "broker/metadata/model.h"
#include "coordinator/queues/jobs.h"

// What the front doors ask of queues, and what they get back.
namespace baton::broker {

using coordinator::Acknowledgement;
using coordinator::JobCounts;
using coordinator::Verdict;

struct PartitionAcknowledgements {
  TopicPartition where;
  TopicId topic_id{};  // Unless nil, another id is kUnknownTopicId.
  std::vector<Acknowledgement> acknowledgements{};
};

// The partitions that a worker takes jobs from, by topic. A topic without any stands for all that this node
// leads.
using Interest = std::map<std::string, std::set<PartitionIndex>, std::less<>>;

struct Demand {
  // Larger values are lowered to these.
  static constexpr std::size_t kMaxBytes = std::size_t{16} << 20;
  static constexpr Millis kMaxWait = std::chrono::minutes(10);

  std::shared_ptr<const Interest> interest;
  std::size_t max_jobs = 1;
  std::size_t max_bytes = kMaxBytes;  // The first job may be larger.
  Millis max_wait{0};
};

struct Delivery {
  TopicPartition where;
  TopicId topic_id{};
  std::vector<coordinator::AcquiredJob> jobs{};  // Sorted by offset.
  std::string batches{};                         // They hold those jobs' records, and no others.
};

struct Received {
  std::vector<Delivery> deliveries{};
  // The partitions that the demand has named, and that this node cannot serve.
  std::vector<std::pair<TopicPartition, Failure>> refusals{};
};

// One request of a worker. The acknowledgements take effect first, and share a sync with the new locks.
struct Exchange {
  std::vector<PartitionAcknowledgements> acknowledgements{};
  // Called once they are durable, with one outcome for each partition.
  Callback<Each<void>> on_acknowledged{};
  // Only with a demand.
  Callback<Result<Received>> on_received{};
  Demand demand{};
  // The worker stops, and gives back what it still holds.
  bool closes = false;
};

struct QueueMember {
  std::string id;
  std::string client_id;
  std::string host;
  std::vector<std::string> topics{};
  std::int32_t epoch = 0;
};

// A heartbeat of Kafka's share consumer.
struct ShareHeartbeat {
  static constexpr std::int32_t kJoining = 0;
  static constexpr std::int32_t kLeaving = -1;

  std::string queue;
  QueueMember member;
  bool names_topics = false;  // Otherwise they are unchanged.
};

struct ShareHeartbeatReply {
  std::int32_t epoch = 0;
  Millis interval{};
  // Only if it may be news. A member is assigned every partition of its topics.
  std::optional<std::vector<TopicPtr>> assignment{};
};

// A queue to create, or topics to add to one.
struct NewQueue {
  std::string name;
  std::vector<std::string> topics{};
  SettingMap settings{};
  // Otherwise the queue may exist, and the topics need not.
  bool is_explicit = false;
};

// What the leaders of a queue's partitions are to do before they report.
struct QueueQuestion {
  std::string queue{};  // Empty for a report on all.
  std::map<TopicPartition, Offset> seeks{};
  bool redrives = false;
  bool lists_blocked_keys = false;
  Revision revision = kAbsent;  // Of the metadata, which they must have seen.
};

struct QueuePartitionReport {
  TopicPartition where;
  Status status{};  // After a failure the rest is unknown.
  LeaderEpoch leader_epoch = kNoEpoch;
  Offset start = kNoOffset;  // Of the first unfinished job.
  Offset end = kNoOffset;
  JobCounts counts{};
  std::int64_t redriven = 0;  // By this question.
  bool is_stalled = false;
  std::string problem{};  // What keeps jobs from being read, or dead letters from being written.
  std::vector<coordinator::BlockedKey> blocked_keys{};
};

struct QueueReport {
  static constexpr std::size_t kMaxBlockedKeys = 10;  // In each partition.
  static constexpr std::size_t kMaxKeyBytes = 256;    // A longer one is cut.

  GroupPtr queue{};
  std::vector<QueuePartitionReport> partitions{};  // Sorted.
  std::vector<QueueMember> members{};
  bool may_lack_members = false;  // A node has not answered.
};

// By the queue's name.
using QueueReports = std::map<std::string, QueueReport>;

}  // namespace baton::broker
