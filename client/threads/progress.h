#pragma once

#include <baton/metadata.h>
#include <baton/types.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// How far a partition has been processed, as a commit stores it. docs/threads.md describes the format.
namespace baton::client {

// Progress fits in the default offset.metadata.max.bytes, 4096, if the gaps between its unfinished offsets
// take at most this many digits.
inline constexpr std::size_t kMaxGapDigits = 4000;

// Every offset below `end` is finished or holds no record, except the `unfinished` ones, which ascend.
struct Progress {
  Offset end = kNoOffset;
  std::vector<Offset> unfinished{};

  Offset first_to_read() const { return unfinished.empty() ? end : unfinished.front(); }

  friend bool operator==(const Progress&, const Progress&) = default;
};

// Which log a Progress speaks of. The same offsets hold other records in a topic that was made again, and in
// a log that was cut and has grown again under a newer leader epoch.
struct Lineage {
  // Empty if it is not known.
  std::string topic_id{};
  // Of the highest finished record.
  LeaderEpoch epoch = kNoEpoch;

  friend bool operator==(const Lineage&, const Lineage&) = default;
};

// How long the distance between two unfinished offsets is as text. The sum of two gaps is never longer than
// both together, so finishing a record never lengthens the text.
std::size_t gap_digits(std::int64_t gap);

OffsetAndMetadata to_commit(const Progress& progress, const Lineage& lineage = {});

// Metadata that is foreign, damaged, of another version or written for another offset counts as none.
Progress from_commit(const OffsetAndMetadata& commit);
Lineage lineage_of(const OffsetAndMetadata& commit);

}  // namespace baton::client
