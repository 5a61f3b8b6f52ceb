#include "broker/queues/job_reader.h"

#include <algorithm>
#include <utility>

#include "proto/batch_filter.h"
#include "proto/partitioner.h"

namespace baton::broker {
namespace {

constexpr std::size_t kScanStepBytes = std::size_t{256} << 10;
// A job that is read again is often far from any other.
constexpr std::size_t kPickStepBytes = std::size_t{64} << 10;
// A small batch can inflate to millions of records.
constexpr std::size_t kMaxRangeRecords = 20'000;
constexpr std::size_t kMaxRangeInflatedBytes = std::size_t{2} << 20;

// Lowers the range's end if it leaves records out.
Status decode_range(JobRange& range) {
  std::size_t count = 0;
  std::size_t inflated_bytes = 0;
  BatchSplitter batches(*range.bytes);
  while (const std::optional<BatchView> view = batches.next()) {
    if (view->is_control()) continue;
    if (inflated_bytes >= kMaxRangeInflatedBytes) range.next = view->base_offset();
    if (view->base_offset() >= range.next) break;
    BATON_ASSIGN(RecordReader reader, RecordReader::open(*view));
    JobRange::Batch batch{*view, std::move(reader)};
    batch.records.reserve(std::min<std::size_t>(view->record_count(), kMaxRangeRecords - count));
    while (const RecordView* record = batch.reader.next()) {
      if (record->offset < range.from) continue;
      if (count == kMaxRangeRecords) range.next = record->offset;
      if (record->offset >= range.next) break;
      batch.records.push_back(*record);
      ++count;
    }
    if (view->next_offset() <= range.next) BATON_TRY(batch.reader.status());
    if (batch.records.empty()) continue;
    if (view->compression() != Compression::kNone) inflated_bytes += batch.reader.encoded().size();
    range.batches.push_back(std::move(batch));
  }
  range.memory_bytes = range.bytes->size() + inflated_bytes + (count * sizeof(RecordView)) +
                       (range.batches.size() * sizeof(JobRange::Batch));
  return batches.status();
}

Result<JobRange> read_range(const JobSource& source, Offset from, std::size_t step_bytes, ScanBudget budget) {
  BATON_ASSIGN(const Bounds bounds, source.records->bounds(source.epoch));
  const storage::ReadRequest request{.offset = from,
                                     .limit = bounds.limit(source.isolation),
                                     .max_bytes = step_bytes,
                                     .aborted = aborted_batches_for(source.isolation)};
  SourceRead found;
  if (from < request.limit) {
    BATON_ASSIGN(found, source.records->read({.read = request, .max_scan_bytes = step_bytes}, budget));
  }
  if (found.read.next_offset <= from)
    return fail(ErrorCode::kOffsetNotAvailable, "offset {} cannot be read yet", from);
  JobRange range{.from = from, .next = found.read.next_offset};
  BATON_ASSIGN(std::string bytes, std::move(found.read).take_bytes());
  range.bytes = std::make_unique<const std::string>(std::move(bytes));
  BATON_TRY(decode_range(range));
  return range;
}

// Adds the jobs that lie in the range, and returns the others.
std::span<const Offset> pick_from(const JobRange& range, std::span<const Offset> offsets,
                                  PickedJobs& picked) {
  const auto last_of = [](const JobRange::Batch& batch) { return batch.records.back().offset; };
  std::vector<const RecordView*> chosen;
  while (!offsets.empty()) {
    const auto batch = std::ranges::lower_bound(range.batches, baton::Offset{offsets.front()}, {}, last_of);
    if (batch == range.batches.end()) break;
    chosen.clear();
    auto record = batch->records.begin();
    for (; !offsets.empty() && offsets.front() <= last_of(*batch); offsets = offsets.subspan(1)) {
      const baton::Offset wanted = offsets.front();
      if (record->offset < wanted && (++record)->offset < wanted)
        record = std::ranges::lower_bound(record, batch->records.end(), wanted, {}, &RecordView::offset);
      record->offset == wanted ? chosen.push_back(&*record) : picked.missing.push_back(wanted);
    }
    if (!chosen.empty()) picked.batches += pick_records(batch->view, chosen);
  }
  for (; !offsets.empty() && offsets.front() < range.next; offsets = offsets.subspan(1))
    picked.missing.push_back(offsets.front());
  return offsets;
}

}  // namespace

coordinator::JobSummary summary_of(const RecordView& record) {
  constexpr std::size_t kFramingBytes = 32;
  const std::size_t size = record.key.value_or("").size() + record.value.value_or("").size() +
                           record.headers.encoded().size() + kFramingBytes;
  return {record.key ? std::max<std::uint64_t>(key_hash(*record.key), 1) : 0, record.timestamp,
          static_cast<std::uint32_t>(size)};
}

Status for_each_record(std::string_view batches, const std::function<void(const RecordView&)>& visit) {
  BatchSplitter splitter(batches);
  while (const std::optional<BatchView> batch = splitter.next()) {
    if (batch->is_control()) continue;
    BATON_ASSIGN(RecordReader records, RecordReader::open(*batch));
    while (const RecordView* record = records.next()) visit(*record);
    BATON_TRY(records.status());
  }
  return splitter.status();
}

void JobReader::scan(JobSource source, Offset from, Callback<Result<Range>> done) {
  WorkQueue& threads = sources_.threads(source.records->scans());
  threads.run([this, source = std::move(source), from] { return range_at(source, from, kScanStepBytes); },
              std::move(done));
}

void JobReader::pick(JobSource source, std::vector<Offset> offsets, Callback<Result<PickedJobs>> done) {
  if (auto cached = pick_now(source, offsets, 0); cached && *cached) return done(std::move(**cached));
  WorkQueue& threads = sources_.threads(source.records->scans());
  auto read = [this, source = std::move(source), offsets = std::move(offsets)]() -> Result<PickedJobs> {
    BATON_ASSIGN(std::optional<PickedJobs> picked, pick_now(source, offsets, kPickStepBytes));
    return std::move(picked).value();
  };
  threads.run(std::move(read), std::move(done));
}

Result<JobReader::Range> JobReader::range_at(const JobSource& source, Offset offset, std::size_t step_bytes) {
  const RangeOwner owner{source.records->topic_id(), source.index, source.epoch,
                         source.records->partition().log().rewrite_count(),
                         source.isolation == Isolation::kReadCommitted};
  if (step_bytes == 0) return cache_.find(owner, offset);
  return cache_.find_or_scan(owner, offset, [&](Offset /*stop*/) {
    return read_range(source, offset, step_bytes, sources_.fetch_budget());
  });
}

Result<std::optional<PickedJobs>> JobReader::pick_now(const JobSource& source,
                                                      std::span<const Offset> offsets,
                                                      std::size_t step_bytes) {
  BATON_ASSIGN(const Bounds bounds, source.records->bounds(source.epoch));
  PickedJobs picked;
  for (; !offsets.empty() && offsets.front() < bounds.start; offsets = offsets.subspan(1))
    picked.missing.push_back(offsets.front());
  while (!offsets.empty()) {
    BATON_ASSIGN(const Range range, range_at(source, offsets.front(), step_bytes));
    if (!range) return std::nullopt;
    offsets = pick_from(*range, offsets, picked);
  }
  return picked;
}

}  // namespace baton::broker
