#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"

// What the members of a classic group tell each other through join and sync, in Kafka's bytes, so that
// clients of any kind can share a group.
//
// Decoding reads the known fields of a newer version, and fails with kInvalidRequest on malformed bytes.
// Encoding leaves out what `version` lacks, and needs names of at most kMaxStringBytes.
namespace baton {

// The protocol type of groups whose members exchange these messages.
inline constexpr std::string_view kConsumerProtocolType = "consumer";
// The assignor whose members keep consuming during a rebalance, and rejoin once they have given up a
// partition.
inline constexpr std::string_view kCooperativeAssignor = "cooperative-sticky";
inline constexpr std::int16_t kConsumerProtocolVersion = 3;
inline constexpr std::int32_t kNoGeneration = -1;

// A unique one. As in Kafka, it begins with the name that people know the member by.
std::string new_member_id(std::string_view name);

// Some partitions of one topic.
struct TopicPartitions {
  std::string topic;
  std::vector<PartitionIndex> partitions;

  friend bool operator==(const TopicPartitions&, const TopicPartitions&) = default;
};

// Sorted by topic and partition, without repeats.
std::vector<TopicPartitions> group_by_topic(std::vector<TopicPartition> partitions);
std::vector<TopicPartition> flatten(const std::vector<TopicPartitions>& topics);

// A member's metadata in a join.
struct ConsumerSubscription {
  std::vector<std::string> topics{};
  // Belongs to the assignor.
  std::optional<std::string> user_data{};
  // From version 1: what the member goes on consuming during the rebalance. Eager members own nothing.
  std::vector<TopicPartitions> owned{};
  // From version 2: the generation of the member's last assignment.
  std::int32_t generation = kNoGeneration;
  // From version 3.
  std::optional<std::string> rack{};

  friend bool operator==(const ConsumerSubscription&, const ConsumerSubscription&) = default;
};

std::string encode_subscription(const ConsumerSubscription& subscription,
                                std::int16_t version = kConsumerProtocolVersion);
Result<ConsumerSubscription> decode_subscription(std::string_view bytes);

// What the leader gives a member in a sync.
struct ConsumerAssignment {
  std::vector<TopicPartitions> partitions{};
  std::optional<std::string> user_data{};

  friend bool operator==(const ConsumerAssignment&, const ConsumerAssignment&) = default;
};

std::string encode_assignment(const ConsumerAssignment& assignment,
                              std::int16_t version = kConsumerProtocolVersion);
// No bytes at all, which a member gets if the leader left it out, are an empty assignment.
Result<ConsumerAssignment> decode_assignment(std::string_view bytes);

// A member's last assignment. It is the user data of `sticky` in Java, and of `cooperative-sticky` in
// librdkafka.
struct StickyUserData {
  std::vector<TopicPartitions> partitions{};
  std::int32_t generation = kNoGeneration;

  friend bool operator==(const StickyUserData&, const StickyUserData&) = default;
};

std::string encode_sticky_user_data(const StickyUserData& data);
// Also reads the older layout, which has no generation.
Result<StickyUserData> decode_sticky_user_data(std::string_view bytes);

// The user data of `cooperative-sticky` in Java: only the generation.
std::string encode_cooperative_user_data(std::int32_t generation);
Result<std::int32_t> decode_cooperative_user_data(std::string_view bytes);

}  // namespace baton
