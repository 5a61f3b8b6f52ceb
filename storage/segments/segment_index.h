#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/files/file_system.h"
#include "storage/segments/segment_summary.h"

namespace baton::storage {

// Every batch of a chunk starts within this many bytes of the chunk's start.
inline constexpr std::uint64_t kChunkBytes = std::uint64_t{16} << 10;

enum class ChunkState : std::uint8_t {
  kUnindexed,  // Stands for all that has not been loaded. Always the first chunk, and of any length.
  kIndexed,    // No damage is known. Whoever reads it verifies it.
  kDamaged,
};

// A run of whole batches.
struct Chunk {
  Boundary start;
  Boundary end;
  TimestampMs max_timestamp = kNoTimestamp;
  ChunkState state = ChunkState::kIndexed;
};

// Divides a segment, from its start, into chunks: the sparse index of both offsets and times.
class SegmentIndex {
 public:
  // An index that covers `summary` but knows nothing about what is in it.
  explicit SegmentIndex(const SegmentSummary& summary);

  // Extends the index over the next batch.
  void add(const BatchHeaderView& batch);
  // Extends it up to `to` by reading the file. `visit` gets each valid batch and its position.
  Status scan(File& file, Boundary to, bool allow_gaps,
              const std::function<void(BatchView, std::uint64_t)>& visit);
  // Replaces the unindexed chunk, if `head` covers just the same.
  void fill_in(const SegmentIndex& head);
  // Ends the index where the chunk starts.
  void cut_before(const Chunk& chunk);

  const Boundary& end() const { return end_; }
  TimestampMs max_timestamp() const;
  std::vector<Chunk> damaged_chunks() const;
  // The last chunk that starts within `bound`, or else the first. The segment must not be empty.
  Chunk chunk_within(Boundary bound) const;
  // The first chunk that `matches`, from the one that holds `offset` to the last that `bound` touches.
  std::optional<Chunk> find(Offset offset, Boundary bound, const auto& matches) const {
    for (std::size_t i = last_within({.position = end_.position, .offset = offset}); i < entries_.size();
         ++i) {
      const Chunk candidate = chunk(i);
      if (candidate.start.position >= bound.position || candidate.start.offset > bound.offset) break;
      if (matches(candidate)) return candidate;
    }
    return std::nullopt;
  }

  // The index file's contents, for the indexed chunks with which the first `size` bytes begin.
  std::string encode(const SegmentSummary& summary, std::uint64_t size) const;
  // Nothing unless the bytes are intact, were made for this segment and reach no further than `bound`.
  static std::optional<SegmentIndex> decode(std::string_view bytes, const SegmentSummary& summary,
                                            Boundary bound);

 private:
  struct Entry {
    Boundary start;
    TimestampMs max_timestamp = kNoTimestamp;
    ChunkState state = ChunkState::kIndexed;
  };

  std::size_t last_within(Boundary bound) const;
  Chunk chunk(std::size_t number) const;

  std::vector<Entry> entries_;
  Boundary end_;
};

}  // namespace baton::storage
