#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <memory>

#include <optional>
#include "baton/v1/search.pb.h"
#include "broker/reading/source_table.h"
#include "proto/record_reader.h"

namespace baton::broker {

// A search returns records in the order of their ranks. A rank follows the timestamp, but never falls within
// a partition, so that each partition keeps its order whatever its timestamps are.
using Rank = std::int64_t;
using SearchRange = v1::SearchCursor::Range;

// No record that is left in the range has a lower one.
inline Rank least_rank(const SearchRange& range) {
  return range.has_rank() ? range.rank() : std::numeric_limits<Rank>::min();
}

inline bool is_finished(const SearchRange& range) { return range.has_from() && range.from() >= range.to(); }

// Makes `record` the next of its range again.
void put_back(const v1::FoundRecord& record, bool newest_first, SearchRange& range);

// How much one response may hold.
struct PageRoom {
  static constexpr int kDefaultRecords = 100;
  static constexpr int kMaxRecords = 10'000;
  static constexpr std::int64_t kMaxBytes = std::int64_t{2} << 20;

  explicit PageRoom(const v1::SearchRecordsRequest& request)
      : records(request.limit() > 0 ? std::min(request.limit(), kMaxRecords) : kDefaultRecords) {}

  bool is_full() const { return records <= 0 || bytes <= 0; }
  void add(const v1::FoundRecord& record, int times = 1) {
    records -= times;
    bytes -= times * static_cast<std::int64_t>(record.ByteSizeLong());
  }

  int records;
  std::int64_t bytes = kMaxBytes;
};

// Searches one partition that this node leads, a short step at a time, in either direction.
class RangeScanner {
 public:
  // The references must outlive it. What it finds goes to matches(); the rest to `response`.
  RangeScanner(SourceTable& sources, const v1::SearchRecordsRequest& request, SearchRange& range,
               v1::SearchRecordsResponse& response)
      : sources_(sources), request_(request), range_(range), response_(response) {}

  // Narrows the range, and finds no more than fits in `room`. Call it only while there are no matches.
  // Blocks.
  Status step(const PageRoom& room);

  // In the order of the search. They are no longer in the range.
  std::deque<v1::FoundRecord>& matches() { return matches_; }
  SearchRange& range() const { return range_; }
  Rank next_rank() const { return matches_.empty() ? least_rank(range_) : matches_.front().rank(); }

 private:
  static constexpr std::size_t kFirstReadBytes = std::size_t{32} << 10;

  // It returns whether to go on.
  using Visitor = std::function<bool(const RecordView& record, BatchView batch)>;

  Status open();
  std::optional<TimestampMs> time_of(const v1::SearchBound& bound) const;
  Result<Offset> look_up(const v1::SearchBound& bound, Offset unbounded) const;
  Status step_forwards(PageRoom room);
  Status step_backwards(const PageRoom& room);
  Result<bool> scan_stride(Offset from, PageRoom room);
  // One read, whose size doubles for the next. Returns the offset after the records that it has visited.
  Result<Offset> read(Offset from, std::size_t& max_bytes, const Visitor& visit) const;
  bool is_match(const RecordView& record) const;
  v1::FoundRecord copy_of(const RecordView& record, BatchView batch) const;
  Rank advance_rank(TimestampMs timestamp);
  Isolation isolation() const;

  SourceTable& sources_;
  const v1::SearchRecordsRequest& request_;
  SearchRange& range_;
  v1::SearchRecordsResponse& response_;
  const std::optional<TimestampMs> from_time_ = time_of(request_.from());
  const std::optional<TimestampMs> to_time_ = time_of(request_.to());

  std::shared_ptr<const RecordSource> source_;  // Null before the first step.
  Offset end_ = kNoOffset;                      // Of what may be read.
  std::size_t read_bytes_ = kFirstReadBytes;
  std::deque<v1::FoundRecord> matches_;
};

}  // namespace baton::broker
