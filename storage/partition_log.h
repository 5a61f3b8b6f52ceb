#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "proto/transaction_marker.h"
#include "storage/files/file_system.h"
#include "storage/log_config.h"
#include "storage/repair/repair.h"

namespace baton::storage {

inline constexpr Offset kNoLimit = std::numeric_limits<Offset>::max();

struct Appended {
  Offset base_offset = kNoOffset;
  // One past the batch's last offset. It is safe once durable_offset() reaches this.
  Offset end_offset = kNoOffset;
  // The stored batch's largest timestamp: under LogAppendTime, the time to report.
  TimestampMs max_timestamp = kNoTimestamp;
  // The producer had sent this batch before. Nothing was written; the other fields describe the original.
  bool duplicate = false;
};

// A range of a segment file. It stays readable while it is held, even if the segment is deleted.
// Only if truncate_to() removes its batches can reading it fail; it never shows other bytes.
struct FileSlice {
  // After this long, the kernel may have dropped the bytes from memory and read them from the disk again.
  static constexpr Millis kLongestTrust{1000};

  std::shared_ptr<File> file;
  std::uint64_t position = 0;
  std::size_t size = 0;
  Instant verified_at{};
  std::function<Result<bool>(File&)> is_sound{};

  // Verifies the bytes again if they were last verified too long ago. Call it just before each use of `file`.
  Status refresh();
  // Appends the bytes to `out`.
  Status copy_to(std::string& out);
};

// The batches of this producer from `first_offset` to its marker.
struct AbortedTransaction {
  ProducerId producer_id = kNoProducer;
  Offset first_offset = 0;
  Offset marker_offset = 0;

  friend bool operator==(const AbortedTransaction&, const AbortedTransaction&) = default;
  static auto fields(auto& self) { return std::tie(self.producer_id, self.first_offset, self.marker_offset); }
};

// What a read does about the batches of aborted transactions.
enum class AbortedBatches : std::uint8_t {
  kKeep,
  kList,  // It keeps them, and names their transactions, as Kafka's clients expect.
  kDrop,
};

struct ReadRequest {
  Offset offset = 0;
  // Only batches that end at or below this offset are returned.
  Offset limit = kNoLimit;
  std::size_t max_bytes = std::size_t{1} << 20;
  // Return the first batch even if it is larger than max_bytes.
  bool at_least_one_batch = true;
  // If false, the read gives up rather than load an index or wait for the disk.
  bool may_block = true;
  AbortedBatches aborted = AbortedBatches::kKeep;
  // It only verifies the batches, so that the same read need not do that if it follows within moments.
  bool is_ahead = false;
};

// Whole batches from one segment, in `buffer` if they are few and otherwise in `slice`; never in both.
// The first batch may begin before the offset that was asked for.
struct ReadResult {
  std::string buffer;
  FileSlice slice;
  // Where to read next. It passes gaps that compaction left, even if no batch is returned. A read stops at
  // the end of a segment, so there may be more although max_bytes was not reached.
  Offset next_offset = kNoOffset;
  // Nothing was read: repeat the request with may_block, on a thread that may wait.
  bool would_block = false;
  // Under AbortedBatches::kList, those that overlap the batches, by first offset.
  std::vector<AbortedTransaction> aborted{};
  // It went on from a read of moments ago, so reading ahead of it is likely to pay.
  bool is_reader_quick = false;

  std::size_t size() const { return buffer.size() + slice.size; }
  // The bytes, wherever they are.
  Result<std::string> take_bytes() &&;
};

struct TimedOffset {
  Offset offset = kNoOffset;
  TimestampMs timestamp = kNoTimestamp;
  LeaderEpoch leader_epoch = kNoEpoch;
};

struct EpochEnd {
  LeaderEpoch epoch = kNoEpoch;
  Offset end_offset = kNoOffset;

  friend bool operator==(const EpochEnd&, const EpochEnd&) = default;
};

// A copy of a compacted log cannot tell where in a gap between two epochs the later one began.
enum class GapOwner : std::uint8_t {
  kLaterEpoch,    // For a replica, which must cut whatever might differ.
  kEarlierEpoch,  // For a consumer, which may have read the gap before it was one, and has missed nothing.
};

// Where an idempotent producer that the log does not know may begin.
enum class FirstSequence : std::uint8_t {
  kZero,  // Anywhere else only if the log may have forgotten producers, and not in a transaction.
  kAny,   // The caller knows that the producer has no earlier batch to send.
};

// What the caller of an append knows that the log cannot.
struct AppendRules {
  FirstSequence first_sequence = FirstSequence::kZero;
  // Lets a batch begin this transaction here. The coordinator has said that it includes the partition.
  TransactionNumber verified = kNoTransaction;
  // For an administrator's marker. It ends whatever transaction its producer has open, but no other may have
  // ended since the one whose number it carries.
  bool is_forced = false;
};

// A transaction whose marker the log lacks.
struct OpenTransaction {
  ProducerId producer_id = kNoProducer;
  std::int16_t producer_epoch = 0;
  Offset first_offset = 0;
  Offset end_offset = 0;                  // Of its last batch.
  TimestampMs start_time = kNoTimestamp;  // When its first batch was stored here.

