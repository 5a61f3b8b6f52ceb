#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/kafka/record_messages.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"
#include "tests/support/batches.h"

// The parts of Kafka requests and responses that carry the records of the topic "orders".
namespace baton::test {

// Longer than any test waits, so a fetch that returns was ended by something else.
inline constexpr std::int32_t kEndlessWaitMs = 600'000;

// It borrows `batch`.
kafka::ProduceRequest producing(PartitionIndex partition, std::string_view batch, std::int16_t acks = -1);
kafka::PartitionProduceResponse outcome_of(const kafka::ProduceResponse& response);

kafka::FetchPartition at(PartitionIndex partition, Offset offset);

// The checksums must be right. A last batch that is cut short is left out.
void for_each_record(std::string_view batches, const std::function<void(const RecordView&)>& visit);
Values values_in(std::string_view batches);
Values values_in(const kafka::FetchablePartitionResponse& partition);

}  // namespace baton::test
