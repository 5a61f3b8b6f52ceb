#include "storage/segments/segment.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/server/log.h"
#include "base/text.h"
#include "storage/files/file_io.h"
#include "storage/segments/batch_scanner.h"

namespace baton::storage {
namespace {

// A smaller segment is scanned about as quickly as its index file would be read.
constexpr std::uint64_t kMinBytesForIndexFile = std::uint64_t{1} << 20;
// Bounds what the first read of a busy segment has to scan after a crash.
constexpr std::uint64_t kMaxBytesWithoutIndexFile = std::uint64_t{64} << 20;
constexpr std::uint8_t kIdleTidyingsBeforeUnloading = 4;

bool is_damaged(const Chunk& chunk) { return chunk.state == ChunkState::kDamaged; }
bool is_doubtful(const Chunk& chunk) { return chunk.state != ChunkState::kIndexed; }

// No checksum covers a batch's leader epoch, but one covers the log's history of epochs. The write needs no
// sync: if it is lost, the next verification fails and leads here again.
void restore_epoch(File& file, const std::string& path, BatchView batch, std::uint64_t position,
                   LeaderEpoch epoch) {
  const auto header = batch.stamped_header(batch.base_offset(), epoch);
  const std::string_view field(&header[batch_layout::kLeaderEpoch], sizeof(std::int32_t));
  const Status written = write_at(file, position + batch_layout::kLeaderEpoch, field);
  log::warn("the batch at offset {} in {} has leader epoch {} instead of {}: {}", batch.base_offset(),
            printable(path), batch.leader_epoch(), epoch, written ? "corrected" : written.error().message);
}

}  // namespace

Segment::Segment(const LogHome& home, const SegmentSummary& summary, Origin origin)
    : home_(home),
      base_(summary.base),
      summary_(summary),
      index_(summary),
      flushed_bytes_(origin == Origin::kUnflushed ? std::nullopt : std::optional(summary.size())),
      error_watch_{.volume_failures = home.store->volume.failures()},
      indexed_on_disk_bytes_(origin == Origin::kSwap ? 0 : summary.size()),
      is_swap_(origin == Origin::kSwap) {}

Segment::~Segment() { home_.store->open_files.erase(this); }

SegmentSummary Segment::summary() const {
  const std::scoped_lock lock(mutex_);
  return summary_;
}

std::string Segment::path() const {
  const std::scoped_lock lock(mutex_);
  return name().path_in(home_.folder());
}

SegmentFileName Segment::name() const {
  using enum SegmentFileName::Kind;
  return {.base = base_, .kind = is_swap_ ? kSwap : kLog, .revision = summary_.revision};
}

std::string Segment::index_path() const {
  return SegmentFileName{.base = base_, .kind = SegmentFileName::Kind::kIndex}.path_in(home_.folder());
}

Result<std::shared_ptr<File>> Segment::file() {
  std::unique_lock lock(mutex_);
  BATON_ASSIGN(auto file, open_locked());
  lock.unlock();
  if (!file) return report_damage(base_, summary().end.offset);
  return file;
}

std::shared_ptr<File> Segment::file_if_open() { return home_.store->open_files.find(this); }

Result<std::shared_ptr<File>> Segment::open_locked() {
  if (auto open = file_if_open()) return open;
  const std::string path = name().path_in(home_.folder());
  if (retired_) return fail(ErrorCode::kKafkaStorageError, "{} is no longer in use", printable(path));
  BATON_ASSIGN(auto file, home_.store->files.open(path));
  if (file) home_.store->open_files.insert(this, file);
  return file;
}

void Segment::adopt(std::shared_ptr<File> file, std::uint64_t volume_failures) {
  set_error_watch({file, volume_failures});
  if (file) home_.store->open_files.insert(this, std::move(file));
}

Result<std::shared_ptr<File>> Segment::file_for_append() {
  StoreContext& store = *home_.store;
  const std::scoped_lock lock(mutex_);
  BATON_ASSIGN(auto file, open_locked());
  if (!file) {
    const std::shared_lock folder_lock(store.folder_mutex);
    BATON_TRY(store.files.create_folder(home_.folder()));
    BATON_ASSIGN(file, store.files.create(name().path_in(home_.folder())));
    store.open_files.insert(this, file);
    flushed_bytes_.reset();
  }
  if (flushed_bytes_.value_or(0) >= summary_.size()) error_watch_ = {file, store.volume.failures()};
  if (!ends_cleanly_) {
    BATON_ASSIGN(const std::uint64_t size, file->size());
    if (size > summary_.size()) BATON_TRY(file->truncate(summary_.size()));
    ends_cleanly_ = true;
    if (summary_.size() > 0) recall_first_timestamp(*file);
  }
  return file;
}

// If the first batch is damaged, this stores the estimate, which would otherwise change with every append.
void Segment::recall_first_timestamp(File& file) {
  const std::string bytes = read_at(file, 0, kBatchHeaderBytes).value_or("");
  const Result<BatchHeaderView> first = BatchHeaderView::parse(bytes);
  summary_.first_timestamp = first ? max_record_timestamp(*first) : summary_.span_start();
}

Status Segment::append(const BatchHeaderView& header, std::string_view payload, TimestampMs now) {
  return write(std::array{header.header_bytes(), payload}, std::span(&header, 1), now);
}

Status Segment::append(std::span<const BatchView> batches, TimestampMs now) {
  const std::string_view last = batches.back().bytes();
  const std::string_view bytes(batches.front().bytes().data(), last.data() + last.size());
  return write(std::span(&bytes, 1), batches, now);
}

Status Segment::write(std::span<const std::string_view> parts, const auto& headers, TimestampMs now) {
  BATON_CHECK(!is_head_);
  BATON_ASSIGN(const auto file, file_for_append());
  const std::uint64_t position = summary().size();
  Status written = file->write(position, parts);
  const std::scoped_lock lock(mutex_);
  if (!written) {
    ends_cleanly_ = file->truncate(position).has_value();
    return written;
  }
  recent_writes_.note(position, now);
  for (const BatchHeaderView& header : headers) {
    summary_.add(header, now);
    index_.add(header);
  }
  idle_tidyings_ = 0;
  return {};
}

void Segment::allow_gaps() {
  const std::scoped_lock lock(mutex_);
  summary_.may_have_gaps = true;
}

Result<std::shared_ptr<Segment>> Segment::head_up_to(Offset offset) {
  SegmentSummary kept = summary();
  const Boundary bound{.position = kept.size(), .offset = offset};
  BATON_ASSIGN(SegmentIndex index, index_verified_at(bound));
  const Chunk last = index.chunk_within(bound);
  index.cut_before(last);
  BATON_ASSIGN(const auto open, file());
  BatchScanner scanner(*open, last.start, {.position = last.end.position, .offset = offset},
                       kept.may_have_gaps);
  BATON_TRY(scanner.for_each([&](BatchView batch) { index.add(batch); }));
  kept.end = index.end();
  kept.max_timestamp = index.max_timestamp();

  auto head = std::make_shared<Segment>(home_, kept, Origin::kFlushed);
  head->index_ = std::move(index);
  head->indexed_on_disk_bytes_ = 0;
  head->is_head_ = true;
  return head;
}

Result<SegmentIndex> Segment::index_verified_at(Boundary bound) {
  for (bool has_rescanned = false;; has_rescanned = true) {
    BATON_ASSIGN(auto lock, lock_loaded_index());
    SegmentIndex index = index_;
    lock.unlock();
    const Chunk last = index.chunk_within(bound);
    if (is_damaged(last) || has_rescanned) return index;
    BATON_ASSIGN(const auto open, file());
    BATON_ASSIGN(const bool is_sound, BatchRun(*this, last.start, last.end).is_sound(*open));
    if (is_sound) return index;
    BATON_TRY(distrust(last.start, last.end));
  }
}

Status Segment::cut_file() {
  BATON_TRY(home_.store->files.remove(index_path()));
  BATON_TRY(file_for_append());
  BATON_TRY(sync());
  return home_.store->files.sync_folder(home_.folder());
}

Status Segment::sync() {
  const std::scoped_lock lock(sync_mutex_);
  if (sync_failed_) return fail(ErrorCode::kKafkaStorageError, "a sync of {} has failed", printable(path()));
  const std::shared_ptr<File> watched = error_watch().file.lock();
  const Result<std::shared_ptr<File>> open = watched ? watched : file();
  if (!open) return is_retired() ? Status() : std::unexpected(open.error());
  Status synced = (*open)->sync();
  if (synced && !watched) synced = read_back_unflushed(**open);
  sync_failed_ = !synced;
  return synced;
}

Status Segment::read_back_unflushed(File& file) const {
  std::unique_lock lock(mutex_);
  const Boundary from{.position = flushed_bytes_.value_or(0), .offset = base_};
  const Boundary to = summary_.end;
  lock.unlock();
  file.drop_cache(0, 0);
  BatchScanner scanner(file, from, to, /*allow_gaps=*/true);
  BATON_TRY(scanner.skip_valid());
  if (scanner.finished()) return {};
  return fail(ErrorCode::kKafkaStorageError, "{} has lost what was written to it", printable(path()));
}

Segment::ErrorWatch Segment::error_watch() const {
  const std::scoped_lock lock(mutex_);
  return error_watch_;
}

Segment::ErrorWatch Segment::next_error_watch() {
  const std::shared_ptr<File> watched = error_watch().file.lock();
  return {watched ? watched : file_if_open(), home_.store->volume.failures()};
}

void Segment::set_error_watch(ErrorWatch watch) {
  const std::scoped_lock lock(mutex_);
  // An append may have opened the file since the watch was made.
  if (!watch.file.expired()) error_watch_.file = std::move(watch.file);
  error_watch_.volume_failures = watch.volume_failures;
}

bool Segment::is_flushed_to(std::uint64_t position) const {
  const std::scoped_lock lock(mutex_);
  return flushed_bytes_ >= position;
}

void Segment::mark_flushed(std::uint64_t position) {
  const std::scoped_lock lock(mutex_);
  flushed_bytes_ = std::max(flushed_bytes_.value_or(0), position);
}

void Segment::retire() {
  const std::scoped_lock lock(mutex_);
  retired_ = true;
  home_.store->open_files.erase(this);
}

Status Segment::remove() {
  if (removed_) return {};
  retire();
  BATON_TRY(home_.store->files.remove(index_path()));
  BATON_TRY(home_.store->files.remove(path()));
  removed_ = true;
  return {};
}

Status Segment::take_place() {
  const std::string folder = home_.folder();
  const std::scoped_lock lock(mutex_);
  BATON_TRY(
      home_.store->files.rename(name().path_in(folder), SegmentFileName{.base = base_}.path_in(folder)));
  is_swap_ = false;
  return {};
}

Chunk Segment::chunk_within(Boundary bound) {
  const std::scoped_lock lock(mutex_);
  idle_tidyings_ = 0;
  Chunk chunk = index_.chunk_within(bound);
  if (chunk.state == ChunkState::kIndexed && chunk.start.is_within(remembered_) &&
      remembered_.is_within(bound)) {
    chunk.start = remembered_;
  }
  return chunk;
}

void Segment::remember(Boundary boundary) {
  const std::scoped_lock lock(mutex_);
  remembered_ = boundary;
}

void Segment::add_mark(const ReaderMarks::Mark& mark) {
  const std::scoped_lock lock(mutex_);
  reader_marks_.add(mark);
}

std::optional<ReaderMarks::Mark> Segment::take_mark(std::uint64_t position) {
  const std::scoped_lock lock(mutex_);
  return reader_marks_.take(position, steady_now());
}

std::optional<Chunk> Segment::first_doubtful_chunk(Offset offset, Boundary bound) const {
  const std::scoped_lock lock(mutex_);
  return index_.find(offset, bound, is_doubtful);
}

Status Segment::load_index() {
  BATON_TRY(lock_loaded_index());
  return {};
}

Status Segment::load_index(const Chunk& unindexed) {
  const SegmentSummary known = summary();
  BATON_ASSIGN(const auto open, file());
  // An index file that cannot be read is as good as none.
  const auto bytes = read_file(home_.store->files, index_path()).value_or(std::nullopt);
  SegmentIndex head =
      SegmentIndex::decode(bytes.value_or(""), known, unindexed.end).value_or(SegmentIndex({.base = base_}));
  const std::uint64_t on_disk_bytes = head.end().position;
  const EpochHistory epochs = home_.epochs();
  BATON_TRY(
      head.scan(*open, unindexed.end, known.may_have_gaps, [&](BatchView batch, std::uint64_t position) {
        if (!epochs.admits(batch.leader_epoch(), batch.last_offset()))
          restore_epoch(*open, path(), batch, position, epochs.at(batch.last_offset()));
      }));
  for (const Chunk& damaged : head.damaged_chunks())
    log::error("{}", report_damage(damaged.start.offset, damaged.end.offset).error().message);

  const std::scoped_lock lock(mutex_);
  index_.fill_in(head);
  indexed_on_disk_bytes_ = on_disk_bytes;
  idle_tidyings_ = 0;
  return {};
}

Status Segment::distrust(Boundary from, Boundary to) {
  return first_doubtful_chunk(from.offset, to) ? Status() : drop_index();
}

Status Segment::drop_index() {
  const std::scoped_lock lock(mutex_);
  if (!retired_) BATON_TRY(home_.store->files.remove(index_path()));
  index_ = SegmentIndex(summary_);
  remembered_ = {};
  reader_marks_ = {};
  return {};
}

Result<std::vector<Chunk>> Segment::damaged_chunks() {
  BATON_ASSIGN(const auto lock, lock_loaded_index());
  return index_.damaged_chunks();
}

bool Segment::was_just_written(std::uint64_t position) const {
  const TimestampMs now = home_.store->options.clock();
  const std::scoped_lock lock(mutex_);
  return recent_writes_.cover(position, now);
}

Result<std::unique_lock<std::mutex>> Segment::lock_loaded_index() {
  while (true) {
    std::unique_lock lock(mutex_);
    if (summary_.size() == 0) return lock;
    const Chunk first = index_.chunk_within(summary_.start());
    if (first.state != ChunkState::kUnindexed) return lock;
    lock.unlock();
    BATON_TRY(load_index(first));
  }
}

Result<Boundary> Segment::chunk_start_at(std::uint64_t position) {
  BATON_ASSIGN(const auto lock, lock_loaded_index());
  return index_.chunk_within({.position = position, .offset = summary_.end.offset}).start;
}

std::unexpected<Failure> Segment::report_damage(Offset first, Offset end) {
  const std::scoped_lock lock(mutex_);
  damage_.add(first, end);
  return damage_failure(name().path_in(home_.folder()), first, end);
}

DamageList Segment::take_damage() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(damage_, {});
}

