#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/log/store_context.h"
#include "storage/segments/damage_list.h"
#include "storage/segments/reader_marks.h"
#include "storage/segments/recent_writes.h"
#include "storage/segments/segment_index.h"
#include "storage/segments/segment_summary.h"

namespace baton::storage {

// One segment file and its index. It opens the file, and loads the index, only when they are needed.
// Thread-safe, except that appends must not overlap.
class Segment {
 public:
  // The state of the file when the segment is constructed.
  enum class Origin : std::uint8_t {
    kFlushed,    // Its name and contents are durable.
    kUnflushed,  // Nothing about it is known to be durable. An empty one need not exist yet.
    kSwap,       // It is durable, but has its swap name until take_place().
  };

  // Linux reports a failed write only to descriptors that were open at the time. So the segment remembers one
  // that has been open since before its unflushed bytes were written, and the volume's failure count then.
  struct ErrorWatch {
    std::weak_ptr<File> file;
    std::uint64_t volume_failures = 0;
  };

  // `home` must outlive the segment.
  Segment(const LogHome& home, const SegmentSummary& summary, Origin origin);
  ~Segment();

  const LogHome& home() const { return home_; }
  Offset base() const { return base_; }
  SegmentSummary summary() const;
  std::string path() const;

  Result<std::shared_ptr<File>> file();
  // Null unless it is open already.
  std::shared_ptr<File> file_if_open();

  // Takes over the descriptor through which recovery has written, which is null if it was closed.
  void adopt(std::shared_ptr<File> file, std::uint64_t volume_failures);

  // Like file(), but creates what is missing and cuts off whatever follows the last batch.
  Result<std::shared_ptr<File>> file_for_append();
  // Writes a stamped header and its payload. After a failure nothing of them counts.
  Status append(const BatchHeaderView& header, std::string_view payload, TimestampMs now);
  // Likewise for batches that lie one after another in memory.
  Status append(std::span<const BatchView> batches, TimestampMs now);
  void allow_gaps();

  // Returns a "head": a segment for the same file, with only the batches that end at or below `offset`.
  Result<std::shared_ptr<Segment>> head_up_to(Offset offset);
  // Durably removes from the disk whatever follows the head's last batch.
  Status cut_file();
  // A head takes no appends, since readers may still hold slices of what followed it.
  bool is_head() const { return is_head_; }

  // A failure is permanent, because the kernel reports it only once. Does not sync the file's name.
  // If the watch has lost its descriptor, the unflushed bytes are also read back from the disk and checked.
  Status sync();
  bool has_failed_to_sync() const { return sync_failed_; }
  bool is_name_flushed() const { return is_flushed_to(0); }
  bool is_flushed_to(std::uint64_t position) const;
  // Records that the name, and the contents up to `position`, are durable.
  void mark_flushed(std::uint64_t position);
  ErrorWatch error_watch() const;
  // Call it before a sync, and pass the result to set_error_watch() if that succeeds.
  ErrorWatch next_error_watch();
  void set_error_watch(ErrorWatch watch);

  // From now on the file is not opened again, since its path may come to name another.
  void retire();
  bool is_retired() const { return retired_; }
  // Retires the segment and removes its files, unless that was done before.
  Status remove();
  bool is_swap() const { return is_swap_; }
  // Renames a swap file to the segment's proper name.
  Status take_place();

  // The last chunk that starts within `bound`. If it is indexed, its start may be moved up to a remembered
  // one.
  Chunk chunk_within(Boundary bound);
  // Where a verified read began. The next one is likely to begin at or just after it.
  void remember(Boundary boundary);
  // As in ReaderMarks.
  void add_mark(const ReaderMarks::Mark& mark);
  std::optional<ReaderMarks::Mark> take_mark(std::uint64_t position);
  // The first chunk from `offset` up to `bound` that is unindexed or damaged.
  std::optional<Chunk> first_doubtful_chunk(Offset offset, Boundary bound) const;
  // Reads the index file, and scans what that does not cover. A scan notes all the damage that it meets, and
  // corrects the leader epochs that differ from the log's history.
  Status load_index();
  // Call it when the bytes from `from` to `to` have failed verification. Either they or the index are wrong.
  // So unless damage is known there, the index is dropped, and the next load scans the whole segment.
  Status distrust(Boundary from, Boundary to);
  Status drop_index();
  // By the index, which it loads.
  Result<std::vector<Chunk>> damaged_chunks();

  bool was_just_written(std::uint64_t position) const;

  // The start of the chunk that holds `position`.
  Result<Boundary> chunk_start_at(std::uint64_t position);

  // Notes that these offsets are damaged, and returns the failure that their reader gets.
  std::unexpected<Failure> report_damage(Offset first, Offset end);
  // What has been noted since the last call.
  DamageList take_damage();

  // The first offset from `offset` on whose chunk has a timestamp of at least `time`, or the segment's end.
  Result<Offset> skip_older_than(TimestampMs time, Offset offset);
  // The largest timestamp of the chunks that lie wholly between the two offsets.
  Result<TimestampMs> max_timestamp_within(Offset from, Offset to);

  // Writes the index file, if it would spare a later run a long scan.
  Status save_index();
  // Call now and then: saves the index when it has grown much, and unloads it when nobody has used it.
  Status tidy_index();

 private:
  SegmentFileName name() const;
  std::string index_path() const;
  Result<std::shared_ptr<File>> open_locked();
  void recall_first_timestamp(File& file);
  Status write(std::span<const std::string_view> parts, const auto& headers, TimestampMs now);
  Status read_back_unflushed(File& file) const;
  Status load_index(const Chunk& unindexed);
  // The index, in which the last chunk within `bound` is verified or damaged.
  Result<SegmentIndex> index_verified_at(Boundary bound);
  // Returns with the mutex held and the whole index in memory.
  Result<std::unique_lock<std::mutex>> lock_loaded_index();

  const LogHome& home_;
  const Offset base_;

  mutable std::mutex mutex_;
  SegmentSummary summary_;
  SegmentIndex index_;
  Boundary remembered_;
  RecentWrites recent_writes_;
  ReaderMarks reader_marks_;
  DamageList damage_;
  // Empty while not even the name is durable.
  std::optional<std::uint64_t> flushed_bytes_;
  ErrorWatch error_watch_;
  // How much of the segment was flushed when the index file was last known to be current.
  std::uint64_t indexed_on_disk_bytes_;
  std::uint8_t idle_tidyings_ = 0;
  std::atomic<bool> is_swap_;
  bool is_head_ = false;
  bool ends_cleanly_ = false;
  std::atomic<bool> retired_ = false;
  bool removed_ = false;

  std::mutex sync_mutex_;
  std::atomic<bool> sync_failed_ = false;
};

// What a run of batches must be. It outlives its segment, so that a slice can be verified again.
struct BatchRun {
  BatchRun(Segment& segment, Boundary start, Boundary end);

  // Checks the checksums, offsets and leader epochs. It reads the file unless it is given all the `bytes`.
  Result<bool> is_sound(File& file, std::string_view bytes = {}) const;

  Boundary from;
  Boundary to;
  bool may_have_gaps;
  EpochHistory epochs;
};

// Serves a read from one segment, which must end above the request's offset. It verifies what it returns,
// except for a slice that was just written.
Result<ReadResult> read_segment(Segment& segment, const ReadRequest& request);

}  // namespace baton::storage
