#pragma once

#include <memory>
#include <span>
#include <vector>

#include "broker/reading/source_table.h"
#include "broker/views/range_cache.h"
#include "coordinator/queues/jobs.h"
#include "proto/record_reader.h"

namespace baton::broker {

// A partition of a topic or a view, as one queue reads it.
struct JobSource {
  std::shared_ptr<const RecordSource> records;
  PartitionIndex index = 0;
  LeaderEpoch epoch = kNoEpoch;
  Isolation isolation = Isolation::kReadCommitted;
};

// All the records from one offset to before another, decoded.
struct JobRange {
  struct Batch {
    BatchView view;
    RecordReader reader;  // It owns the inflated records.
    std::vector<RecordView> records{};
  };

  bool serves(Offset offset) const { return offset >= from && offset < next; }
  std::size_t size_bytes() const { return memory_bytes; }

  Offset from = 0;
  Offset next = 0;
  std::unique_ptr<const std::string> bytes{};
  std::vector<Batch> batches{};  // None is empty.
  std::size_t memory_bytes = 0;
};

struct PickedJobs {
  std::string batches{};
  std::vector<Offset> missing{};  // Their records are gone.
};

coordinator::JobSummary summary_of(const RecordView& record);

// Calls `visit` with each record of batches that this node has verified.
Status for_each_record(std::string_view batches, const std::function<void(const RecordView&)>& visit);

// Reads the records of jobs. It keeps what it has decoded for a while, since under key order the records of
// one batch go out at different times. Thread-safe, and no call blocks.
class JobReader {
 public:
  using Range = std::shared_ptr<const JobRange>;

  // `sources` must outlive it.
  explicit JobReader(const SourceTable& sources) : sources_(sources) {}

  // Gives a range that serves `from`, which is within the source's bounds.
  void scan(JobSource source, Offset from, Callback<Result<Range>> done);
  // `offsets` are sorted.
  void pick(JobSource source, std::vector<Offset> offsets, Callback<Result<PickedJobs>> done);

 private:
  static constexpr std::size_t kCacheBytes = std::size_t{32} << 20;
  static constexpr Millis kCacheLifetime{10'000};

  // With a step of 0 these two only look in the cache, and give null or nothing if that is not enough.
  Result<Range> range_at(const JobSource& source, Offset offset, std::size_t step_bytes);
  Result<std::optional<PickedJobs>> pick_now(const JobSource& source, std::span<const Offset> offsets,
                                             std::size_t step_bytes);

  const SourceTable& sources_;
  RangeCache<JobRange> cache_{kCacheBytes, kCacheLifetime};
};

}  // namespace baton::broker
