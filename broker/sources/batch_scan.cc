#include "broker/sources/batch_scan.h"

#include <algorithm>
#include <utility>

namespace baton::broker {

Result<Scanned> scan(const Partition& source, const ScanStep& step,
                     const std::function<Status(BatchView, RecordReader&)>& visit) {
  constexpr std::size_t kLeastCostBytes = 256;
  BATON_ASSIGN(storage::ReadResult read, source.read({.offset = step.from,
                                                      .limit = step.limit,
                                                      .max_bytes = step.max_bytes,
                                                      .aborted = aborted_batches_for(step.isolation)}));
  if (read.next_offset <= step.from) {
    return fail(ErrorCode::kNotLeaderOrFollower, "the partition changed while it was read");
  }
  Scanned scanned{.from = step.from, .next = read.next_offset, .cost_bytes = kLeastCostBytes};
  BATON_ASSIGN(const std::string bytes, std::move(read).take_bytes());

  BatchSplitter batches(bytes);
  while (const std::optional<BatchView> batch = batches.next()) {
    BATON_ASSIGN(RecordReader records, RecordReader::open(*batch));
    if (!batch->is_control()) BATON_TRY(visit(*batch, records));
    scanned.from = std::min<Offset>(scanned.from, batch->base_offset());
    scanned.cost_bytes += kBatchHeaderBytes + records.encoded().size();
    if (scanned.cost_bytes >= step.max_bytes || batch->next_offset() >= step.stop) {
      scanned.next = batch->next_offset();
      break;
    }
  }
  BATON_TRY(batches.status());
  return scanned;
}

}  // namespace baton::broker