Result<Offset> Segment::skip_older_than(TimestampMs time, Offset offset) {
  if (const SegmentSummary known = summary(); known.max_timestamp < time) return known.end.offset;
  BATON_ASSIGN(const auto lock, lock_loaded_index());
  const auto found =
      index_.find(offset, summary_.end, [time](const Chunk& chunk) { return chunk.max_timestamp >= time; });
  return found ? std::max(offset, found->start.offset) : summary_.end.offset;
}

Result<TimestampMs> Segment::max_timestamp_within(Offset from, Offset to) {
  const SegmentSummary known = summary();
  if (from <= base_ && known.end.offset <= to) return known.max_timestamp;
  BATON_ASSIGN(const auto lock, lock_loaded_index());
  TimestampMs largest = kNoTimestamp;
  index_.find(from, summary_.end, [&](const Chunk& chunk) {
    if (chunk.end.offset > to) return true;
    if (chunk.start.offset >= from) largest = std::max(largest, chunk.max_timestamp);
    return false;
  });
  return largest;
}

Status Segment::save_index() {
  std::unique_lock lock(mutex_);
  // Unflushed bytes are left out, since a crash could put others in their place.
  const std::uint64_t flushed = flushed_bytes_.value_or(0);
  if (flushed < kMinBytesForIndexFile || flushed <= indexed_on_disk_bytes_ || is_swap_) return {};
  lock.unlock();
  BATON_ASSIGN(lock, lock_loaded_index());
  const SegmentIndex index = index_;
  indexed_on_disk_bytes_ = flushed;
  lock.unlock();

  // No sync: an index file that a crash tears fails its checksum.
  BATON_ASSIGN(const auto out, create_empty(home_.store->files, index_path()));
  return write_at(*out, 0, index.encode(summary(), flushed));
}

Status Segment::tidy_index() {
  std::unique_lock lock(mutex_);
  const bool was_used = idle_tidyings_ == 0;
  const bool has_grown = flushed_bytes_ >= indexed_on_disk_bytes_ + kMaxBytesWithoutIndexFile;
  if (idle_tidyings_ < kIdleTidyingsBeforeUnloading) {
    ++idle_tidyings_;
  } else if (summary_.size() < kMinBytesForIndexFile || summary_.size() == indexed_on_disk_bytes_) {
    // Damage stays in memory, because finding it again takes a scan.
    if (!index_.find(base_, summary_.end, is_damaged)) index_ = SegmentIndex(summary_);
    home_.store->open_files.erase(this);
  }
  lock.unlock();
  return has_grown || !was_used ? save_index() : Status();
}

}  // namespace baton::storage
