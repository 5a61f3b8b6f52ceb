#include "storage/log/truncation.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <utility>

#include "storage/durability/flush.h"
#include "storage/segments/batch_scanner.h"
#include "storage/transactions/reindexing.h"

namespace baton::storage {
namespace {

// The search for producers' earlier batches goes back from the cut in steps, up to a limit.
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

void set_end(LogCore& core, Offset offset) {
  core.durability.reset(offset);
  if (core.high_watermark != kNoLimit) core.high_watermark = std::min(core.high_watermark, offset);
}

}  // namespace

Status Truncation::cut_tail(Offset offset) {
  BATON_TRY(settle_files());
  auto core = log_.lock();
  BATON_TRY(core->status());
  if (core->segments.empty()) return {};
  const Segments old = core->segments.all();
  const Offset start = core->state.start_offset;
  ProducerTable producers = core->state.producers;
  core.unlock();

  BATON_ASSIGN(const Segments kept, segments_up_to(old, offset, start));
  const SegmentSpan originals = std::span(old).first(kept.size());
  const Boundary end = kept.empty() ? Boundary{.offset = start} : kept.back()->summary().end;
  BATON_TRY(flush_up_to(originals, end));
  ProducerSearch(producers, producers.forget_from(end.offset), log_.home.store->options.clock()).run(kept);

  core.lock();
  BATON_TRY(core->status());
  BATON_CHECK(core->segments.all() == old);
  core->segments.truncate(kept);
  ++core->state.incarnation;
  core->state.is_being_cut = true;
  core->state.producers = std::move(producers);
  core->state.lower_end(end.offset);
  set_end(*core, end.offset);
  core.unlock();

  BATON_TRY(log_.or_go_offline(log_.checkpoint_now()));
  // If the cut is inside a segment, its head has replaced it.
  if (!kept.empty() && kept.back() != originals.back()) {
    originals.back()->retire();
    BATON_TRY(log_.or_go_offline(kept.back()->cut_file()));
  }
  core.lock();
  core->state.is_being_cut = false;
  core->request_checkpoint();
  core->request_sync();
  core.unlock();
  // The cleaner tries again if this fails.
  std::ignore = reindex_if_in_doubt(log_);
  return {};
}

// Creates the log's folder again if it has gone missing, and removes the files of dropped segments.
Status Truncation::settle_files() {
  auto core = log_.lock();
  BATON_TRY(core->status());
  const bool has_folder = core->segments.has_folder();
  const bool is_settled = core->segments.dropped().empty();
  core.unlock();
  if (has_folder) {
    const std::scoped_lock folder_lock(log_.home.store->folder_mutex);
    BATON_TRY(log_.home.store->files.create_folder(log_.home.folder()));
  }
  return is_settled ? Status() : log_.checkpoint_now();
}

// Takes the original segments and not a head, because only they know whether a concurrent sync has failed.
Status Truncation::flush_up_to(SegmentSpan segments, Boundary end) {
  Backlog backlog;
  for (const auto& segment : segments) {
    const Boundary to = segment == segments.back() ? end : segment->summary().end;
    if (!segment->is_flushed_to(to.position)) backlog.ranges.push_back({.segment = segment, .to = to});
  }
  flush(*log_.home.store, std::array{&backlog});
  return log_.or_go_offline(backlog.status);
}

// The files go before the offsets move, so that recovery cannot find old records at the new start.
Status Truncation::restart(Offset offset) {
  auto core = log_.lock();
  BATON_TRY(core->status());
  const Offset start = core->state.start_offset;
  const bool removes_folder = offset == 0 && core->segments.has_folder();
  if (core->segments.empty() && start == offset && core->state.producers.empty() && !removes_folder)
    return {};
  core.unlock();
  BATON_TRY(cut_tail(start));

  core.lock();
  BATON_TRY(core->status());
  core->state = {.incarnation = core->state.incarnation + 1};
  core->state.advance_start(offset);
  set_end(*core, offset);
  core.unlock();
  BATON_TRY(log_.or_go_offline(log_.checkpoint_now()));
  if (!removes_folder) return {};

  const StoreContext& store = *log_.home.store;
  BATON_TRY(store.files.remove(log_.home.folder()));
  BATON_TRY(store.files.sync_folder(topic_folder(store.data_dir, topic_of(log_.home.id))));
  log_.lock()->segments.set_has_folder(false);
  return {};
}

}  // namespace baton::storage
