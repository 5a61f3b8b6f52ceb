#include "proto/batch_skipping.h"

#include <limits>

#include "proto/batch_builder.h"
#include "proto/batch_encoding.h"

namespace baton {

void stretch_batch(std::span<char> batch, Offset next) {
  const BatchView view = BatchView::trusted({batch.data(), batch.size()});
  if (view.next_offset() == next) return;
  store_big_endian(&batch[batch_layout::kLastOffsetDelta],
                   static_cast<std::int32_t>(next - 1 - view.base_offset()));
  seal_batch(batch);
}

std::string skip_marker(Offset at, Offset next, LeaderEpoch epoch) {
  using namespace std::string_view_literals;
  constexpr std::string_view kCommitKey = "\0\0\0\1"sv;        // A version and a type.
  constexpr std::string_view kCommitValue = "\0\0\0\0\0\0"sv;  // A version and a coordinator's epoch.
  constexpr ProducerStamp kNobody{.id = std::numeric_limits<ProducerId>::max(), .epoch = 0};
  constexpr std::uint16_t kMarkerBits = batch_layout::kTransactionalBit | batch_layout::kControlBit;

  BatchBuilder builder;
  builder.append({.key = kCommitKey, .value = kCommitValue});
  std::string marker = std::move(builder).finish(Compression::kNone, kNobody);
  batch_encoding::set_attributes(marker, kMarkerBits, kMarkerBits);
  stamp_position(marker, at, epoch);
  seal_batch(marker);
  stretch_batch(marker, next);
  return marker;
}

}  // namespace baton
