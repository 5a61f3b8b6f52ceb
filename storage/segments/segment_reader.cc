#include <algorithm>
#include <limits>
#include <utility>

#include "base/server/log.h"
#include "storage/files/file_io.h"
#include "storage/segments/batch_scanner.h"
#include "storage/segments/segment.h"

namespace baton::storage {
namespace {

// Up to this size, copying costs less than a sendfile call of its own.
constexpr std::uint64_t kMaxBufferedBytes = std::uint64_t{32} << 10;
constexpr std::uint64_t kAnyPosition = std::numeric_limits<std::uint64_t>::max();

class SegmentRead {
 public:
  SegmentRead(Segment& segment, const ReadRequest& request) : segment_(segment), request_(request) {}

  Result<ReadResult> run() {
    auto result = read();
    // The index has been dropped, so the second try scans the segment and learns just where the damage is.
    if (has_distrusted_ && !gave_up_) result = read();
    if (gave_up_) return ReadResult{.next_offset = request_.offset, .would_block = true};
    return result;
  }

 private:
  // Where a walk stopped, and the batch that it stopped at, if there is one.
  struct Stop {
    Boundary at;
    std::optional<Boundary> after_next{};
    Offset next_base = kNoOffset;
  };

  Result<ReadResult> read() {
    BATON_TRY(open());
    BATON_ASSIGN(const Stop first, find_first_batch());
    const std::uint64_t first_size = first.after_next->position - first.at.position;
    const bool passes_limit = first.after_next->offset > request_.limit;
    if (passes_limit || (first_size > request_.max_bytes && !request_.at_least_one_batch)) {
      // Only headers say that there is a gap, or nothing below the limit, and a damaged one can say either.
      if (passes_limit || first.next_base > request_.offset)
        BATON_TRY(verify({segment_, walked_from_, *first.after_next}));
      return ReadResult{.next_offset = std::clamp(first.next_base, request_.offset, request_.limit)};
    }

    const Boundary segment_end = segment_.summary().end;
    const std::uint64_t budget =
        std::clamp<std::uint64_t>(request_.max_bytes, first_size, segment_end.position - first.at.position);
    BATON_ASSIGN(const Boundary bound,
                 undamaged_part_of({.position = first.at.position + budget,
                                    .offset = std::min(request_.limit, segment_end.offset)}));
    if (bound == segment_end) return deliver(first.at, bound);
    BATON_ASSIGN(const Chunk last, indexed_chunk_within(bound));
    if (last.state == ChunkState::kDamaged) return deliver(first.at, last.start);
    BATON_ASSIGN(const Stop stop, walk(last, bound));
    return deliver(first.at, stop.at);
  }

  Status open() {
    file_ = segment_.file_if_open();
    if (file_) return {};
    BATON_TRY(allow_blocking());
    BATON_ASSIGN(file_, segment_.file());
    return {};
  }

  Result<Stop> find_first_batch() {
    const Boundary bound{.position = kAnyPosition, .offset = std::max(request_.offset, segment_.base())};
    BATON_ASSIGN(const Chunk chunk, indexed_chunk_within(bound));
    if (chunk.state == ChunkState::kDamaged) return damage(chunk);
    BATON_ASSIGN(const Stop stop, walk(chunk, bound));
    if (!stop.after_next) return suspect(chunk.start, chunk.end);
    // A segment without gaps needs no check of the batches that were passed over.
    walked_from_ = segment_.summary().may_have_gaps ? chunk.start : stop.at;
    return stop;
  }

  // Lowers `bound` to the first known damage.
  Result<Boundary> undamaged_part_of(Boundary bound) {
    while (const auto chunk = segment_.first_doubtful_chunk(request_.offset, bound)) {
      if (chunk->state == ChunkState::kDamaged) return chunk->start;
      BATON_TRY(load_index());
    }
    return bound;
  }

  Result<Chunk> indexed_chunk_within(Boundary bound) {
    while (true) {
      const Chunk chunk = segment_.chunk_within(bound);
      if (chunk.state != ChunkState::kUnindexed) return chunk;
      BATON_TRY(load_index());
    }
  }

  Status load_index() {
    BATON_TRY(allow_blocking());
    window_.clear();  // The scan may correct these bytes.
    return segment_.load_index();
  }

  // Passes over the chunk's batches for as long as they end within `bound`.
  Result<Stop> walk(const Chunk& chunk, Boundary bound) {
    const std::uint64_t size = chunk.end.position - chunk.start.position;
    BATON_ASSIGN(const std::string_view headers,
                 bytes_at(chunk.start.position, std::min(size, kChunkBytes + kBatchHeaderBytes)));
    Boundary at = chunk.start;
    while (at.position < chunk.end.position) {
      const std::size_t skipped = std::min(at.position - chunk.start.position, headers.size());
      const auto header = BatchHeaderView::parse(headers.substr(skipped));
      if (!header || header->base_offset() < at.offset || !at.after(*header).is_within(chunk.end))
        return suspect(chunk.start, chunk.end);
      if (!at.after(*header).is_within(bound)) {
        return Stop{.at = at, .after_next = at.after(*header), .next_base = header->base_offset()};
      }
      at = at.after(*header);
    }
    if (at != chunk.end) return suspect(chunk.start, chunk.end);
    return Stop{.at = at};
  }

