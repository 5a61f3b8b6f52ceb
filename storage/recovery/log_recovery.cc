#include "storage/recovery/log_recovery.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/server/log.h"
#include "storage/files/file_io.h"
#include "storage/segments/batch_scanner.h"

namespace baton::storage {
namespace {

using Kind = SegmentFileName::Kind;

void note_damage(LogState& state, const std::string& path, Offset first, Offset end) {
  if (!state.damage.add(std::max(first, state.start_offset), end)) return;
  log::error("{}", damage_failure(path, first, end).error().message);
}

void note_missing_segments(RecoveryPoint& point, const std::set<Offset>& bases, const std::string& folder) {
  for (const SegmentSummary& segment : point.segments) {
    if (bases.contains(segment.base)) continue;
    note_damage(point.state, SegmentFileName{.base = segment.base}.path_in(folder), segment.base,
                segment.end.offset);
  }
}

// A full copy-on-write file system refuses even to overwrite, which is no loss if it has the bytes already.
Status rewrite(File& file, std::uint64_t position, std::string_view bytes) {
  Status written = write_at(file, position, bytes);
  if (written) return written;
  file.drop_cache(0, 0);
  BATON_ASSIGN(const std::string stored, read_at(file, position, bytes.size()));
  return stored == bytes ? Status() : written;
}

class Recovery {
 public:
  Recovery(const LogHome& home, RecoveryPoint point, Offset limit)
      : files_(home.store->files),
        folder_(home.folder()),
        now_(home.store->options.clock()),
        limit_(limit),
        found_{.point = std::move(point), .volume_failures = home.store->volume.failures()} {}

  Result<RecoveredLog> recover(std::span<const JournalEntry> journal) {
    BATON_TRY(follow_start_marks());
    BATON_TRY(settle_files());
    note_missing_segments(point_, bases_, folder_);
    BATON_TRY(check_last_segment_size());
    if (std::exchange(point_.state.is_being_cut, false)) BATON_TRY(distrust_cut());
    BATON_TRY(replay(journal, point_.segments.empty() ? SegmentSummary{} : point_.segments.back()));
    if (!is_as_recorded()) BATON_TRY(scan_segments());
    return finish();
  }

  Result<RecoveredLog> rebuild(std::span<const JournalEntry> journal) {
    is_rebuild_ = true;
    const Offset start_offset = std::exchange(point_.state.start_offset, 0);
    BATON_TRY(settle_files());
    // Older segments may have been compacted since the journal was written.
    BATON_TRY(replay(journal, {.base = bases_.empty() ? Offset{0} : *bases_.rbegin()}));
    BATON_TRY(scan_segments());
    if (!point_.segments.empty()) {
      point_.state.advance_start(std::clamp(start_offset, point_.segments.front().base, point_.end_offset()));
      point_.state.producers.accept_any_first_sequence();
    }
    return finish();
  }

 private:
  // On a full disk, segments may have been deleted after the point was written.
  Status follow_start_marks() {
    BATON_ASSIGN(const auto names, files_.list(folder_));
    const Offset recorded_start =
        point_.segments.empty() ? point_.end_offset() : point_.segments.front().base;
    for (const std::string& text : names) {
      const auto name = SegmentFileName::parse(text);
      // A truncation since then has voided the mark.
      if (!name || name->kind != Kind::kStartMark || name->revision < point_.state.incarnation) continue;
      if (name->base > recorded_start) marked_start_ = name->base;
    }
    if (marked_start_ > point_.end_offset()) {
      point_.state.producers.note_gap_before(marked_start_);
      point_.state.transactions.doubt_from(0);
    }
    std::erase_if(point_.segments, [this](const SegmentSummary& each) { return each.base < marked_start_; });
    point_.state.advance_start(marked_start_);
    return {};
  }

