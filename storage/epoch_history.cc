#include "storage/epoch_history.h"

#include <algorithm>

namespace baton::storage {

void EpochHistory::record(LeaderEpoch epoch, Offset base_offset) {
  if (epoch < 0) return;
  while (!starts_.empty() && starts_.back().epoch > epoch) {
    base_offset = starts_.back().offset;
    starts_.pop_back();
  }
  if (starts_.empty() || starts_.back().epoch < epoch) starts_.push_back({epoch, base_offset});
}

void EpochHistory::forget_before(Offset offset) {
  const auto later = std::ranges::upper_bound(starts_, offset, {}, &Start::offset);
  if (later == starts_.begin()) return;
  starts_.erase(starts_.begin(), later - 1);
  starts_.front().offset = offset;
}

void EpochHistory::forget_from(Offset offset) {
  starts_.erase(std::ranges::lower_bound(starts_, offset, {}, &Start::offset), starts_.end());
}

EpochEnd EpochHistory::end_of(LeaderEpoch epoch, Offset log_end) const {
  if (epoch < 0) return {};
  const auto later = std::ranges::upper_bound(starts_, epoch, {}, &Start::epoch);
  return {.epoch = later == starts_.begin() ? epoch : (later - 1)->epoch,
          .end_offset = later == starts_.end() ? log_end : later->offset};
}

LeaderEpoch EpochHistory::at(Offset offset) const {
  const auto later = std::ranges::upper_bound(starts_, offset, {}, &Start::offset);
  return later == starts_.begin() ? kNoEpoch : (later - 1)->epoch;
}

void EpochHistory::write(ByteWriter& out) const {
  out.compact_array_length(starts_.size());
  for (const Start& start : starts_) {
    out.varint(start.epoch);
    out.varint(start.offset);
  }
}

EpochHistory EpochHistory::read(ByteReader& in) {
  EpochHistory history;
  history.starts_.resize(in.compact_array_length());
  for (Start& start : history.starts_) start = {.epoch = in.varint(), .offset = in.varlong()};
  return history;
}

}  // namespace baton::storage
