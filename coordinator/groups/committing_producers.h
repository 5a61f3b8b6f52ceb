#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "coordinator/api.h"
#include "coordinator/runtime/step.h"

namespace baton::coordinator {

// The transactional producers that commit offsets to one shard: the groups that each has offsets pending in,
// and the last transaction that it has ended here.
class CommittingProducers {
 public:
  void restore(const offsets_topic::ProducerRecord& record) {
    producers_[record.producer_id].last = *record.value;
  }
  void note_pending(ProducerId producer, const std::string& group_id) {
    producers_[producer].groups.insert(group_id);
  }

  // Whether the transaction's marker has come already.
  bool has_ended(const VerifiedTransaction& transaction) const;
  std::set<std::string> take_groups(ProducerId producer);
  // Follows the records that settle the offsets, so that a log which is cut short takes the marker again.
  void note_end(const Marker& marker, Step& step);
  // Forgets the producers that have been quiet for longer than any request is delayed.
  void sweep(TimestampMs expiry_time, Step& step);

 private:
  struct Producer {
    offsets_topic::LastTransaction last{.number = kNoTransaction};
    std::set<std::string> groups{};
  };

  std::unordered_map<ProducerId, Producer> producers_;
};

}  // namespace baton::coordinator