  // Removes the files that the point has dropped, and renames the swap files that it has adopted.
  Status settle_files() {
    BATON_ASSIGN(const auto names, files_.list(folder_));
    for (const std::string& text : names) {
      const auto name = SegmentFileName::parse(text);
      if (!name) continue;
      if (!belongs(*name)) {
        BATON_TRY(remove(*name));
      } else if (name->kind == Kind::kLog || name->kind == Kind::kSwap) {
        bases_.insert(name->base);
        if (name->kind != Kind::kSwap) continue;
        folder_changed_ = true;
        BATON_TRY(files_.rename(name->path_in(folder_), segment_path(name->base)));
      }
    }
    return {};
  }

  bool belongs(const SegmentFileName& name) const {
    if (name.kind == Kind::kStartMark) return name.base == marked_start_;
    if (name.base < marked_start_) return false;
    // Names come in order, so a segment has been seen before its swap file.
    if (is_rebuild_) return name.kind != Kind::kSwap || !bases_.contains(name.base);
    const auto listed = std::ranges::lower_bound(point_.segments, name.base, {}, &SegmentSummary::base);
    if (listed == point_.segments.end()) return name.kind != Kind::kSwap;
    return listed->base == name.base && (name.kind != Kind::kSwap || listed->revision == name.revision);
  }

  // Notes damage if the file is too short. This must come before the replay, which may extend the file.
  Status check_last_segment_size() {
    if (point_.segments.empty()) return {};
    const SegmentSummary& segment = point_.segments.back();
    BATON_ASSIGN(const auto file, files_.open(segment_path(segment.base)));
    if (!file) return {};
    BATON_ASSIGN(const std::uint64_t size, file->size());
    last_has_its_size_ = size == segment.size();
    if (size >= segment.size()) return {};
    BatchScanner scanner(*file, segment.start(), segment.end, segment.may_have_gaps);
    BATON_TRY(scanner.skip_valid());
    note_damage(point_.state, segment_path(segment.base), scanner.at().offset, segment.end.offset);
    return {};
  }

  // The last run stopped during a truncation, whose changes to the files may be only in the page cache.
  Status distrust_cut() {
    const bool has_last_file = !point_.segments.empty() && bases_.contains(point_.segments.back().base);
    found_.unflushed_base = has_last_file ? point_.segments.back().base : point_.end_offset();
    folder_changed_ = true;
    return files_.create_folder(folder_);
  }

  // Applies the entries that reach past the end of `covered`.
  Status replay(std::span<const JournalEntry> journal, const SegmentSummary& covered) {
    std::uint32_t& incarnation = point_.state.incarnation;
    for (const JournalEntry& entry : journal) incarnation = std::max(incarnation, entry.incarnation);

    std::shared_ptr<File> file;
    Offset file_base = kNoOffset;
    for (const JournalEntry& entry : journal) {
      if (entry.incarnation < incarnation || entry.end.offset > limit_) continue;
      if (entry.segment_base < std::max(covered.base, marked_start_)) continue;
      if (entry.end.offset <= covered.end.offset) continue;
      if (entry.segment_base != file_base) {
        BATON_TRY(files_.create_folder(folder_));
        BATON_ASSIGN(file, open_for_repair(entry.segment_base));
        file_base = entry.segment_base;
        bases_.insert(file_base);
      }
      BATON_TRY(rewrite(*file, entry.end.position - entry.bytes.size(), entry.bytes));
      synced_ends_[file_base] = entry.end;
    }
    return {};
  }

  // Whether nothing was written after the recovery point, so that no scan is needed. True for most logs.
  bool is_as_recorded() const {
    return last_has_its_size_ && synced_ends_.empty() && !bases_.empty() &&
           *bases_.rbegin() == point_.segments.back().base;
  }

  Status scan_segments() {
    const Offset last_listed = point_.segments.empty() ? kNoOffset : point_.segments.back().base;
    for (auto base = bases_.lower_bound(last_listed); base != bases_.end(); ++base) {
      if (*base != last_listed && !continues_log(*base)) {
        BATON_TRY(remove({.base = *base, .kind = Kind::kIndex}));
        BATON_TRY(remove({.base = *base}));
        continue;
      }
      if (*base != last_listed) begin_segment(*base);
      const auto next = std::next(base);
      BATON_TRY(scan_last_segment(next == bases_.end() ? kNoLimit : *next));
    }
    return {};
  }

