#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "broker/partitions/partition_table.h"

namespace baton::broker {

// Why topics may not be written to, or could not be created, by name.
using TopicFailures = std::map<std::string, Failure, std::less<>>;

// Plain records, put into batches as a producer would have sent them.
class BatchedRecords {
 public:
  BatchedRecords() = default;
  // Keeps each partition's records in order. Those without a key or a partition share the one that
  // `keyless_turn` picks, or else a random one.
  // A record that its topic would refuse joins no batch, so that it fails alone.
  BatchedRecords(std::span<const ProducedRecord> records, const PartitionTable& table,
                 const TopicFailures& refused, TimestampMs now,
                 std::optional<std::uint32_t> keyless_turn = std::nullopt);

  // Valid while this object and the records are.
  std::vector<ProducedBatch> batches() const;

  // Each record's outcome, given each batch's.
  std::vector<Result<Stored>> outcomes(std::span<const Result<Stored>> batch_outcomes) const;

 private:
  struct Batch {
    std::string_view topic;
    PartitionIndex partition = 0;
    std::string bytes;
  };

  struct Place {
    std::size_t batch = 0;
    std::int32_t offset_delta = 0;
  };

  std::vector<Batch> batches_;
  std::vector<Result<Place>> places_;
};

}  // namespace baton::broker
