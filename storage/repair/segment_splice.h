#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/log/shared_log.h"

namespace baton::storage {

// Replaces the damage that was `known` when a repair of `span` began with what is `remaining` of it.
// Damage that a reader or the scrub has found meanwhile stays, for the next repair.
void settle_damage(LogCore& core, OffsetSpan span, const DamageList& known, const DamageList& remaining);

// Writes a segment anew with some of its chunks replaced. Nothing happens before the first replacement, and
// nothing lasts without finish(). Hold the log's maintenance lock.
class SegmentSplice {
 public:
  // `file` is null if the segment's is missing.
  SegmentSplice(SharedLog& log, std::shared_ptr<Segment> segment, std::shared_ptr<File> file)
      : log_(log), segment_(std::move(segment)), old_file_(std::move(file)) {}
  ~SegmentSplice();
  SegmentSplice(const SegmentSplice&) = delete;
  SegmentSplice& operator=(const SegmentSplice&) = delete;

  // Leaves a chunk out, so that what is added next takes its place. Chunks come in order, and may be
  // repeated.
  Status leave_out(const Chunk& chunk);
  // `batches` must be valid.
  Status add_batches(std::string_view batches);
  // Stands for records that are still missing, so that a scan finds damage there and not a gap.
  Status add_damage();
  void allow_gaps() { summary_.may_have_gaps = true; }

  bool has_begun() const { return new_file_ != nullptr; }
  // Puts the new segment into the log, and settles the damage in the same step.
  Status finish(OffsetSpan span, const DamageList& known, const DamageList& remaining);

 private:
  Status begin();
  Status restore_folder() const;
  Status copy_up_to(std::uint64_t position);
  Status add(std::string_view bytes);

  SharedLog& log_;
  const std::shared_ptr<Segment> segment_;
  const std::shared_ptr<File> old_file_;
  std::uint64_t old_position_ = 0;
  std::shared_ptr<File> new_file_;
  std::string swap_path_;  // Until the log has taken the file over.
  SegmentSummary summary_;
};

}  // namespace baton::storage
