#include "broker/views/scans.h"

#include <algorithm>
#include <utility>

#include "proto/batch_filter.h"

namespace baton::broker {
namespace {

constexpr std::size_t kLeastCostBytes = 256;
// About what the allocator and a container add to each thing that a scan keeps.
constexpr std::size_t kOverheadBytes = 96;

// Calls `visit(batch, records)`, which returns a Status, for each batch of the step.
template <typename Visit>
Result<Scanned> scan(Partition& source, const ScanStep& step, const Visit& visit) {
  BATON_ASSIGN(storage::ReadResult read,
               source.read({.offset = step.from, .limit = step.limit, .max_bytes = step.max_bytes}));
  if (read.next_offset <= step.from) {
    return fail(ErrorCode::kNotLeaderOrFollower, "the partition changed while it was read");
  }
  Scanned scanned{.from = step.from, .next = read.next_offset, .cost_bytes = kLeastCostBytes};
  BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());

  BatchSplitter batches(bytes);
  while (const std::optional<BatchView> batch = batches.next()) {
    BATON_TRY(batch->verify_checksum());
    BATON_ASSIGN(RecordReader records, RecordReader::open(*batch));
    BATON_TRY(visit(*batch, records));
    scanned.from = std::min(scanned.from, batch->base_offset());
    scanned.cost_bytes += kBatchHeaderBytes + records.encoded().size();
    if (scanned.cost_bytes >= step.max_bytes || batch->next_offset() >= step.stop) {
      scanned.next = batch->next_offset();
      break;
    }
  }
  BATON_TRY(batches.status());
  return scanned;
}

}  // namespace

std::size_t Sifted::size_bytes() const {
  std::size_t bytes = (lanes.size() + 1) * kOverheadBytes;
  for (const auto& [lane, batches] : lanes) {
    for (const Batch& batch : batches) bytes += batch.bytes.capacity() + kOverheadBytes;
  }
  return bytes;
}

const std::vector<Sifted::Batch>& Sifted::batches_of(std::int32_t lane) const {
  static const std::vector<Batch> kNone;
  const auto found = lanes.find(lane);
  return found == lanes.end() ? kNone : found->second;
}

std::size_t Tally::size_bytes() const { return (lanes.size() + 1) * kOverheadBytes; }

Result<Sifted> sift(Partition& source, View& view, const ScanStep& step) {
  std::map<std::int32_t, std::vector<Sifted::Batch>> lanes;
  std::map<std::int32_t, Offset> last_records;
  std::int64_t matches = 0;
  const RecordSorter sort = [&](const RecordView& record) {
    const std::int32_t lane = view.lane_for(record);
    if (lane == kNoPart) return lane;
    last_records[lane] = record.offset;
    ++matches;
    return lane;
  };
  const auto split = [&](BatchView batch, RecordReader& records) -> Status {
    BATON_ASSIGN(auto parts, split_batch(batch, records, sort));
    for (auto& [lane, bytes] : parts) lanes[lane].push_back({std::move(bytes), last_records[lane]});
    return {};
  };
  BATON_ASSIGN(const Scanned scanned, scan(source, step, split));
  view.note_scan(scanned.next - scanned.from, matches);
  return Sifted{scanned, std::move(lanes)};
}

Result<Tally> tally(Partition& source, View& view, const ScanStep& step) {
  std::map<std::int32_t, Tally::Lane> lanes;
  std::int64_t matches = 0;
  const auto count = [&](BatchView /*batch*/, RecordReader& records) {
    while (const RecordView* record = records.next()) {
      if (record->offset < step.from || record->offset >= step.stop) continue;
      const std::int32_t lane = view.lane_for(*record);
      if (lane == kNoPart) continue;
      ++lanes.try_emplace(lane, 0, record->timestamp).first->second.records;
      ++matches;
    }
    return records.status();
  };
  BATON_ASSIGN(const Scanned scanned, scan(source, step, count));
  const Offset next = std::min(scanned.next, step.stop);
  view.note_scan(next - step.from, matches);
  return Tally{{step.from, next, scanned.cost_bytes}, std::move(lanes)};
}

Result<std::optional<TimestampMs>> first_timestamp(Partition& partition, Offset from, Offset limit) {
  constexpr int kMostBatches = 16;  // Compaction can leave some without records.
  std::optional<TimestampMs> found;
  const auto look = [&found, from](BatchView /*batch*/, RecordReader& records) {
    const RecordView* record = records.next();
    while (record != nullptr && record->offset < from) record = records.next();
    if (record != nullptr) found = record->timestamp;
    return Status{};
  };
  Offset next = from;
  for (int i = 0; i < kMostBatches && next < limit && !found; ++i) {
    BATON_ASSIGN(const Scanned scanned, scan(partition, {.from = next, .limit = limit}, look));
    next = scanned.next;
  }
  return found;
}

}  // namespace baton::broker