  // A segment that follows a torn tail was never acknowledged, whatever it holds.
  bool continues_log(Offset base) const {
    return base == point_.end_offset() || (base > point_.end_offset() && is_known_synced(base));
  }

  // Whether the log was synced into the segment at `base`, and so through all before it.
  bool is_known_synced(Offset base) const {
    return is_rebuild_ || (!synced_ends_.empty() && synced_ends_.rbegin()->first >= base);
  }

  void begin_segment(Offset base) {
    point_.segments.push_back({.base = base, .first_append_time = kNoTimestamp, .last_append_time = now_});
    found_.unflushed_base = std::min(found_.unflushed_base, base);
  }

  Status scan_last_segment(Offset next_base) {
    SegmentSummary& segment = point_.segments.back();
    BATON_ASSIGN(const auto file, open_for_repair(segment.base));
    BATON_ASSIGN(const std::uint64_t size, file->size());
    const Boundary synced = synced_end(segment, size, next_base);
    if (size == segment.size() && synced == segment.end) return {};
    found_.unflushed_base = std::min(found_.unflushed_base, segment.base);

    BATON_TRY(scan_synced(*file, synced));
    BatchScanner tail(*file, segment.end, {.position = size, .offset = limit_}, segment.may_have_gaps);
    BATON_TRY(absorb(tail));
    if (size <= segment.size()) return {};
    log::warn("cutting {} bytes that were never synced off {}; it now ends at offset {}",
              size - segment.size(), segment_path(segment.base), segment.end.offset);
    BATON_TRY(remove({.base = segment.base, .kind = Kind::kIndex}));
    return file->truncate(segment.size());
  }

  // How far the segment is known to have been synced. An offset of kNoLimit means "as far as it is valid".
  Boundary synced_end(const SegmentSummary& segment, std::uint64_t file_size, Offset next_base) const {
    const auto marked = synced_ends_.find(segment.base);
    const Boundary end = marked == synced_ends_.end() ? segment.end : marked->second;
    if (end.offset == next_base || !is_known_synced(next_base)) return end;
    return {.position = std::max(file_size, end.position), .offset = next_base};
  }

  Status scan_synced(File& file, Boundary synced) {
    SegmentSummary& segment = point_.segments.back();
    BatchScanner scanner(file, segment.end, synced, is_rebuild_ || segment.may_have_gaps);
    while (true) {
      BATON_TRY(absorb(scanner));
      // A compacted segment may end before the next begins, and a rebuild cannot tell which were compacted.
      if (scanner.at() == synced || (is_rebuild_ && scanner.finished())) return {};
      BATON_TRY(scanner.skip_damage());
      if (scanner.at().offset == kNoLimit) return {};
      note_damage(point_.state, segment_path(segment.base), segment.end.offset, scanner.at().offset);
      point_.state.transactions.note_unseen(segment.end.offset);
      if (!damage_start_) damage_start_ = segment.end.offset;
      segment.end = scanner.at();
      point_.state.producers.note_gap_before(segment.end.offset);
    }
  }

  Status absorb(BatchScanner& scanner) {
    return scanner.for_each([this](BatchView batch) {
      SegmentSummary& segment = point_.segments.back();
      segment.may_have_gaps |= batch.base_offset() != segment.end.offset;
      // A new epoch may have begun anywhere in the damage.
      point_.state.record(batch, read_marker(batch),
                          std::exchange(damage_start_, std::nullopt).value_or(segment.end.offset), now_);
      // At start-up the clock may be behind, and too early an append time would expire the segment too soon.
      segment.add(batch, std::max(now_, max_record_timestamp(batch)));
    });
  }

