#include "proto/transactions_topic.h"

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "base/text.h"
#include "proto/bytes.h"

namespace baton {

std::string_view to_string(TransactionState state) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit", "CompleteAbort"});
  const std::size_t number = std::to_underlying(state);
  return number < kNames.size() ? kNames.at(number) : "Unknown";
}

namespace transactions_topic {
namespace {

constexpr std::int16_t kStateKeyVersion = 0;
constexpr std::int16_t kStateValueVersion = 1;

// The first two are Kafka's. Its readers skip the others.
enum Tag : std::uint16_t { kPreviousIdTag = 0, kNextIdTag = 1, kPreviousEpochTag = 1000, kNumberTag = 1001 };

// Of an entry in the list of topics.
constexpr std::uint32_t kTopicIdTag = 1000;

void write_topics(ByteWriter& out, const StoredTransaction& value) {
  std::map<std::string, std::vector<PartitionIndex>> topics;
  for (const TopicPartition& where : value.partitions) topics[where.topic].push_back(where.partition);
  out.compact_array_length(topics.size());
  for (const auto& [topic, indexes] : topics) {
    out.compact_bytes(topic);
    out.compact_array_length(indexes.size());
    for (const PartitionIndex index : indexes) out.int32(index);
    const std::string_view id = value.topic_ids.at(topic).raw();
    out.unsigned_varint(1);
    out.unsigned_varint(kTopicIdTag);
    out.unsigned_varint(static_cast<std::uint32_t>(id.size()));
    out.raw(id);
  }
}

void read_topics(ByteReader& in, StoredTransaction& value) {
  for (std::size_t topics = in.compact_array_length(); topics > 0 && in.ok(); --topics) {
    const std::string topic(in.compact_bytes());
    for (std::size_t left = in.compact_array_length(); left > 0; --left)
      value.partitions.insert({topic, in.int32()});
    if (in.unsigned_varint() != 1 || in.unsigned_varint() != kTopicIdTag) in.fail();
    value.topic_ids[topic] = TopicId::from_bytes(in.raw(in.unsigned_varint())).value_or(TopicId{});
  }
}

void write_tags(ByteWriter& out, const StoredTransaction& value) {
  const auto begin = [&out](Tag tag, const auto& field) {
    out.unsigned_varint(tag);
    out.unsigned_varint(sizeof(field));
    return field;
  };
  out.unsigned_varint(4);
  out.int64(begin(kPreviousIdTag, value.previous.id));
  out.int64(begin(kNextIdTag, value.next_producer_id));
  out.int16(begin(kPreviousEpochTag, value.previous.epoch));
  out.int32(begin(kNumberTag, value.number));
}

void read_tags(ByteReader& in, StoredTransaction& value) {
  for (std::uint32_t tags = in.unsigned_varint(); tags > 0 && in.ok(); --tags) {
    const std::uint32_t tag = in.unsigned_varint();
    ByteReader field(in.raw(in.unsigned_varint()));
    if (tag == kPreviousIdTag) value.previous.id = field.int64();
    if (tag == kNextIdTag) value.next_producer_id = field.int64();
    if (tag == kPreviousEpochTag) value.previous.epoch = field.int16();
    if (tag == kNumberTag) value.number = field.int32();
    if (!field.ok()) in.fail();
  }
}

}  // namespace

offsets_topic::EncodedRecord encode(const Record& record) {
  offsets_topic::EncodedRecord encoded;
  ByteWriter key(encoded.key);
  key.int16(kStateKeyVersion);
  key.string(record.transactional_id);
  if (!record.value) return encoded;

  const StoredTransaction& value = *record.value;
  ByteWriter out(encoded.value.emplace());
  out.int16(kStateValueVersion);
  out.int64(value.producer.id);
  out.int16(value.producer.epoch);
  out.int32(static_cast<std::int32_t>(value.timeout.count()));
  out.int8(static_cast<std::int8_t>(value.state));
  write_topics(out, value);
  out.int64(value.update_time);
  out.int64(value.start_time);
  write_tags(out, value);
  return encoded;
}

Result<Record> decode(std::string_view key, NullableBytes value) {
  ByteReader key_in(key);
  ByteReader in(value.value_or(""));
  const std::int16_t key_version = key_in.int16();
  const std::int16_t value_version = value ? in.int16() : kStateValueVersion;
  if (key_in.ok() && in.ok() && (key_version != kStateKeyVersion || value_version != kStateValueVersion)) {
    return fail(ErrorCode::kUnsupportedVersion, "a record of {} has key version {} and value version {}",
                kTransactionsTopic, key_version, value_version);
  }
  Record record{.transactional_id = std::string(key_in.string())};
  if (value) {
    record.value = {.producer = {in.int64(), in.int16()},
                    .timeout = Millis(in.int32()),
                    .state = static_cast<TransactionState>(in.int8())};
    read_topics(in, *record.value);
    record.value->update_time = in.int64();
    record.value->start_time = in.int64();
    read_tags(in, *record.value);
    if (record.value->state > TransactionState::kCompleteAbort) in.fail();
  }
  if (key_in.done() && in.done()) return record;
  return fail(ErrorCode::kCorruptMessage, "a record of {} is malformed", kTransactionsTopic);
}

std::string to_string(const Record& record) {
  const std::string key = "transaction id=" + printable(record.transactional_id);
  if (!record.value) return key + " deleted";
  const StoredTransaction& value = *record.value;
  std::string partitions;
  for (const TopicPartition& where : value.partitions)
    partitions += (partitions.empty() ? "" : ",") + baton::to_string(where);
  return fmt::format("{} state={} producer={} epoch={} number={} timeout_ms={} start={} partitions={}", key,
                     to_string(value.state), value.producer.id, value.producer.epoch, value.number,
                     value.timeout.count(), value.start_time, printable(partitions));
}

}  // namespace transactions_topic
}  // namespace baton
