#include "broker/views/scans.h"

#include <algorithm>
#include <utility>

#include "proto/batch_filter.h"

namespace baton::broker {
namespace {

// About what the allocator and a container add to each thing that a scan keeps.
constexpr std::size_t kOverheadBytes = 96;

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

}  // namespace baton::broker
