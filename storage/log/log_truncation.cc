// How a log loses its tail.
//
// What stays is synced; then a recovery point with a new incarnation voids the journal's entries; only then
// are files cut and removed. So a crash on the way leaves the old log, up to the cut at least.
#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "storage/durability/flush.h"
#include "storage/log/log.h"
#include "storage/segments/batch_scanner.h"

namespace baton::storage {
namespace {

// The search for producers' earlier batches goes back from the cut in steps, and gives up in the end.
constexpr std::uint64_t kSearchStepBytes = std::uint64_t{256} << 10;
constexpr std::uint64_t kMaxSearchBytes = std::uint64_t{64} << 20;

// The segments that stay. The last is a head if `offset` lies inside it, and is never empty.
Result<Segments> segments_up_to(Segments segments, Offset offset, Offset start_offset) {
  for (; !segments.empty() && offset > start_offset; segments.pop_back()) {
    std::shared_ptr<Segment>& last = segments.back();
    if (last->base() >= offset) continue;
    if (last->summary().end.offset > offset) {
      auto head = last->head_up_to(offset);
      // Its file is missing.
      if (!head && head.error().code == ErrorCode::kCorruptMessage) continue;
      BATON_ASSIGN(last, std::move(head));
    }
    if (last->summary().end.offset > std::max(last->base(), start_offset)) return segments;
  }
  return Segments{};
}

// Finds the last batches of producers whose remembered ones have all been cut off.
class ProducerSearch {
 public:
  ProducerSearch(ProducerTable& producers, std::set<ProducerId> wanted, TimestampMs now)
      : producers_(producers), wanted_(std::move(wanted)), now_(now) {}

  void run(const Segments& segments) {
    for (const auto& segment : std::views::reverse(segments)) {
      if (is_over()) break;
      const SegmentSummary summary = segment->summary();
      const bool is_whole = search(*segment, summary).has_value();
      if (!is_whole || summary.may_have_gaps) producers_.note_gap_before(summary.end.offset);
    }
    if (!wanted_.empty() && is_over()) producers_.accept_any_first_sequence();
  }

 private:
  bool is_over() const { return wanted_.empty() || searched_bytes_ >= kMaxSearchBytes; }

  Status search(Segment& segment, const SegmentSummary& summary) {
    BATON_ASSIGN(const auto file, segment.file());
    for (Boundary to = summary.end; to.position > 0 && !is_over();) {
      BATON_ASSIGN(const Boundary from,
                   segment.chunk_start_at(to.position - std::min(to.position, kSearchStepBytes)));
      BatchScanner scanner(*file, from, to, summary.may_have_gaps);
      const Status scanned = scanner.for_each([this](BatchView batch) {
        if (wanted_.contains(batch.producer_id())) producers_.record(batch, now_);
        return Status();
      });
      std::erase_if(wanted_, [this](ProducerId id) { return producers_.knows(id); });
      BATON_TRY(scanned);
      if (scanner.at() != to) producers_.note_gap_before(to.offset);
      searched_bytes_ += to.position - from.position;
      to = from;
    }
    return {};
  }