  Result<RecoveredLog> finish() {
    // The point of a log that has shown no transaction does not say which damage its index has seen.
    if (LogState& state = point_.state; !state.transactions.is_used() && !state.damage.empty())
      state.transactions.note_unseen(state.damage.ranges().front().first);
    if (folder_changed_) BATON_TRY(files_.sync_folder(folder_));
    return std::move(found_);
  }

  // Only the last few stay open, since a rebuild goes through every segment.
  Result<std::shared_ptr<File>> open_for_repair(Offset base) {
    constexpr std::size_t kMaxKeptFiles = 8;
    if (const auto open = found_.repaired.find(base); open != found_.repaired.end()) return open->second;
    BATON_ASSIGN(auto file, files_.create(segment_path(base)));
    // If the replay wrote to this segment, it used a descriptor since closed, and this one may miss a
    // failure.
    if (!synced_ends_.contains(base)) found_.repaired.emplace(base, file);
    if (found_.repaired.size() > kMaxKeptFiles) found_.repaired.erase(found_.repaired.begin());
    return file;
  }

  Status remove(const SegmentFileName& name) {
    folder_changed_ = true;
    return files_.remove(name.path_in(folder_));
  }

  std::string segment_path(Offset base) const { return SegmentFileName{.base = base}.path_in(folder_); }

  FileSystem& files_;
  const std::string folder_;
  const TimestampMs now_;
  const Offset limit_;
  RecoveredLog found_;
  RecoveryPoint& point_ = found_.point;
  Offset marked_start_ = kNoOffset;
  bool is_rebuild_ = false;
  bool last_has_its_size_ = false;
  bool folder_changed_ = false;
  std::optional<Offset> damage_start_;  // Of any since the last valid batch.
  // Of the segment files in the folder.
  std::set<Offset> bases_;
  // What the journal says, by base offset.
  std::map<Offset, Boundary> synced_ends_;
};

}  // namespace

RecoverySources::RecoverySources(RecoveryRecords records, Journal::Entries journal)
    : records_(std::move(records)), journal_(std::move(journal)) {
  for (auto& [id, entries] : journal_) {
    const auto removal = records_.removed_topics.find(topic_of(id));
    if (removal == records_.removed_topics.end()) continue;
    std::erase_if(entries, [&](const JournalEntry& entry) { return entry.generation <= removal->second; });
  }
  std::erase_if(journal_, [](const auto& of_log) { return of_log.second.empty(); });
}

std::vector<LogId> RecoverySources::logs() const {
  std::vector<LogId> ids;
  ids.reserve(records_.points.size() + journal_.size());
  for (const auto& [id, point] : records_.points) ids.push_back(id);
  for (const auto& [id, entries] : journal_) ids.push_back(id);
  return ids;
}

Result<RecoveryPoint> RecoverySources::point(const LogId& id) const {
  const auto found = records_.points.find(id);
  return found == records_.points.end() ? RecoveryPoint{} : decode_recovery_point(found->second);
}

std::span<const JournalEntry> RecoverySources::journal(const LogId& id) const {
  const auto found = journal_.find(id);
  if (found == journal_.end()) return {};
  return found->second;
}

Result<RecoveredLog> recover_log(const LogHome& home, RecoveryPoint point,
                                 std::span<const JournalEntry> journal, Offset limit) {
  return Recovery(home, std::move(point), limit).recover(journal);
}

Status note_missing_files(const LogHome& home, RecoveryPoint& point) {
  if (point.segments.empty()) return {};
  BATON_ASSIGN(const auto names, home.store->files.list(home.folder()));
  std::set<Offset> bases;
  for (const std::string& text : names) {
    const auto name = SegmentFileName::parse(text);
    if (name && name->kind == Kind::kLog) bases.insert(name->base);
  }
  note_missing_segments(point, bases, home.folder());
  return {};
}

Result<RecoveredLog> rebuild_log(const LogHome& home, Offset start_offset,
                                 std::span<const JournalEntry> journal) {
  return Recovery(home, {.state = {.start_offset = start_offset}}, kNoLimit).rebuild(journal);
}

}  // namespace baton::storage