  static auto fields(auto& self) {
    return std::tie(self.producer_id, self.producer_epoch, self.first_offset, self.end_offset,
                    self.start_time);
  }
};

// What a log remembers of a producer.
struct ProducerState {
  ProducerId id = kNoProducer;
  std::int16_t epoch = 0;
  std::int32_t last_sequence = -1;
  TimestampMs last_write_time = kNoTimestamp;
  TransactionNumber last_transaction = kNoTransaction;  // The last that has ended here.
  Offset open_since = kNoOffset;                        // The first offset of its open transaction.
};

// One partition's records. Thread-safe. Only the calls that say so can wait for the disk.
//
// After a failed sync the log is offline: status(), appends and reads fail with kKafkaStorageError. The
// store then checks what is really on the disk and brings it back without the records that were not yet
// durable, so end_offset() can fall and their offsets are used again. The listener always sees the
// failure before that happens. Once its topic is removed, or its store closed, a log fails for good.
class PartitionLog {
 public:
  virtual ~PartitionLog() = default;

  // Stores exactly one batch, which the caller has validated, under the next offsets and `leader_epoch`.
  // Keeps no reference to it, and never waits for a sync. The marker of a transaction that has ended here is
  // a duplicate. After a failure nothing is stored:
  //   kOutOfOrderSequenceNumber, kInvalidProducerEpoch: an idempotent producer broke the rules.
  //   kUnknownProducerId: an unknown one began where `rules` do not allow.
  //   kInvalidTxnState: the batch is not part of its producer's transaction here.
  //   kRequestTimedOut: too many bytes await a sync; retry shortly.
  //   kKafkaStorageError: the disk is full or failing.
  virtual Result<Appended> append(std::string_view batch, LeaderEpoch leader_epoch,
                                  const AppendRules& rules = {}) = 0;

  // A follower's append: stores whole batches from the leader byte for byte, and records their epochs and
  // producers without checking them. Offsets may be skipped before any batch, as compaction leaves them.
  // In a log without batches, the first may begin before start_offset(). Never call it concurrently with
  // itself, append(), truncate_to() or restart_at(). It waits for the disk only for that batch and for the
  // first gap in each segment. Failures:
  //   kCorruptMessage: a batch is damaged or cut short. Nothing was stored.
  //   kOffsetOutOfRange: a batch begins before the end of the log or of the batch before it. Likewise.
  //   kRequestTimedOut: too many bytes await a sync; retry shortly. Likewise.
  //   kKafkaStorageError: the disk is full or failing. Some leading batches may have been stored.
  virtual Status append_copy(std::string_view batches) = 0;
  // Whether that call would wait for the disk now.
  virtual bool copy_would_block(std::string_view batches) const = 0;

  // Durably removes every batch that ends after `offset`, so the end may land below it. At or below
  // start_offset() it leaves an empty log that starts at `offset`. What is removed may be damaged or missing.
  // Afterwards durable_offset() is end_offset(). After a crash or a failure, some of the batches may remain,
  // from the first on. Blocks, unless there is nothing to remove or sync. Not concurrently with appends.
  virtual Status truncate_to(Offset offset) = 0;

  // Durably drops everything, and leaves an empty log that starts and ends at `offset`. At 0 it leaves no
  // file or folder of the partition. Blocks, unless there is nothing to do. Not concurrently with appends.
  virtual Status restart_at(Offset offset) = 0;

  // What it returns has been verified. Fails with kOffsetOutOfRange outside [start_offset(), end_offset()],
  // and with kCorruptMessage, naming the offsets, if the first batch is damaged. An offset at or above the
  // limit gets an empty result.
  virtual Result<ReadResult> read(const ReadRequest& request) const = 0;

