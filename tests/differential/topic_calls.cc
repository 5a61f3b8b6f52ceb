#include "tests/differential/subject.h"
#include "tests/support/kafka/records.h"

namespace baton::test::differential {
namespace {

using Texts = std::vector<std::string>;

ErrorCode alter(Subject& broker, int topic, const kafka::IncrementalAlterableConfig& change,
                bool validate_only) {
  const kafka::IncrementalAlterConfigsRequest request{{{2, broker.topic(topic), {change}}}, validate_only};
  return broker.call(request).responses.at(0).error_code;
}

Call create_topic(Dice& dice, int topic) {
  const int partitions = dice.one_in(8) ? 0 : dice.between(1, 2);
  const auto replicas = static_cast<std::int16_t>(dice.one_in(8) ? dice.pick<int>({0, 2}) : 1);
  const std::string policy =
      dice.pick<std::string>({"delete", "delete", "compact", "compact,delete", "", "shred"});
  const kafka::Version version = dice.version(2, 7);
  return {fmt::format("CreateTopics v{} t{} partitions={} replicas={} policy='{}'", version, topic,
                      partitions, replicas, policy),
          [=](Subject& broker) {
            const kafka::CreatableTopic wanted{
                broker.topic(topic), partitions, replicas, {}, {{"cleanup.policy", policy}}};
            const ErrorCode code =
                broker.call(kafka::CreateTopicsRequest{{wanted}}, version).topics.at(0).error_code;
            if (code == ErrorCode::kNone) broker.await_partitions(wanted.name, partitions);
            return text_of(code);
          }};
}

Call delete_topic(Dice& dice, int topic) {
  const kafka::Version version = dice.version(1, 6);
  return {fmt::format("DeleteTopics v{} t{}", version, topic), [=](Subject& broker) {
            const std::string name = broker.topic(topic);
            const ErrorCode code =
                broker.call(kafka::DeleteTopicsRequest{{{name}}, {name}, kEndlessWaitMs}, version)
                    .responses.at(0)
                    .error_code;
            broker.await_deletion(name);
            return text_of(code);
          }};
}

Call grow_topic(Dice& dice, int topic) {
  const int count = dice.between(1, 3);
  return {fmt::format("CreatePartitions t{} count={}", topic, count), [=](Subject& broker) {
            const kafka::CreatePartitionsRequest request{{{broker.topic(topic), count, std::nullopt}},
                                                         kEndlessWaitMs};
            const ErrorCode code = broker.call(request).results.at(0).error_code;
            if (code == ErrorCode::kNone) broker.await_partitions(broker.topic(topic), count);
            return text_of(code);
          }};
}

// Only settings that start no cleaning, which each broker does in its own time.
Call change_setting(Dice& dice, int topic) {
  const auto [name, values] = dice.pick<std::pair<std::string, Texts>>(
      {{"cleanup.policy", {"delete", "compact"}},
       {"compression.type", {"producer", "gzip", "zstd", "uncompressed"}},
       {"max.message.bytes", {"0", "2000", "104857600"}},
       {"message.timestamp.before.max.ms", {"7200000", "9223372036854775807"}}});
  const kafka::IncrementalAlterableConfig change{name, 0, dice.pick(values)};
  return {fmt::format("IncrementalAlterConfigs t{} {}={}", topic, name, *change.value), [=](Subject& broker) {
            const ErrorCode code = alter(broker, topic, change, /*validate_only=*/false);
            if (code == ErrorCode::kNone)
              broker.await_setting(broker.topic(topic), change.name, *change.value);
            return text_of(code);
          }};
}

Call try_setting(Dice& dice, int topic) {
  const std::string name = dice.pick<std::string>({"cleanup.policy",
                                                   "compression.gzip.level",
                                                   "compression.lz4.level",
                                                   "compression.type",
                                                   "compression.zstd.level",
                                                   "delete.retention.ms",
                                                   "file.delete.delay.ms",
                                                   "flush.messages",
                                                   "flush.ms",
                                                   "follower.replication.throttled.replicas",
                                                   "index.interval.bytes",
                                                   "local.retention.bytes",
                                                   "local.retention.ms",
                                                   "max.compaction.lag.ms",
                                                   "max.decompressed.message.bytes",
                                                   "max.message.bytes",
                                                   "message.timestamp.after.max.ms",
                                                   "message.timestamp.type",
                                                   "min.cleanable.dirty.ratio",
                                                   "min.compaction.lag.ms",
                                                   "min.insync.replicas",
                                                   "preallocate",
                                                   "remote.log.copy.disable",
                                                   "remote.storage.enable",
                                                   "retention.bytes",
                                                   "retention.ms",
                                                   "segment.bytes",
                                                   "segment.index.bytes",
                                                   "segment.jitter.ms",
                                                   "segment.ms",
                                                   "unclean.leader.election.enable",
                                                   "no.such.setting"});
  const std::string value = dice.pick<std::string>({"-3", "-2", "-1", "0", "1", " 9 ", "0.5", "2000000",
                                                    "2147483648", "9223372036854775807", "true", "FALSE", "",
                                                    "compact", "lz4", "LogAppendTime", "*", "0:1"});
  const auto operation = static_cast<std::int8_t>(dice.one_in(4) ? dice.between(1, 3) : 0);
  return {fmt::format("IncrementalAlterConfigs t{} validate_only operation={} {}='{}'", topic, operation,
                      name, value),
          [=](Subject& broker) {
            return text_of(alter(broker, topic, {name, operation, value}, /*validate_only=*/true));
          }};
}

Call describe_topic(Dice& dice, int topic) {
  const kafka::Version version = dice.version(4, 12);
  return {fmt::format("Metadata v{} t{}", version, topic), [=](Subject& broker) {
            const kafka::MetadataRequest request{
                std::vector<kafka::MetadataRequestTopic>{{.name = broker.topic(topic)}}, false};
            const auto found = broker.call(request, version).topics.at(0);
            return fmt::format("{} partitions={}", text_of(found.error_code), found.partitions.size());
          }};
}

}  // namespace

Call draw_topic_call(Dice& dice) {
  const auto draw = dice.pick<Call (*)(Dice&, int)>({create_topic, create_topic, create_topic, delete_topic,
                                                     grow_topic, change_setting, try_setting, try_setting,
                                                     try_setting, describe_topic});
  return draw(dice, dice.any_number());
}

}  // namespace baton::test::differential
