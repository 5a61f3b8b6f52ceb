#include "tests/differential/subject.h"
#include "tests/support/eventually.h"
#include "tests/support/kafka/records.h"

namespace baton::test::differential {
namespace {

// The same for both brokers. Ages end in half an hour, so that no limit in whole hours is a close call.
TimestampMs hours_ago(int hours) {
  static const TimestampMs start = wall_now();
  return start - Millis(std::chrono::hours(hours) + std::chrono::minutes(30)).count();
}

struct Sample {
  std::string describe() const {
    std::string text;
    for (const NewRecord& record : records)
      text += fmt::format(" {}={}@{}h", record.key.value_or("null"), record.value.value_or("null"),
                          (hours_ago(0) - record.timestamp) / 3'600'000);
    return text;
  }

  std::vector<NewRecord> records;
  Compression codec = Compression::kNone;
};

Sample draw_batch(Dice& dice, const std::vector<int>& ages) {
  using enum Compression;
  Sample sample{.codec = dice.pick<Compression>({kNone, kNone, kGzip, kSnappy, kLz4})};
  for (int count = dice.between(1, 3); count > 0; --count) {
    sample.records.push_back({hours_ago(dice.pick(ages)),
                              dice.pick<NullableBytes>({"a", "a", "b", "b", "c", "c", std::nullopt}),
                              dice.pick<NullableBytes>({"x", "y", "", std::nullopt})});
  }
  return sample;
}

kafka::PartitionProduceResponse send(Subject& broker, const TopicPartition& where, std::string_view batch,
                                     kafka::Version version = 11) {
  kafka::ProduceRequest request = producing(where.partition, batch);
  request.topic_data.at(0).name = where.topic;
  // As every client does, it tries again if that may help.
  const auto outcome = outcome_of(broker.call(request, version));
  return is_retriable(outcome.error_code) ? outcome_of(broker.call(request, version)) : outcome;
}

std::string describe_outcome(const kafka::PartitionProduceResponse& outcome) {
  std::string text = fmt::format("{} offset={}", text_of(outcome.error_code), outcome.base_offset);
  for (const auto& error : outcome.record_errors) text += fmt::format(" bad={}", error.batch_index);
  return text;
}

Call produce(Dice& dice, int topic, PartitionIndex partition) {
  const Sample sample = draw_batch(dice, {0, 0, 0, 0, 0, 0, 5, 70, -5});
  const kafka::Version version = dice.version(3, 11);
  return {fmt::format("Produce v{} t{}/{}{}", version, topic, partition, sample.describe()),
          [=](Subject& broker) {
            return describe_outcome(send(broker, {broker.topic(topic), partition},
                                         batch_of_records(sample.records, sample.codec), version));
          }};
}

Call produce_idempotently(Dice& dice, int topic, PartitionIndex partition) {
  const int number = dice.any_number();
  const int sequence_error = dice.pick<int>({0, 0, 0, 0, 0, -1, 1});
  const int epoch_change = dice.pick<int>({0, 0, 0, 0, 0, 0, 0, 0, -1, 1});
  return {fmt::format("Produce t{}/{} producer={} sequence{:+} epoch{:+}", topic, partition, number,
                      sequence_error, epoch_change),
          [=](Subject& broker) {
            Subject::Producer& producer = broker.producers.at(number);
            if (epoch_change > 0) producer = {producer.id, static_cast<std::int16_t>(producer.epoch + 1)};
            const TopicPartition where{broker.topic(topic), partition};
            std::int32_t& next = producer.next_sequences[where];
            const ProducerStamp stamp{
                producer.id,
                static_cast<std::int16_t>(std::max(0, producer.epoch + std::min(epoch_change, 0))),
                std::max(0, next + sequence_error)};
            BatchBuilder builder;
            builder.append({hours_ago(0), "k", "v"});
            const auto outcome = send(broker, where, std::move(builder).finish(Compression::kNone, stamp));
            if (outcome.error_code == ErrorCode::kNone) next = std::max(next, stamp.base_sequence + 1);
            return describe_outcome(outcome);
          }};
}

Call fetch(Dice& dice, int topic, PartitionIndex partition) {
  const Offset offset = dice.pick<int>({0, 0, 0, 1, 2, 5, 100, -1});
  const kafka::Version version = dice.version(10, 12);
  return {fmt::format("Fetch v{} t{}/{} offset={}", version, topic, partition, offset),
          [=](Subject& broker) { return broker.read({broker.topic(topic), partition}, offset, version); }};
}

Call list_offsets(Dice& dice, int topic, PartitionIndex partition) {
  const auto time = dice.pick<TimestampMs>({-1, -2, -3, 0, hours_ago(6), hours_ago(0), hours_ago(-9)});
  const kafka::Version version = dice.version(1, 7);
  return {
      fmt::format("ListOffsets v{} t{}/{} time={}", version, topic, partition, time), [=](Subject& broker) {
        const auto found = broker.list_offset({broker.topic(topic), partition}, time, version);
        return fmt::format("{} offset={} time={}", text_of(found.error_code), found.offset, found.timestamp);
      }};
}

Call delete_records(Dice& dice, int topic, PartitionIndex partition) {
  const Offset offset = dice.between(-2, 4);
  return {fmt::format("DeleteRecords t{}/{} offset={}", topic, partition, offset), [=](Subject& broker) {
            const kafka::DeleteRecordsRequest request{{{broker.topic(topic), {{partition, offset}}}},
                                                      kEndlessWaitMs};
            const auto outcome = broker.call(request).topics.at(0).partitions.at(0);
            return fmt::format("{} start={}", text_of(outcome.error_code), outcome.low_watermark);
          }};
}

// Cleaning starts only once the topic is full, so that timing does not decide what it sees.
void fill_and_clean(Subject& broker, const std::string& name, const std::vector<Sample>& batches,
                    bool compacts) {
  const kafka::CreatableTopic topic{
      name,
      1,
      1,
      {},
      {{"segment.ms", "7200000"}, {"retention.ms", "-1"}, {"min.cleanable.dirty.ratio", "0"}}};
  REQUIRE(broker.call(kafka::CreateTopicsRequest{{topic}}).topics.at(0).error_code == ErrorCode::kNone);
  broker.await_partitions(name, 1);
  for (const Sample& batch : batches)
    REQUIRE(send(broker, {name, 0}, batch_of_records(batch.records, batch.codec)).error_code ==
            ErrorCode::kNone);
  const kafka::IncrementalAlterableConfig change{compacts ? "cleanup.policy" : "retention.ms", 0,
                                                 compacts ? "compact" : "86400000"};
  broker.call(kafka::IncrementalAlterConfigsRequest{{{2, name, {change}}}});
}

}  // namespace

Call draw_record_call(Dice& dice) {
  const auto draw = dice.pick<Call (*)(Dice&, int, PartitionIndex)>(
      {produce, produce, produce, produce_idempotently, produce_idempotently, produce_idempotently, fetch,
       fetch, list_offsets, list_offsets, delete_records});
  const int topic = dice.any_number();
  return draw(dice, topic, dice.pick<int>({0, 0, 0, 1, 2}));
}

// The first two batches make sure that the cleaner removes something, which shows that it has been there.
Call draw_cleaning_call(Dice& dice) {
  const bool compacts = dice.one_in(2);
  std::vector<Sample> batches{{{{hours_ago(99), "first", "old"}, {hours_ago(99), "first", "new"}}},
                              {{{hours_ago(90), "a", "x"}}}};
  for (int count = dice.between(1, 8); count > 0; --count)
    batches.push_back(draw_batch(dice, {0, 1, 5, 30, 48, 49, 72}));
  std::string description = compacts ? "Compaction of" : "A day's retention of";
  for (const Sample& batch : batches) description += fmt::format(" [{} ]", batch.describe());
  return {description, [=](Subject& broker) {
            const TopicPartition where{broker.topic(kOfEachKind), 0};
            fill_and_clean(broker, where.topic, batches, compacts);
            const auto left = [&] { return broker.read(where, broker.list_offset(where, -2).offset); };
            REQUIRE(eventually([&] { return !left().contains("first=old"); }));
            return left();
          }};
}

}  // namespace baton::test::differential