  Result<ReadResult> deliver(Boundary from, Boundary to) {
    // A second look at the index can find damage where the first found none.
    if (to.position <= from.position) return damage({.start = from, .end = segment_.summary().end});
    const std::uint64_t size = to.position - from.position;
    BatchRun run(segment_, walked_from_, to);
    if (size > kMaxBufferedBytes) return deliver_slice(from, std::move(run));
    BATON_ASSIGN(const std::string_view bytes, bytes_at(run.from.position, to.position - run.from.position));
    if (bytes.size() < to.position - run.from.position) return suspect(run.from, to);
    BATON_TRY(verify(run, bytes));
    segment_.remember(from);
    return ReadResult{.buffer = std::string(bytes.substr(bytes.size() - size)), .next_offset = to.offset};
  }

  Result<ReadResult> deliver_slice(Boundary from, BatchRun run) {
    const Boundary to = run.to;
    const std::uint64_t size = to.position - from.position;
    const bool is_fresh = segment_.was_just_written(run.from.position);
    const std::optional<ReaderMarks::Mark> mark = segment_.take_mark(from.position);
    const bool is_verified =
        mark && mark->verified_from <= run.from.position && mark->verified_to >= to.position;
    BATON_TRY(is_fresh || is_verified ? allow_reading(from.position, size) : verify(run));
    const Instant verified_at = is_verified ? mark->time : steady_now();
    segment_.remember(from);
    if (!is_fresh) {
      segment_.add_mark(request_.is_ahead
                            ? ReaderMarks::Mark{from.position, to.position, verified_at, run.from.position}
                            : ReaderMarks::Mark{to.position, to.position, steady_now()});
    }
    auto verify_again = [run = std::move(run)](File& file) { return run.is_sound(file); };
    return ReadResult{.slice = {file_, from.position, size, verified_at, std::move(verify_again)},
                      .next_offset = to.offset,
                      .is_reader_quick = mark && !is_fresh};
  }

  Status verify(const BatchRun& run, std::string_view bytes = {}) {
    if (bytes.empty()) BATON_TRY(allow_reading(run.from.position, run.to.position - run.from.position));
    BATON_ASSIGN(const bool is_sound, run.is_sound(*file_, bytes));
    return is_sound ? Status() : suspect(run.from, run.to);
  }

  // The first time, the failure only unwinds to run().
  std::unexpected<Failure> suspect(Boundary from, Boundary to) {
    if (!allow_blocking()) return std::unexpected(Failure{});
    if (std::exchange(has_distrusted_, true)) return damage({.start = from, .end = to});
    window_.clear();
    if (const Status dropped = segment_.distrust(from, to); !dropped)
      log::warn("{}", dropped.error().message);
    return std::unexpected(Failure{});
  }

  // A read at the tail finds all that it needs in the first window.
  Result<std::string_view> bytes_at(std::uint64_t position, std::uint64_t size) {
    if (position < window_position_ || position + size > window_position_ + window_.size()) {
      BATON_TRY(allow_reading(position, size));
      BATON_ASSIGN(window_, read_at(*file_, position, size));
      window_position_ = position;
    }
    return std::string_view(window_).substr(position - window_position_, size);
  }

  Status allow_reading(std::uint64_t position, std::uint64_t size) {
    const bool is_allowed =
        request_.may_block || segment_.was_just_written(position) || file_->is_cached(position, size);
    return is_allowed ? Status() : allow_blocking();
  }

  // The failure only unwinds to run().
  Status allow_blocking() {
    gave_up_ = !request_.may_block;
    return gave_up_ ? std::unexpected(Failure{}) : Status();
  }

  std::unexpected<Failure> damage(const Chunk& chunk) const {
    return segment_.report_damage(chunk.start.offset, chunk.end.offset);
  }

  Segment& segment_;
  const ReadRequest& request_;
  std::shared_ptr<File> file_;
  std::string window_;
  std::uint64_t window_position_ = 0;
  Boundary walked_from_;
  bool gave_up_ = false;
  bool has_distrusted_ = false;
};

}  // namespace

BatchRun::BatchRun(Segment& segment, Boundary start, Boundary end)
    : from(start), to(end), may_have_gaps(segment.summary().may_have_gaps), epochs(segment.home().epochs()) {}

Result<bool> BatchRun::is_sound(File& file, std::string_view bytes) const {
  BatchScanner scanner(file, from, to, may_have_gaps, BatchScanner::End::kExact);
  scanner.preload(bytes);
  bool has_right_epochs = true;
  BATON_TRY(scanner.for_each([&](BatchView batch) {
    has_right_epochs &= epochs.admits(batch.leader_epoch(), batch.last_offset());
  }));
  return has_right_epochs && scanner.at() == to;
}

Result<ReadResult> read_segment(Segment& segment, const ReadRequest& request) {
  return SegmentRead(segment, request).run();
}

}  // namespace baton::storage
