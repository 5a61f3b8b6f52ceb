#include "storage/log/epoch_history.h"

#include <algorithm>

namespace baton::storage {

void EpochHistory::record(LeaderEpoch epoch, Offset previous_end, Offset base_offset) {
  if (epoch < 0) return;
  while (!starts_.empty() && starts_.back().epoch > epoch) {
    previous_end = starts_.back().offset;
    base_offset = starts_.back().first_batch;
    starts_.pop_back();
  }
  if (starts_.empty() || starts_.back().epoch < epoch)
    starts_.push_back({epoch, previous_end, std::max(previous_end, base_offset)});
}

void EpochHistory::forget_before(Offset offset) {
  const auto later = std::ranges::upper_bound(starts_, offset, {}, &Start::offset);
  if (later == starts_.begin()) return;
  starts_.erase(starts_.begin(), later - 1);
  starts_.front().offset = offset;
  starts_.front().first_batch = std::max(starts_.front().first_batch, offset);
}

void EpochHistory::forget_from(Offset offset) {
  starts_.erase(std::ranges::lower_bound(starts_, offset, {}, &Start::offset), starts_.end());
}

EpochEnd EpochHistory::end_of(LeaderEpoch epoch, GapOwner gap_owner, Offset log_end) const {
  if (epoch < 0) return {};
  const auto later = std::ranges::upper_bound(starts_, epoch, {}, &Start::epoch);
  const LeaderEpoch found = later == starts_.begin() ? epoch : (later - 1)->epoch;
  if (later == starts_.end()) return {found, log_end};
  return {found, gap_owner == GapOwner::kLaterEpoch ? later->offset : later->first_batch};
}

LeaderEpoch EpochHistory::at(Offset offset) const {
  const auto later = std::ranges::upper_bound(starts_, offset, {}, &Start::offset);
  return later == starts_.begin() ? kNoEpoch : (later - 1)->epoch;
}

EpochHistory EpochHistory::up_to(Offset end) const {
  EpochHistory copy = *this;
  copy.end_ = end;
  return copy;
}

bool EpochHistory::admits(LeaderEpoch epoch, Offset last_offset) const {
  const auto later = std::ranges::upper_bound(starts_, last_offset, {}, &Start::offset);
  if (later == starts_.begin() || last_offset >= end_) return true;
  const auto own = later - 1;
  if (last_offset >= own->first_batch) return epoch == own->epoch;
  return epoch <= own->epoch && (own == starts_.begin() || epoch >= (own - 1)->epoch);
}

}  // namespace baton::storage
