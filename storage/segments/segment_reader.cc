#include <algorithm>
#include <limits>

#include "storage/files/file_io.h"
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
    if (first.after_next->offset > request_.limit) {
      return ReadResult{.next_offset = std::clamp(first.next_base, request_.offset, request_.limit)};
    }
    const std::uint64_t first_size = first.after_next->position - first.at.position;
    if (first_size > request_.max_bytes && !request_.at_least_one_batch) {
      return ReadResult{.next_offset = std::max(first.next_base, request_.offset)};
    }

    const Boundary segment_end = segment_.summary().end;
    const std::uint64_t budget =
        std::clamp<std::uint64_t>(request_.max_bytes, first_size, segment_end.position - first.at.position);
    BATON_ASSIGN(const Boundary bound,
                 sound_part_of({.position = first.at.position + budget,
                                .offset = std::min(request_.limit, segment_end.offset)}));
    if (bound == segment_end) return deliver(first.at, bound);
    BATON_ASSIGN(const Chunk last, examined_chunk_within(bound));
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
    BATON_ASSIGN(const Chunk chunk, examined_chunk_within(bound));
    if (chunk.state == ChunkState::kDamaged) return damage(chunk);
    BATON_ASSIGN(const Stop stop, walk(chunk, bound));
    if (!stop.after_next) return damage(chunk);
    segment_.remember(stop.at);
    return stop;
  }

  // Verifies all up to `bound`, and lowers it to the first damage.
  Result<Boundary> sound_part_of(Boundary bound) {
    Offset offset = request_.offset;
    while (const auto chunk = segment_.first_doubtful_chunk(offset, bound)) {
      if (chunk->state == ChunkState::kDamaged) return chunk->start;
      BATON_TRY(examine(*chunk));
      offset = std::max(offset, chunk->start.offset);
    }
    return bound;
  }

  Result<Chunk> examined_chunk_within(Boundary bound) {
    while (true) {
      const Chunk chunk = segment_.chunk_within(bound);
      if (chunk.state == ChunkState::kSound || chunk.state == ChunkState::kDamaged) return chunk;
      BATON_TRY(examine(chunk));
    }
  }

  Status examine(const Chunk& chunk) {
    BATON_TRY(allow_blocking());
    return segment_.examine(chunk);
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
      if (!header || !at.after(*header).is_within(chunk.end)) return damage(chunk);
      if (!at.after(*header).is_within(bound)) {
        return Stop{.at = at, .after_next = at.after(*header), .next_base = header->base_offset()};
      }
      at = at.after(*header);
    }
    return Stop{.at = at};
  }

  Result<ReadResult> deliver(Boundary from, Boundary to) {
    // A second look at the index can find damage where the first found none.
    if (to.position <= from.position) return damage({.start = from, .end = segment_.summary().end});
    const std::uint64_t size = to.position - from.position;
    if (size > kMaxBufferedBytes) {
      BATON_TRY(allow_reading(from.position, size));
      return ReadResult{.slice = {.file = file_, .position = from.position, .size = size},
                        .next_offset = to.offset};
    }
    BATON_ASSIGN(const std::string_view bytes, bytes_at(from.position, size));
    if (bytes.size() < size) return damage({.start = from, .end = to});
    return ReadResult{.buffer = std::string(bytes), .next_offset = to.offset};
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
    return request_.may_block || file_->is_cached(position, size) ? Status() : allow_blocking();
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
  bool gave_up_ = false;
};

}  // namespace

Result<ReadResult> read_segment(Segment& segment, const ReadRequest& request) {
  return SegmentRead(segment, request).run();
}

}  // namespace baton::storage
