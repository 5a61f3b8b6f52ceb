#include "broker/kafka/skip_markers.h"

#include "proto/batch_skipping.h"
#include "proto/record_batch.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::int16_t kLastVersionWithEarlyMarkers = 10;

}  // namespace

void SkipMarkers::note_request(const std::vector<FetchPosition>& positions) {
  if (telltales_.empty()) return;
  for (const FetchPosition& position : positions) {
    const auto telltale = telltales_.extract(position.partition.where);
    if (telltale && telltale.mapped() == position.offset) client_creeps_ = true;
  }
}

void SkipMarkers::place(FetchedPartition& fetched, std::int16_t version) {
  if (!fetched.is_skip || version > kLastVersionWithEarlyMarkers || client_creeps_) return;
  storage::ReadResult& read = fetched.read;
  read.buffer =
      skip_marker(fetched.fetch_offset - 1, read.next_offset, BatchView::trusted(read.buffer).leader_epoch());
  if (read.next_offset > fetched.fetch_offset + 1) telltales_[fetched.where] = fetched.fetch_offset + 1;
}

}  // namespace baton::broker::kafka_door
