#include "coordinator/groups/committing_producers.h"

#include <utility>

namespace baton::coordinator {

bool CommittingProducers::has_ended(const VerifiedTransaction& transaction) const {
  const auto found = producers_.find(transaction.producer_id);
  return found != producers_.end() && !is_later_transaction(transaction.number, found->second.last.number);
}

std::set<std::string> CommittingProducers::take_groups(ProducerId producer) {
  return std::exchange(producers_[producer].groups, {});
}

void CommittingProducers::note_end(const Marker& marker, Step& step) {
  const offsets_topic::ProducerRecord record{marker.producer_id, {{marker.number, step.wall_time}}};
  restore(record);
  step.append(record);
}

void CommittingProducers::sweep(TimestampMs expiry_time, Step& step) {
  constexpr Millis kMemory = std::chrono::hours(1);
  std::erase_if(producers_, [&](const auto& entry) {
    const auto& [id, producer] = entry;
    if (!producer.groups.empty() || Millis(expiry_time - producer.last.end_time) < kMemory) return false;
    step.append(offsets_topic::ProducerRecord{.producer_id = id});
    return true;
  });
}

}  // namespace baton::coordinator
