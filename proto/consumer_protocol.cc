#include "proto/consumer_protocol.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/text.h"
#include "proto/bytes.h"

namespace baton {
namespace {

void write_partitions(ByteWriter& out, const std::vector<TopicPartitions>& topics) {
  out.array_length(topics.size());
  for (const auto& [topic, partitions] : topics) {
    out.string(topic);
    out.array_length(partitions.size());
    for (const PartitionIndex partition : partitions) out.int32(partition);
  }
}

// Grows with the elements that are really there, whatever the count says.
template <typename Read>
auto read_array(ByteReader& in, Read read_element) {
  std::vector<decltype(read_element())> elements;
  for (std::size_t left = in.array_length(); left > 0 && in.ok(); --left) elements.push_back(read_element());
  return elements;
}

// flatten() copies a topic's name for each partition, so a small message could ask for gigabytes. The limit
// is over 400,000 partitions with the longest names.
std::vector<TopicPartitions> read_partitions(ByteReader& in) {
  constexpr std::size_t kMaxFlatBytes = std::size_t{128} << 20;
  std::size_t flat_bytes = 0;
  return read_array(in, [&] {
    TopicPartitions topic{std::string(in.string()), read_array(in, [&in] { return in.int32(); })};
    flat_bytes += (sizeof(TopicPartition) + topic.topic.size()) * topic.partitions.size();
    if (flat_bytes > kMaxFlatBytes) in.fail();
    return topic;
  });
}

std::int16_t read_version(ByteReader& in) {
  const std::int16_t version = in.int16();
  if (version < 0) in.fail();
  return version;
}

template <typename T>
Result<T> if_well_formed(const ByteReader& in, std::string_view what, T decoded) {
  if (!in.ok()) return fail(ErrorCode::kInvalidRequest, "{} is malformed, cut short or far too large", what);
  return decoded;
}

}  // namespace

std::string new_member_id(std::string_view name) {
  constexpr std::size_t kMaxPrefixBytes = 100;
  return printable(name.empty() ? "member" : name.substr(0, kMaxPrefixBytes)) + "-" +
         Uuid::random().to_string();
}

std::vector<TopicPartitions> group_by_topic(std::vector<TopicPartition> partitions) {
  std::ranges::sort(partitions);
  const auto repeats = std::ranges::unique(partitions);
  partitions.erase(repeats.begin(), repeats.end());

  std::vector<TopicPartitions> topics;
  for (auto& [topic, partition] : partitions) {
    if (topics.empty() || topics.back().topic != topic) topics.push_back({std::move(topic), {}});
    topics.back().partitions.push_back(partition);
  }
  return topics;
}

std::vector<TopicPartition> flatten(const std::vector<TopicPartitions>& topics) {
  std::vector<TopicPartition> flat;
  for (const auto& [topic, partitions] : topics) {
    for (const PartitionIndex partition : partitions) flat.push_back({topic, partition});
  }
  return flat;
}

std::string encode_subscription(const ConsumerSubscription& subscription, std::int16_t version) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int16(version);
  out.array_length(subscription.topics.size());
  for (const std::string& topic : subscription.topics) out.string(topic);
  out.nullable_bytes(subscription.user_data);
  if (version >= 1) write_partitions(out, subscription.owned);
  if (version >= 2) out.int32(subscription.generation);
  if (version >= 3) out.nullable_string(subscription.rack);
  return bytes;
}

Result<ConsumerSubscription> decode_subscription(std::string_view bytes) {
  ByteReader in(bytes);
  const std::int16_t version = read_version(in);
  ConsumerSubscription subscription;
  subscription.topics = read_array(in, [&in] { return std::string(in.string()); });
  subscription.user_data = in.nullable_bytes();
  // kafka-go writes version 0 and calls it 1.
  if (version > 1 || (version == 1 && !in.done())) subscription.owned = read_partitions(in);
  if (version >= 2) subscription.generation = in.int32();
  if (version >= 3) subscription.rack = in.nullable_string();
  return if_well_formed(in, "a member's subscription", std::move(subscription));
}

std::string encode_assignment(const ConsumerAssignment& assignment, std::int16_t version) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int16(version);
  write_partitions(out, assignment.partitions);
  out.nullable_bytes(assignment.user_data);
  return bytes;
}

Result<ConsumerAssignment> decode_assignment(std::string_view bytes) {
  ConsumerAssignment assignment;
  if (bytes.empty()) return assignment;
  ByteReader in(bytes);
  read_version(in);
  assignment.partitions = read_partitions(in);
  assignment.user_data = in.nullable_bytes();
  return if_well_formed(in, "a member's assignment", std::move(assignment));
}

std::string encode_sticky_user_data(const StickyUserData& data) {
  std::string bytes;
  ByteWriter out(bytes);
  write_partitions(out, data.partitions);
  out.int32(data.generation);
  return bytes;
}

Result<StickyUserData> decode_sticky_user_data(std::string_view bytes) {
  ByteReader in(bytes);
  StickyUserData data;
  data.partitions = read_partitions(in);
  if (in.remaining() > 0) data.generation = in.int32();
  return if_well_formed(in, "the sticky assignor's user data", std::move(data));
}

std::string encode_cooperative_user_data(std::int32_t generation) {
  std::string bytes;
  ByteWriter(bytes).int32(generation);
  return bytes;
}

Result<std::int32_t> decode_cooperative_user_data(std::string_view bytes) {
  ByteReader in(bytes);
  const std::int32_t generation = in.int32();
  if (!in.done()) in.fail();
  return if_well_formed(in, "the cooperative assignor's user data", generation);
}

}  // namespace baton
