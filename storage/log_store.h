#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "base/result.h"
#include "storage/files/file_system.h"
#include "storage/log_config.h"
#include "storage/partition_log.h"

namespace baton::storage {

enum class Durability : std::uint8_t {
  kSync,  // A record is durable once it has reached the disk.
  kOs,    // The page cache is trusted; the disk is synced only at checkpoints.
};

struct StoreOptions {
  Durability durability = Durability::kSync;

  // How often retention and compaction look for work.
  Millis cleaning_interval = std::chrono::seconds(15);
  // How long after a write its log gets a new recovery point; this bounds what a crash makes us rescan.
  Millis checkpoint_interval = std::chrono::seconds(30);
  // A checkpoint begins early after this many new segments. Their folders and inodes lie all over the disk,
  // and writing many thousands at once would keep the journal's syncs waiting.
  std::uint64_t new_segments_per_checkpoint = 1024;

  // How often every log is read from the disk and verified. With 0, only on request.
  Millis scrub_interval = std::chrono::days(7);
  std::uint64_t scrub_bytes_per_second = std::uint64_t{1} << 20;

  // The size of each of the journal's two files.
  std::uint64_t journal_bytes = std::uint64_t{64} << 20;
  // A log with more than this to sync bypasses the journal. With 0, all do.
  std::uint64_t max_journaled_bytes = std::uint64_t{128} << 10;
  // Appends are refused while this many bytes await a sync.
  std::uint64_t max_unsynced_bytes = std::uint64_t{512} << 20;
  // With more files and folders than this to sync at once, the whole volume is synced instead.
  std::size_t max_separate_syncs = 256;

  // Segment files kept open. Slices that readers still hold come on top.
  std::size_t max_open_files = 4096;
  // Memory for the keys of one compaction pass. A log with more takes several passes.
  std::size_t compaction_memory_bytes = std::size_t{128} << 20;

  // A log forgets an idempotent producer after this long without a write (producer.id.expiration.ms).
  Millis producer_expiry = std::chrono::days(1);
  // Beyond this many producers, a log forgets those that have been quiet longest.
  std::size_t max_producers_per_log = 20'000;
  // How many aborted transactions a log moves from its recovery point into one file.
  std::size_t aborted_page_size = 1024;

  // After a clean stop, list every partition's folder, so that missing segments count as damage before
  // anybody reads them. For a node whose logs can be repaired from others.
  bool looks_for_missing_files = false;

  // If false, nothing happens until sync(), checkpoint(), clean() or scrub_some() is called.
  bool background_threads = true;
  // For the times that are stored. What is stamped too early goes too early, so in doubt it should be late.
  std::function<TimestampMs()> clock = wall_now;
  // For deciding what is old enough to go. In doubt it should be early.
  std::function<TimestampMs()> expiry_clock = wall_now;
};

struct StoredTopic {
  std::string name;
  TopicId id;

  friend auto operator<=>(const StoredTopic&, const StoredTopic&) = default;
};

struct LogId {
  // Must have passed check_topic_name().
  std::string topic;
  TopicId topic_id;
  PartitionIndex partition = 0;

  friend auto operator<=>(const LogId&, const LogId&) = default;
};

// All the logs in one data folder, and the threads that sync, checkpoint and clean them. Thread-safe.
class LogStore {
 public:
  // Creates the folder if need be, locks it, checks its format version and recovers from a crash. Fails with
  // one clear sentence if it is locked, unwritable or from a newer Baton. `files` must outlive the store.
  static Result<std::unique_ptr<LogStore>> open(FileSystem& files, const std::string& data_dir,
                                                StoreOptions options = {});

  // Without close() this stops as a crash would, and the next start recovers. Logs may outlive the store;
  // their appends and reads then fail.
  virtual ~LogStore() = default;

  // Does no I/O: a log's folder is made by its first write. The same id gives the same log. Only logs that
  // have been opened are cleaned, and never at or above `cleaning_limit`.
  virtual std::shared_ptr<PartitionLog> open_log(const LogId& id, std::shared_ptr<const LogConfig> config,
                                                 Offset cleaning_limit = kNoLimit) = 0;

  // Deletes every log of the topic, opened or not, durably. Their listeners are not called. Blocks.
  // After a failure or a crash part of the topic may remain: call it again. Open none of its logs meanwhile.
  // The journal's copies of its records, as of any that are deleted, go with the next checkpoint.
  virtual Status remove_topic(const std::string& name, TopicId id) = 0;

  // Moves the folder on to the newest format, after which older releases refuse it. Until then it holds
  // nothing that they cannot read. Blocks.
  virtual Status raise_format() = 0;

  // The topics that have anything stored. The store never removes one by itself. Blocks.
  virtual Result<std::vector<StoredTopic>> stored_topics() = 0;

  // Has every log scrubbed now, faster than usual. What that finds shows in each log's damage().
  virtual void begin_scrub() = 0;
  virtual ScrubStatus scrub_status() const = 0;

  // The background threads' jobs. Each blocks until it is done.
  // Makes what has been appended durable, and calls the listeners.
  virtual void sync() = 0;
  // Tries to bring offline logs back, records recovery points and frees the journal.
  virtual Status checkpoint() = 0;
  // Applies retention and compaction to every open log.
  virtual void clean() = 0;
  // One step of a scrub, if one is running or due. Only for a store without background threads.
  virtual void scrub_some() = 0;

  // Refuses further appends, syncs everything and stops the threads, so that the next start scans nothing.
  // Listeners may be called until it returns. The folder stays locked until the store is destroyed.
  virtual Status close() = 0;
};

}  // namespace baton::storage
