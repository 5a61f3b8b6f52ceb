#include "storage/repair/segment_splice.h"

#include <algorithm>
#include <tuple>

#include "storage/files/file_io.h"

namespace baton::storage {

void settle_damage(LogCore& core, OffsetSpan span, const DamageList& known, const DamageList& remaining) {
  DamageList damage = core.state.damage.within(span);
  for (const OffsetSpan& range : known.ranges()) damage.forget(range);
  damage.add(remaining);
  core.replace_damage(span, damage);
}

SegmentSplice::~SegmentSplice() {
  if (!swap_path_.empty()) std::ignore = log_.home.store->files.remove(swap_path_);
}

Status SegmentSplice::begin() {
  auto core = log_.lock();
  BATON_TRY(core->status());
  if (core->segments.active() == segment_) BATON_TRY(core->roll());
  summary_ = segment_->summary();
  // The syncer may still copy from the old file into the journal.
  if (summary_.end.offset > core->durability.durable_offset())
    return fail(ErrorCode::kRequestTimedOut, "the damaged segment awaits a sync");
  core.unlock();

  if (!old_file_) BATON_TRY(restore_folder());
  ++summary_.revision;
  summary_.end.position = 0;
  swap_path_ =
      SegmentFileName{
          .base = summary_.base, .kind = SegmentFileName::Kind::kSwap, .revision = summary_.revision}
          .path_in(log_.home.folder());
  BATON_ASSIGN(new_file_, create_empty(log_.home.store->files, swap_path_));
  return {};
}

Status SegmentSplice::restore_folder() const {
  StoreContext& store = *log_.home.store;
  const LogId& id = log_.home.id;
  const std::shared_lock lock(store.folder_mutex);
  BATON_TRY(store.files.create_folder(log_.home.folder()));
  BATON_TRY(store.files.sync_folder(topic_folder(store.data_dir, topic_of(id))));
  BATON_TRY(store.files.sync_folder(topic_name_folder(store.data_dir, id.topic)));
  return store.files.sync_folder(logs_folder(store.data_dir));
}

Status SegmentSplice::leave_out(const Chunk& chunk) {
  if (!has_begun()) BATON_TRY(begin());
  BATON_TRY(copy_up_to(chunk.start.position));
  old_position_ = chunk.end.position;
  return {};
}

// What the old file lacks becomes a hole in the new one.
Status SegmentSplice::copy_up_to(std::uint64_t position) {
  constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20;
  while (old_position_ < position) {
    if (log_.maintenance.is_interrupted())
      return fail(ErrorCode::kRequestTimedOut, "replication needs {}", to_string(log_.home.id));
    const std::uint64_t size = std::min(kStepBytes, position - old_position_);
    BATON_ASSIGN(const std::string bytes, read_at(*old_file_, old_position_, size));
    BATON_TRY(add(bytes));
    summary_.end.position += size - bytes.size();
    old_position_ += size;
  }
  return {};
}

Status SegmentSplice::add_batches(std::string_view batches) {
  BatchSplitter splitter(batches);
  while (const auto batch = splitter.next()) {
    summary_.max_timestamp = std::max(summary_.max_timestamp, max_record_timestamp(*batch));
    log_.lock()->state.transactions.note_repaired(*batch);
  }
  return add(batches);
}

Status SegmentSplice::add_damage() { return add(std::string(kBatchHeaderBytes, '\0')); }

Status SegmentSplice::add(std::string_view bytes) {
  BATON_TRY(write_at(*new_file_, summary_.size(), bytes));
  summary_.end.position += bytes.size();
  return {};
}

Status SegmentSplice::finish(OffsetSpan span, const DamageList& known, const DamageList& remaining) {
  BATON_TRY(copy_up_to(segment_->summary().size()));
  BATON_TRY(new_file_->sync());
  BATON_TRY(log_.home.store->files.sync_folder(log_.home.folder()));

  auto core = log_.lock();
  BATON_TRY(core->status());
  swap_path_.clear();
  core->segments.replace(std::span(&segment_, 1), summary_);
  settle_damage(*core, span, known, remaining);
  // The other replica may have compacted less, so a key may now appear twice.
  Offset& clean_end = core->state.compaction.clean_end;
  clean_end = std::min(clean_end, summary_.base);
  ++log_.rewrite_count;
  core.unlock();
  return log_.checkpoint_now();
}

}  // namespace baton::storage
