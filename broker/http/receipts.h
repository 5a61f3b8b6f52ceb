#pragma once

#include <optional>
#include <string>

#include "base/ids.h"
#include "baton/v1/queues.pb.h"

namespace baton::broker::http_door {

// Names one delivery of a job, with all that any node needs to acknowledge it. No node remembers it.
struct Receipt {
  // Takes what to_string() returns.
  static std::optional<Receipt> parse(std::string_view text);
  // Letters, digits and "-_." only, so that it needs no quoting anywhere.
  std::string to_string() const;

  Uuid worker;  // New for each request that receives jobs.
  TopicId topic_id;
  PartitionIndex partition = 0;
  std::int64_t offset = 0;
  std::int32_t delivery_count = 0;
};

// The start of a request to a queue's leader by a worker that keeps no connection.
v1::WorkRequest detached_request(const std::string& queue, const Uuid& worker);

// About the receipt's delivery. It lacks a type.
v1::Acknowledgement acknowledgement_of(const Receipt& receipt, const std::string& topic);

}  // namespace baton::broker::http_door