  virtual Offset start_offset() const = 0;
  virtual Offset end_offset() const = 0;
  // Everything below it survives a power cut. Under Durability::kOs it is end_offset(), except
  // while a sync that the topic's flush settings ask for is under way.
  virtual Offset durable_offset() const = 0;
  virtual std::uint64_t size_bytes() const = 0;
  // When a batch was last stored here, by the store's clock. kNoTimestamp if it has none.
  virtual TimestampMs last_append_time() const = 0;
  virtual Status status() const = 0;
  // The last value given to set_high_watermark(), or 0, held within [start_offset(), end_offset()]. It is
  // exact after a clean stop, and may be older after a crash.
  virtual Offset committed_offset() const = 0;
  // Below it no key appears twice, and no crash changes that.
  virtual Offset compacted_offset() const = 0;
  // Rises whenever compaction or a repair has rewritten a segment, since the log was opened.
  virtual std::uint64_t rewrite_count() const = 0;
  // The damaged or missing records that a read, a scrub, recovery or compaction has met. They are remembered,
  // also across restarts, until they are repaired or removed.
  virtual DamageList damage() const = 0;
  // Replaces as much of that as it can with other replicas' copies, and changes no other record. Blocks.
  // Fails with kRequestTimedOut if it must wait for a sync or has been interrupted: retry shortly.
  virtual Result<RepairOutcome> repair(const RepairRequest& request) = 0;

  // The first offset of the oldest transaction that has no marker below the high watermark, or kNoLimit.
  virtual Offset first_unstable_offset() const = 0;
  // Rises whenever the log has learnt its transactions anew, which can move that offset. The listener is
  // told.
  virtual std::uint64_t reindex_count() const = 0;
  virtual std::optional<OpenTransaction> oldest_open_transaction() const = 0;
  virtual bool has_open_transaction(ProducerId producer, std::int16_t epoch) const = 0;
  // Whether append() would now take the marker under AppendRules::is_forced.
  virtual Status check_forced(const Marker& marker) const = 0;
  // Only markers and aborted records follow it. Nothing if the log has never held a transaction.
  virtual std::optional<Offset> end_of_records() const = 0;
  // By id.
  virtual std::vector<ProducerState> producers() const = 0;

  // Called on one of the store's threads, with none of the log's locks held, after a sync has advanced
  // durable_offset(), when damage is found, and when the log goes offline or comes back. It must be brief
  // and must not block. Appends never call it, so under Durability::kOs the appender has to notice the
  // advance itself. A call may still be running when the listener is replaced: capture a weak_ptr.
  virtual void set_listener(std::function<void()> listener) = 0;

  // Retention and compaction touch nothing at or above the lowest of these two, durable_offset() and
  // first_unstable_offset().
  // The high watermark starts as kNoLimit; LogStore::open_log() gives the cleaning limit its first value.
  virtual void set_high_watermark(Offset offset) = 0;
  virtual void set_cleaning_limit(Offset offset) = 0;
  // Compaction keeps the tombstones at or above it, however old. It starts as kNoLimit, so open the log
  // with a cleaning limit of 0 and raise that afterwards.
  virtual void set_tombstone_limit(Offset offset) = 0;

  virtual void reconfigure(std::shared_ptr<const LogConfig> config) = 0;

  // The largest epoch with records that is not above `epoch`, and where the next one starts (or the log
  // ends). For an epoch older than all: that epoch, and where the first starts. Epochs without records are
  // unknown here, so the leader answers for its current epoch itself. Negative epochs get EpochEnd{}.
  virtual EpochEnd end_of_epoch(LeaderEpoch epoch, GapOwner gap_owner) const = 0;
  // The epoch under which `offset` was written, or kNoEpoch.
  virtual LeaderEpoch epoch_at(Offset offset) const = 0;

  // The first record below `limit` whose timestamp is at least `time`. May block.
  virtual Result<std::optional<TimedOffset>> offset_for_time(
      TimestampMs time, Offset limit, AbortedBatches aborted = AbortedBatches::kKeep) const = 0;
  // The first record with the largest timestamp below `limit`. May block.
  virtual Result<std::optional<TimedOffset>> offset_of_max_timestamp(
      Offset limit, AbortedBatches aborted = AbortedBatches::kKeep) const = 0;

  // Raises start_offset() to `offset`, durably, and returns the new start. Fails with kOffsetOutOfRange if
  // `offset` is negative or above durable_offset() or the high watermark. Blocks.
  virtual Result<Offset> delete_before(Offset offset) = 0;
};

// Answers another replica's RangeSource from `log`. Blocks.
Result<RangeCopy> copy_range(const PartitionLog& log, OffsetSpan range);

}  // namespace baton::storage
