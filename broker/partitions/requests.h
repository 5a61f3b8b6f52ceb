#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"
#include "proto/batch_admission.h"
#include "proto/batch_builder.h"
#include "proto/transactions_topic.h"
#include "storage/partition_log.h"

// What the front doors ask of partitions, and what they get back.
namespace baton::broker {

// A partition, and what the caller believes about it.
struct PartitionRef {
  TopicPartition where;
  TopicId topic_id{};                   // Unless nil, another id is kUnknownTopicId.
  LeaderEpoch leader_epoch = kNoEpoch;  // Unless kNoEpoch, it must be the leader's.
};

enum class Acks : std::uint8_t {
  kLeader,  // Answer once appended. Also for acks=0, whose answer the door drops.
  kAll,     // Answer once committed.
  // Kafka's acks=1, which some clients send unless told otherwise. It is kAll under durability=sync, unless
  // the topic turns strict.acks.enable off.
  kLeaderIfAllowed,
};

struct ProducedBatch {
  std::string_view topic;
  PartitionIndex partition = 0;
  std::string_view bytes;
  std::optional<TopicId> topic_id{};  // If given, the batch is not for a later topic of that name.
};

struct ProducedRecord {
  std::string_view topic;
  std::optional<PartitionIndex> partition;  // Otherwise by key, or any.
  std::optional<TimestampMs> timestamp;     // Otherwise now.
  NullableBytes key;
  NullableBytes value;
  std::vector<HeaderView> headers;
};

// The transaction that a request writes in.
struct ProducerTransaction {
  std::optional<std::string> transactional_id{};
  // For plain records. A batch names its producer itself.
  transactions_topic::ProducerIdentity producer{};
  // The first version of Kafka's protocol, in which the producer has to add each partition before it writes.
  bool verify_only = false;
};

// Borrows its bytes, which must stay valid until it is answered.
struct ProduceRequest {
  Acks acks = Acks::kAll;
  Millis timeout{30'000};
  std::vector<ProducedBatch> batches;
  // The broker puts these into batches, and creates their topics if auto.create.topics.enable allows.
  std::vector<ProducedRecord> records;
  // Lets a producer that a partition does not know carry on from any sequence, as RefusedBatches describes.
  // Otherwise that is kOutOfOrderSequenceNumber, which ends some of Kafka's clients.
  bool may_resume_sequences = false;
  ProducerTransaction transaction{};
};

struct Stored {
  PartitionIndex partition = 0;
  Offset offset = kNoOffset;               // Of the record, or of the batch's first.
  TimestampMs append_time = kNoTimestamp;  // Set under LogAppendTime.
  Offset start_offset = kNoOffset;
};

// One outcome for each batch and each record of the request, in order.
struct ProduceReply {
  std::vector<Result<Stored>> batches;
  std::vector<Result<Stored>> records;
  // By the index of a batch that was refused for some of its records.
  std::map<std::size_t, std::vector<RecordError>> record_errors{};
};

// Plain records for one topic, whose partitions may be led anywhere. It borrows its bytes, which must stay
// valid until it is answered.
struct Publication {
  static constexpr Millis kTimeout{30'000};

  std::string topic;
  std::vector<ProducedRecord> records{};
  // Unless it is empty, a repeat with the same key and content, by the same user, is stored once.
  std::string_view idempotency_key{};
  std::string_view content{};  // Any bytes that are the same in each repeat.
};

enum class Isolation : std::uint8_t { kReadUncommitted, kReadCommitted };

inline storage::AbortedBatches aborted_batches_for(Isolation isolation) {
  return isolation == Isolation::kReadCommitted ? storage::AbortedBatches::kDrop
                                                : storage::AbortedBatches::kKeep;
}

inline Isolation isolation_of(storage::AbortedBatches aborted) {
  return aborted == storage::AbortedBatches::kKeep ? Isolation::kReadUncommitted : Isolation::kReadCommitted;
}

// The part of a partition that can be read.
struct Bounds {
  Offset limit(Isolation isolation) const {
    return isolation == Isolation::kReadCommitted ? last_stable : high_watermark;
  }

  friend bool operator==(const Bounds&, const Bounds&) = default;

  Offset start = kNoOffset;
  Offset last_stable = kNoOffset;
  Offset high_watermark = kNoOffset;
};

struct FetchPosition {
  PartitionRef partition;
  Offset offset = 0;
  std::size_t max_bytes = std::size_t{1} << 20;
};

struct FetchRequest {
  // Larger values are lowered to these.
  static constexpr std::size_t kMaxBytes = std::size_t{55} << 20;
  static constexpr Millis kMaxWait = std::chrono::minutes(10);

  std::vector<TopicPartition> forget;  // Applied first.
  std::vector<FetchPosition> seek;     // Each is in the reply, even without news.
  Millis max_wait{0};
  std::size_t min_bytes = 1;
  std::size_t max_bytes = std::size_t{4} << 20;  // The reply's first batch may be larger.
  Isolation isolation = Isolation::kReadUncommitted;
  // The client drops aborted batches itself, if it is told their transactions. A view drops them in any case.
  bool client_drops_aborted = false;
  // The client's zone. A follower there serves it, and a leader elsewhere names that follower.
  std::string rack{};
};

struct FetchedPartition {
  TopicPartition where;
  Status status;  // After a failure the session drops the partition.
  Offset fetch_offset = kNoOffset;
  Bounds bounds;
  // Its next_offset is always set. A slice is in the page cache, so a loop thread may copy or send it.
  storage::ReadResult read;
  // Only for a view: whether `read` holds just a skip marker, and about how many records follow it.
  bool is_skip = false;
  std::optional<std::int64_t> records_behind;
  // With kNotLeaderOrFollower: the follower in the client's zone, from which it should read instead.
  NodeId nearer_replica = kNoNode;
};

using FetchReply = std::vector<FetchedPartition>;

struct OffsetQuery {
  enum class Target : std::uint8_t { kLatest, kEarliest, kMaxTimestamp, kTime };

  bool may_block() const { return target == Target::kMaxTimestamp || target == Target::kTime; }

  PartitionRef partition;
  Target target = Target::kLatest;
  TimestampMs time = kNoTimestamp;  // For kTime.
  Isolation isolation = Isolation::kReadUncommitted;
};

// With kNoOffset if no record matches.
using FoundOffset = storage::TimedOffset;

struct EpochQuery {
  PartitionRef partition;
  LeaderEpoch epoch = kNoEpoch;
};

struct CountQuery {
  TopicPartition where;
  Offset from = 0;
};

// An open transaction that a reader has to wait for.
struct AwaitedTransaction {
  ProducerId producer_id = kNoProducer;
  TimestampMs start_time = kNoTimestamp;
  std::string transactional_id{};  // Only its coordinator knows it.
};

// What a reader has yet to read.
struct RecordCount {
  struct Estimate {
    Offset from = kNoOffset;
    std::int64_t records = 0;
  };

  std::int64_t records = 0;            // In a view, those that match; otherwise mostly offsets.
  std::optional<Estimate> estimate{};  // The part of them that was not counted.
  std::optional<TimestampMs> first_timestamp{};
  Offset high_watermark = kNoOffset;
  std::optional<AwaitedTransaction> open_transaction{};  // The partition's oldest.
};

struct RecordCut {
  static constexpr Offset kAtHighWatermark = -1;

  TopicPartition where;
  Offset before = kAtHighWatermark;
};

}  // namespace baton::broker
