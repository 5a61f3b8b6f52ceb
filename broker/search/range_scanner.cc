#include "broker/search/range_scanner.h"

#include <algorithm>
#include <cstring>

namespace baton::broker {
namespace {

// It still fits in a core's cache between the read and the scan.
constexpr std::size_t kLargestSearchRead = std::size_t{512} << 10;
// A log can only be read forwards, so a search backwards takes strides. One that was quick is doubled, and
// one that takes too long is given up for a shorter one.
constexpr std::int64_t kFirstStride = 64;
constexpr std::int64_t kLongestStride = std::int64_t{1} << 40;
constexpr Millis kQuickStride{10};
constexpr Millis kSlowStride{100};

bool has_header(const RecordView& record, const v1::SearchRecordsRequest::HeaderCondition& wanted) {
  return std::ranges::any_of(record.headers, [&](const HeaderView& header) {
    return header.name == wanted.name() && (!wanted.has_value() || header.value == wanted.value());
  });
}

// Unlike std::string_view's search, this one takes linear time whatever the text is.
bool holds_text(NullableBytes value, std::string_view text) {
  return value && memmem(value->data(), value->size(), text.data(), text.size()) != nullptr;
}

}  // namespace

void put_back(const v1::FoundRecord& record, bool newest_first, SearchRange& range) {
  newest_first ? range.set_to(record.offset() + 1) : range.set_from(record.offset());
  range.set_rank(record.rank());
}

Status RangeScanner::step(const PageRoom& room) {
  if (!source_) BATON_TRY(open());
  BATON_ASSIGN(const Bounds bounds, source_->bounds(kNoEpoch));
  range_.set_to(std::clamp<Offset>(range_.to(), 0, end_));
  // Retention may have moved the start.
  range_.set_from(std::min<Offset>(std::max<Offset>(range_.from(), bounds.start), range_.to()));
  if (is_finished(range_)) return {};
  return request_.newest_first() ? step_backwards(room) : step_forwards(room);
}

Status RangeScanner::open() {
  const TopicPartition where{request_.topic(), range_.partition()};
  BATON_ASSIGN(source_,
               sources_.find({where, Uuid::from_bytes(request_.cursor().topic_id()).value_or(Uuid())}));
  ScanBudget budget = sources_.fetch_budget();
  BATON_ASSIGN(const FoundOffset latest, source_->find_offset({.isolation = isolation()}, budget));
  end_ = latest.offset;
  if (range_.has_from()) return {};

  BATON_ASSIGN(const Bounds bounds, source_->bounds(kNoEpoch));
  BATON_ASSIGN(const Offset from, look_up(request_.from(), bounds.start));
  // Timestamps need not rise, so a record from before a time can be anywhere.
  BATON_ASSIGN(const Offset to, to_time_ ? end_ : look_up(request_.to(), end_));
  range_.set_to(std::clamp<Offset>(to, 0, end_));
  range_.set_from(std::min<Offset>(std::max(from, bounds.start), range_.to()));
  v1::SearchCursor& cursor = *response_.mutable_cursor();
  cursor.set_offset_count(cursor.offset_count() + range_.to() - range_.from());
  if (to >= end_ && bounds.limit(isolation()) < bounds.high_watermark) {
    response_.add_notes(fmt::format("an open transaction holds back the records of {} from offset {} on",
                                    to_string(where), bounds.last_stable));
  }
  return {};
}

std::optional<TimestampMs> RangeScanner::time_of(const v1::SearchBound& bound) const {
  if (!bound.has_timestamp_ms() || bound.offsets().contains(range_.partition())) return std::nullopt;
  return bound.timestamp_ms();
}

Result<Offset> RangeScanner::look_up(const v1::SearchBound& bound, Offset unbounded) const {
  if (bound.offsets().contains(range_.partition())) return bound.offsets().at(range_.partition());
  if (bound.has_offset()) return bound.offset();
  if (!bound.has_timestamp_ms()) return unbounded;
  ScanBudget budget = sources_.fetch_budget();
  BATON_ASSIGN(const FoundOffset found,
               source_->find_offset({.target = OffsetQuery::Target::kTime,
                                     .time = std::max<TimestampMs>(bound.timestamp_ms(), 0),
                                     .isolation = isolation()},
                                    budget));
  return found.offset == kNoOffset ? end_ : found.offset;
}

Status RangeScanner::step_forwards(PageRoom room) {
  std::optional<TimestampMs> last_seen;
  const Result<Offset> next =
      read(range_.from(), read_bytes_, [&](const RecordView& record, BatchView batch) {
        last_seen = record.timestamp;
        if (!is_match(record)) return true;
        v1::FoundRecord& found = matches_.emplace_back(copy_of(record, batch));
        found.set_rank(advance_rank(record.timestamp));
        room.add(found);
        return !room.is_full();
      });
  if (!next) matches_.clear();
  BATON_TRY(next);
  range_.set_from(*next);
  if (last_seen) advance_rank(*last_seen);
  return {};
}

Status RangeScanner::step_backwards(const PageRoom& room) {
  std::int64_t stride = range_.stride() > 0 ? std::min(range_.stride(), kLongestStride) : kFirstStride;
  while (true) {
    stride = std::min(stride, range_.to() - range_.from());
    const Instant began = steady_now();
    const Result<bool> is_whole = scan_stride(range_.to() - stride, room);
    if (is_whole.value_or(false)) {
      const bool may_grow = 2 * std::ssize(matches_) < room.records && steady_now() - began < kQuickStride;
      range_.set_stride(may_grow ? stride * 2 : stride);
      return {};
    }
    matches_.clear();
    BATON_TRY(is_whole);
    stride = std::max<std::int64_t>(stride / 4, 1);
  }
}

// Scans from `from` to the range's end, and keeps the last matches. Returns false if that takes too long.
Result<bool> RangeScanner::scan_stride(Offset from, PageRoom room) {
  const Instant deadline = range_.to() - from > 1 ? steady_now() + kSlowStride : Instant::max();
  std::optional<TimestampMs> first_seen;
  bool has_dropped = false;
  const Visitor keep_last = [&](const RecordView& record, BatchView batch) {
    if (!first_seen) first_seen = record.timestamp;
    if (!is_match(record)) return true;
    for (; room.is_full() && !matches_.empty(); matches_.pop_back()) {
      room.add(matches_.back(), -1);
      has_dropped = true;
    }
    room.add(matches_.emplace_front(copy_of(record, batch)));
    return true;
  };
  std::size_t read_bytes = kFirstReadBytes;
  for (Offset next = from; next < range_.to();) {
    if (steady_now() > deadline) return false;
    BATON_ASSIGN(next, read(next, read_bytes, keep_last));
  }
  for (v1::FoundRecord& found : matches_) found.set_rank(advance_rank(found.timestamp_ms()));
  range_.set_to(has_dropped ? Offset(matches_.back().offset()) : from);
  if (first_seen && !has_dropped) advance_rank(*first_seen);
  return true;
}

Result<Offset> RangeScanner::read(Offset from, std::size_t& max_bytes, const Visitor& visit) const {
  ScanBudget budget = sources_.fetch_budget();
  BATON_ASSIGN(SourceRead found, source_->read({.read = {.offset = from,
                                                         .limit = end_,
                                                         .max_bytes = max_bytes,
                                                         .aborted = aborted_batches_for(isolation())},
                                                .max_scan_bytes = max_bytes},
                                               budget));
  const Offset to = range_.to();
  const Offset next = std::min(found.read.next_offset, to);
  if (next <= from) return fail(ErrorCode::kNotLeaderOrFollower, "the partition changed while it was read");
  BATON_ASSIGN(const std::string bytes, std::move(found.read).take_bytes());
  max_bytes = std::min(max_bytes * 2, kLargestSearchRead);

  std::size_t inflated_bytes = 0;
  BatchSplitter batches(bytes);
  while (const std::optional<BatchView> batch = batches.next()) {
    if (batch->is_control()) continue;
    if (inflated_bytes > 2 * kLargestSearchRead) return std::min<Offset>(batch->base_offset(), to);
    BATON_ASSIGN(RecordReader records, RecordReader::open(*batch));
    while (const RecordView* record = records.next()) {
      if (record->offset >= to) return to;
      if (record->offset >= from && !visit(*record, *batch)) return record->offset + 1;
    }
    BATON_TRY(records.status());
    inflated_bytes += records.encoded().size();
  }
  BATON_TRY(batches.status());
  return next;
}

bool RangeScanner::is_match(const RecordView& record) const {
  if ((from_time_ && record.timestamp < *from_time_) || (to_time_ && record.timestamp >= *to_time_))
    return false;
  if (request_.has_key() && record.key != request_.key()) return false;
  if (!request_.contains().empty() && !holds_text(record.value, request_.contains())) return false;
  return std::ranges::all_of(request_.headers(),
                             [&](const auto& wanted) { return has_header(record, wanted); });
}

v1::FoundRecord RangeScanner::copy_of(const RecordView& record, BatchView batch) const {
  v1::FoundRecord found;
  found.set_partition(range_.partition());
  found.set_offset(record.offset);
  found.set_timestamp_ms(record.timestamp);
  found.set_has_append_time(batch.timestamp_type() == TimestampType::kLogAppendTime);
  if (record.key) found.set_key(std::string(*record.key));
  if (record.value) {
    const int most = request_.max_value_bytes();
    const bool is_cut = most > 0 && std::cmp_greater(record.value->size(), most);
    found.set_value(std::string(is_cut ? record.value->substr(0, most) : *record.value));
    if (is_cut) found.set_value_bytes(static_cast<std::int32_t>(record.value->size()));
  }
  for (const HeaderView& header : record.headers) {
    v1::FoundRecord::Header& added = *found.add_headers();
    added.set_name(std::string(header.name));
    if (header.value) added.set_value(std::string(*header.value));
  }
  return found;
}

// The complement reverses the order, and unlike a negation it cannot overflow.
Rank RangeScanner::advance_rank(TimestampMs timestamp) {
  range_.set_rank(std::max(least_rank(range_), request_.newest_first() ? ~timestamp : timestamp));
  return range_.rank();
}

Isolation RangeScanner::isolation() const {
  return request_.isolation() == v1::ISOLATION_READ_UNCOMMITTED ? Isolation::kReadUncommitted
                                                                : Isolation::kReadCommitted;
}

}  // namespace baton::broker
