#include "tests/support/kafka/records.h"

#include "tests/support/catch.h"

namespace baton::test {

kafka::ProduceRequest producing(PartitionIndex partition, std::string_view batch, std::int16_t acks) {
  return {.acks = acks, .timeout_ms = kEndlessWaitMs, .topic_data = {{"orders", {{partition, batch}}}}};
}

kafka::PartitionProduceResponse outcome_of(const kafka::ProduceResponse& response) {
  return response.responses.at(0).partition_responses.at(0);
}

kafka::FetchPartition at(PartitionIndex partition, Offset offset) {
  return {.partition = partition, .fetch_offset = offset, .partition_max_bytes = 50 << 20};
}

void for_each_record(std::string_view batches, const std::function<void(const RecordView&)>& visit) {
  BatchSplitter splitter(batches);
  while (const auto batch = splitter.next()) {
    ok(batch->verify_checksum());
    RecordReader records = ok(RecordReader::open(*batch));
    while (const RecordView* record = records.next()) visit(*record);
  }
  ok(splitter.status());
}

Values values_in(std::string_view batches) {
  Values values;
  for_each_record(batches, [&](const RecordView& record) { values.emplace_back(record.value.value()); });
  return values;
}

Values values_in(const kafka::FetchablePartitionResponse& partition) {
  return values_in(partition.records.bytes);
}

}  // namespace baton::test
