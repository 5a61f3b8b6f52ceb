#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "broker/partitions/requests.h"
#include "proto/batch_skipping.h"
#include "proto/record_batch.h"

namespace baton::broker::kafka_door {

// Puts the skip markers of views where one connection's client copes with them.
//
// kafka-go, which uses Fetch 10 or earlier, would deliver a marker as a record, unless it lies before the
// offset that was asked for. Sarama, when it is set to an old version, gets only one offset further with a
// marker there. That gives it away, and from then on its markers stay where they are.
class SkipMarkers {
 public:
  void note_request(const std::vector<FetchPosition>& positions) {
    if (telltales_.empty()) return;
    for (const FetchPosition& position : positions) {
      const auto telltale = telltales_.extract(position.partition.where);
      if (telltale && telltale.mapped() == position.offset) client_creeps_ = true;
    }
  }

  void place(FetchedPartition& fetched, std::int16_t version) {
    if (!fetched.is_skip || version > kLastVersionWithEarlyMarkers || client_creeps_) return;
    storage::ReadResult& read = fetched.read;
    read.buffer = skip_marker(fetched.fetch_offset - 1, read.next_offset,
                              BatchView::trusted(read.buffer).leader_epoch());
    if (read.next_offset > fetched.fetch_offset + 1) telltales_[fetched.where] = fetched.fetch_offset + 1;
  }

 private:
  static constexpr std::int16_t kLastVersionWithEarlyMarkers = 10;

  bool client_creeps_ = false;
  // What such a client would ask for next.
  std::unordered_map<TopicPartition, Offset> telltales_;
};

}  // namespace baton::broker::kafka_door
