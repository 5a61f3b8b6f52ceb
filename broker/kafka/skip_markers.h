#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "broker/partitions/requests.h"

namespace baton::broker::kafka_door {

// Puts the skip markers of views where one connection's client copes with them.
//
// kafka-go, which uses Fetch 10 or earlier, would deliver a marker as a record, unless it lies before the
// offset that was asked for. Sarama, when it is set to an old version, gets only one offset further with a
// marker there. That gives it away, and from then on its markers stay where they are.
class SkipMarkers {
 public:
  void note_request(const std::vector<FetchPosition>& positions);
  void place(FetchedPartition& fetched, std::int16_t version);

 private:
  bool client_creeps_ = false;
  // What such a client would ask for next.
  std::unordered_map<TopicPartition, Offset> telltales_;
};

}  // namespace baton::broker::kafka_door
