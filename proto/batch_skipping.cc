#include "proto/batch_skipping.h"

#include "proto/transaction_marker.h"

namespace baton {

void stretch_batch(std::span<char> batch, Offset next) {
  const BatchView view = BatchView::trusted({batch.data(), batch.size()});
  if (view.next_offset() == next) return;
  store_big_endian(&batch[batch_layout::kLastOffsetDelta],
                   static_cast<std::int32_t>(next - 1 - view.base_offset()));
  seal_batch(batch);
}

std::string skip_marker(Offset at, Offset next, LeaderEpoch epoch) {
  std::string marker = marker_batch({.producer_id = kSkippingProducer, .is_commit = true}, kNoTimestamp);
  stamp_position(marker, at, epoch);
  stretch_batch(marker, next);
  return marker;
}

}  // namespace baton