  ProducerTable& producers_;
  std::set<ProducerId> wanted_;
  const TimestampMs now_;
  std::uint64_t searched_bytes_ = 0;
};

}  // namespace

Status Log::truncate_to(Offset offset) {
  {
    const std::scoped_lock lock(mutex_);
    BATON_TRY(status_locked());
    if (offset >= end_offset_ && durable_offset_ == end_offset_) return {};
  }
  const auto maintenance = interrupt_maintenance();
  return offset < start_offset() ? restart(std::max<Offset>(offset, 0)) : cut_tail(offset);
}

Status Log::restart_at(Offset offset) {
  if (offset < 0) return fail(ErrorCode::kOffsetOutOfRange, "a log cannot start at offset {}", offset);
  const auto maintenance = interrupt_maintenance();
  return restart(offset);
}

Status Log::cut_tail(Offset offset) {
  BATON_TRY(settle_files());
  std::unique_lock lock(mutex_);
  BATON_TRY(status_locked());
  if (segments_.empty()) return {};
  const Segments old = segments_;
  const Offset start = state_.start_offset;
  ProducerTable producers = state_.producers;
  lock.unlock();

  BATON_ASSIGN(const Segments kept, segments_up_to(old, offset, start));
  const Boundary end = kept.empty() ? Boundary{.offset = start} : kept.back()->summary().end;
  const auto first_dropped = old.begin() + std::ssize(kept);
  BATON_TRY(flush_up_to({old.begin(), first_dropped}, end));
  ProducerSearch(producers, producers.forget_from(end.offset), home_.store->options.clock()).run(kept);

  lock.lock();
  BATON_TRY(status_locked());
  dropped_.insert(dropped_.end(), first_dropped, old.end());
  segments_ = kept;
  unsynced_.clear();
  ++state_.incarnation;
  state_.is_being_cut = true;
  state_.producers = std::move(producers);
  state_.lower_end(end.offset);
  set_end(end.offset);
  lock.unlock();

  if (kept.empty()) return or_go_offline(finish_cut(nullptr, nullptr));
  return or_go_offline(finish_cut(kept.back(), *(first_dropped - 1)));
}

// Finishes what cleaning has left undone, and makes up for a folder that has gone missing.
Status Log::settle_files() {
  std::unique_lock lock(mutex_);
  BATON_TRY(status_locked());
  const bool has_folder = has_folder_;
  const bool is_settled = dropped_.empty();
  lock.unlock();
  if (has_folder) {
    const std::scoped_lock folder_lock(home_.store->folder_mutex);
    BATON_TRY(home_.store->files.create_folder(home_.folder()));
  }
  return is_settled ? Status() : home_.store->checkpoint_now(shared_from_this());
}

// Goes through the uncut segments, because they remember whether a sync in flight has failed.
Status Log::flush_up_to(const Segments& segments, Boundary end) {
  Backlog backlog{.log = shared_from_this()};
  for (const auto& segment : segments) {
    const Boundary to = segment == segments.back() ? end : segment->summary().end;
    if (!segment->is_flushed_to(to.position)) backlog.ranges.push_back({.segment = segment, .to = to});
  }
  flush(*home_.store, std::array{&backlog});
  return or_go_offline(backlog.status);
}

void Log::set_end(Offset offset) {
  end_offset_ = offset;
  durable_offset_ = offset;
  awaited_flush_end_ = 0;
  if (high_watermark_ != kNoLimit) high_watermark_ = std::min(high_watermark_, offset);
}

// `head` has taken the place of `uncut`, unless they are the same.
Status Log::finish_cut(const std::shared_ptr<Segment>& head, const std::shared_ptr<Segment>& uncut) {
  BATON_TRY(home_.store->checkpoint_now(shared_from_this()));
  if (head != uncut) {
    uncut->retire();
    BATON_TRY(head->cut_file());
  }
  const std::scoped_lock lock(mutex_);
  state_.is_being_cut = false;
  queue_for_checkpoint();
  queue_for_sync();
  return {};
}

// The files go before the offsets move, so that recovery cannot find old records at the new start.
Status Log::restart(Offset offset) {
  std::unique_lock lock(mutex_);
  BATON_TRY(status_locked());
  const Offset start = state_.start_offset;
  const bool removes_folder = offset == 0 && has_folder_;
  if (segments_.empty() && start == offset && state_.producers.empty() && !removes_folder) return {};
  lock.unlock();
  BATON_TRY(cut_tail(start));

  lock.lock();
  BATON_TRY(status_locked());
  state_ = {.incarnation = state_.incarnation};
  state_.advance_start(offset);
  set_end(offset);
  lock.unlock();
  BATON_TRY(or_go_offline(home_.store->checkpoint_now(shared_from_this())));
  return removes_folder ? remove_folder() : Status();
}

Status Log::remove_folder() {
  BATON_TRY(home_.store->files.remove(home_.folder()));
  BATON_TRY(home_.store->files.sync_folder(topic_folder(home_.store->data_dir, topic_of(home_.id))));
  const std::scoped_lock lock(mutex_);
  has_folder_ = false;
  return {};
}

}  // namespace baton::storage
