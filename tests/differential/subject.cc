#include "tests/differential/subject.h"

#include <set>
#include <utility>

#include "tests/support/eventually.h"
#include "tests/support/kafka/records.h"

namespace baton::test::differential {

Subject::Subject(const std::string& address, std::string prefix)
    : RawClient(address), prefix_(std::move(prefix)) {
  // Kafka creates its offsets topic, and reserves producer ids, when they are first asked for.
  for (int number = 0; number < kOfEachKind; ++number) {
    REQUIRE(eventually([&] {
      call(kafka::FindCoordinatorRequest{.coordinator_keys = {group(number)}});
      producers.at(number).id =
          call(kafka::InitProducerIdRequest{.transactional_id = std::nullopt}).producer_id;
      return producers.at(number).id >= 0 && commits(number).empty();
    }));
  }
}

void Subject::await_partitions(const std::string& name, std::int32_t count) {
  for (PartitionIndex index = 0; index < count; ++index)
    REQUIRE(eventually([&] { return list_offset({name, index}, -1).error_code == ErrorCode::kNone; }));
}

void Subject::await_deletion(const std::string& name) {
  REQUIRE(eventually(
      [&] { return list_offset({name, 0}, -1).error_code == ErrorCode::kUnknownTopicOrPartition; }));
  for (int number = 0; number < kOfEachKind; ++number)
    REQUIRE(eventually([&] { return !commits(number).contains(name); }));
}

void Subject::await_setting(const std::string& name, const std::string& setting, const std::string& value) {
  const kafka::DescribeConfigsRequest request{.resources = {{2, name, std::vector{setting}}}};
  REQUIRE(eventually([&] { return call(request).results.at(0).configs.at(0).value == value; }));
  // Kafka describes a setting before its logs have it, but applies changes in order.
  const std::string marker = prefix_ + "-marker";
  call(kafka::CreateTopicsRequest{.topics = {{marker, 1, 1}}});
  await_partitions(marker, 1);
  call(kafka::DeleteTopicsRequest{.topics = {{marker}}, .timeout_ms = kEndlessWaitMs});
  await_deletion(marker);
}

kafka::ListOffsetsPartitionResponse Subject::list_offset(const TopicPartition& where, std::int64_t time,
                                                         kafka::Version version) {
  const kafka::ListOffsetsRequest request{.replica_id = -1,
                                          .topics = {{where.topic, {{where.partition, kNoEpoch, time}}}}};
  return call(request, version).topics.at(0).partitions.at(0);
}

std::string Subject::read(const TopicPartition& where, Offset offset, kafka::Version version) {
  std::string records;
  while (true) {
    const kafka::FetchRequest request{
        .topics = {{.topic = where.topic, .partitions = {at(where.partition, offset)}}}};
    const auto fetched = call(request, version).responses.at(0).partitions.at(0);
    if (fetched.error_code != ErrorCode::kNone) return text_of(fetched.error_code);
    for_each_record(fetched.records.bytes, [&](const RecordView& record) {
      if (record.offset >= offset)
        records += fmt::format(" {}:{}={}", record.offset, record.key.value_or("null"),
                               record.value.value_or("null"));
    });
    BatchSplitter batches(fetched.records.bytes);
    while (const auto batch = batches.next()) offset = batch->next_offset();
    if (fetched.records.bytes.empty())
      return fmt::format("[{}, {}){}", fetched.log_start_offset, fetched.high_watermark, records);
  }
}

std::string Subject::commits(int number, kafka::Version version) {
  const auto response = call(kafka::OffsetFetchRequest{group(number), std::nullopt}, version);
  if (response.error_code != ErrorCode::kNone) return text_of(response.error_code);
  std::set<std::string> sorted;
  for (const auto& each : response.topics) {
    for (const auto& commit : each.partitions)
      sorted.insert(fmt::format("{}/{}={} '{}'", each.name, commit.partition_index, commit.committed_offset,
                                commit.metadata.value_or("null")));
  }
  return fmt::format("{}", fmt::join(sorted, ", "));
}

}  // namespace baton::test::differential
