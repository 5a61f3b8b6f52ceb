#include "storage/segments/segment_index.h"

#include <algorithm>

#include "proto/bytes.h"
#include "proto/crc32c.h"
#include "storage/segments/batch_scanner.h"

namespace baton::storage {
namespace {

constexpr std::int8_t kIndexVersion = 1;
constexpr std::size_t kChecksumBytes = 4;

}  // namespace

SegmentIndex::SegmentIndex(const SegmentSummary& summary) : end_(summary.end) {
  if (summary.end == summary.start()) return;
  entries_.push_back(
      {.start = summary.start(), .max_timestamp = summary.max_timestamp, .state = ChunkState::kUnindexed});
}

void SegmentIndex::add(const BatchHeaderView& batch) {
  if (entries_.empty() || entries_.back().state != ChunkState::kIndexed ||
      end_.position - entries_.back().start.position >= kChunkBytes) {
    entries_.push_back({.start = end_});
  }
  entries_.back().max_timestamp = std::max(entries_.back().max_timestamp, max_record_timestamp(batch));
  end_ = end_.after(batch);
}

Status SegmentIndex::scan(File& file, Boundary to, bool allow_gaps,
                          const std::function<void(BatchView, std::uint64_t)>& visit) {
  BatchScanner scanner(file, end_, to, allow_gaps, BatchScanner::End::kExact);
  while (true) {
    BATON_TRY(scanner.for_each([&](BatchView batch) {
      visit(batch, end_.position);
      add(batch);
    }));
    if (end_ == to) return {};
    BATON_TRY(scanner.skip_damage());
    entries_.push_back({.start = end_, .state = ChunkState::kDamaged});
    end_ = scanner.at();
  }
}

void SegmentIndex::fill_in(const SegmentIndex& head) {
  if (entries_.empty() || chunk(0).state != ChunkState::kUnindexed || chunk(0).end != head.end_) return;
  entries_.erase(entries_.begin());
  entries_.insert(entries_.begin(), head.entries_.begin(), head.entries_.end());
}

void SegmentIndex::cut_before(const Chunk& chunk) {
  entries_.resize(last_within(chunk.start));
  end_ = chunk.start;
}

TimestampMs SegmentIndex::max_timestamp() const {
  return entries_.empty() ? kNoTimestamp
                          : std::ranges::max(entries_, {}, &Entry::max_timestamp).max_timestamp;
}

std::vector<Chunk> SegmentIndex::damaged_chunks() const {
  std::vector<Chunk> damaged;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].state == ChunkState::kDamaged) damaged.push_back(chunk(i));
  }
  return damaged;
}

Chunk SegmentIndex::chunk_within(Boundary bound) const { return chunk(last_within(bound)); }

std::string SegmentIndex::encode(const SegmentSummary& summary, std::uint64_t size) const {
  std::string bytes(kChecksumBytes, '\0');
  ByteWriter out(bytes);
  out.int8(kIndexVersion);
  out.int64(summary.base);
  out.uint32(summary.revision);
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Chunk next = chunk(i);
    if (next.state != ChunkState::kIndexed || next.end.position > size) break;
    out.int64(static_cast<std::int64_t>(next.end.position));
    out.int64(next.end.offset);
    out.int64(next.max_timestamp);
  }
  store_big_endian(bytes.data(), crc32c(std::string_view(bytes).substr(kChecksumBytes)));
  return bytes;
}

std::optional<SegmentIndex> SegmentIndex::decode(std::string_view bytes, const SegmentSummary& summary,
                                                 Boundary bound) {
  ByteReader in(bytes);
  const std::uint32_t checksum = in.uint32();
  if (checksum != crc32c(in.rest()) || in.int8() != kIndexVersion) return std::nullopt;
  if (in.int64() != summary.base || in.uint32() != summary.revision) return std::nullopt;

  SegmentIndex index({.base = summary.base});
  while (in.remaining() > 0) {
    const Boundary end{.position = static_cast<std::uint64_t>(in.int64()), .offset = in.int64()};
    if (!index.end_.is_within(end) || !end.is_within(bound)) return std::nullopt;
    index.entries_.push_back({.start = index.end_, .max_timestamp = in.int64()});
    index.end_ = end;
  }
  if (!in.ok()) return std::nullopt;
  return index;
}

std::size_t SegmentIndex::last_within(Boundary bound) const {
  const auto beyond = std::ranges::partition_point(
      entries_, [&](const Entry& entry) { return entry.start.is_within(bound); });
  return beyond == entries_.begin() ? 0 : static_cast<std::size_t>(beyond - entries_.begin()) - 1;
}

Chunk SegmentIndex::chunk(std::size_t number) const {
  const Entry& entry = entries_[number];
  return {.start = entry.start,
          .end = number + 1 < entries_.size() ? entries_[number + 1].start : end_,
          .max_timestamp = entry.max_timestamp,
          .state = entry.state};
}

}  // namespace baton::storage
