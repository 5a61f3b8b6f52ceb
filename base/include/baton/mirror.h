#pragma once

#include <baton/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Mirrors, which copy topics from another cluster with their offsets. docs/mirrors.md explains them.
namespace baton {

// How to reach a cluster by Kafka's protocol.
struct MirrorSource {
  // Some of its brokers, as HOST:PORT.
  std::vector<std::string> brokers;
  bool tls = false;
  // Whether a broker's certificate must name its host.
  bool checks_host = true;
  // Texts in PEM form, not paths. Without an authority, the system's are trusted.
  std::string authority{};
  std::string certificate{};
  std::string key{};
  // PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; or empty for no SASL.
  std::string mechanism{};
  std::string user{};
  std::string password{};
};

struct MirrorDefinition {
  std::string name;
  MirrorSource source;
  // Regular expressions for whole names. Empty takes all.
  std::string topics{};
  std::string groups{};
  bool copies_acls = false;
  // The most that each node fetches. 0 is no limit.
  std::uint64_t bytes_per_second = 0;
};

// What is absent stays as it is.
struct MirrorChanges {
  // False also makes the topics that have stopped try again.
  std::optional<bool> paused{};
  std::optional<std::uint64_t> bytes_per_second{};
  // It must be the same cluster.
  std::optional<MirrorSource> source{};
};

struct Promotion {
  // Empty is all that have yet to be promoted.
  std::vector<std::string> topics{};
  // Takes the copy as it is, without asking the source, and aborts its open transactions.
  bool force = false;
  // How long it may wait for the copy and for the source's open transactions.
  std::chrono::milliseconds timeout = std::chrono::minutes(2);
};

// The numbers are those of the gRPC API.
enum class MirroredState : std::uint8_t { kNotCopied = 1, kCopying, kStopped, kPromoting, kPromoted };

// A transaction that was open in the copy when it was promoted.
struct AbortedOnPromotion {
  PartitionIndex partition = 0;
  std::int64_t producer_id = 0;
  Offset first_offset = 0;

  friend bool operator==(const AbortedOnPromotion&, const AbortedOnPromotion&) = default;
};

struct MirroredTopic {
  std::string name;
  MirroredState state = MirroredState::kCopying;
  std::int32_t partition_count = 0;
  // In offsets, which gaps and markers take too. The lag is absent while any partition's is unknown.
  std::int64_t copied = 0;
  std::optional<std::int64_t> lag{};
  // Absent unless the lag is falling.
  std::optional<std::chrono::milliseconds> time_left{};
  // Why it is not being copied, or what its promotion is waiting for.
  std::string problem{};
  // Why its last promotion did not happen.
  std::string refusal{};
  std::vector<AbortedOnPromotion> aborted{};
};

struct MirrorStatus {
  // Of its source, only the brokers.
  MirrorDefinition definition;
  bool is_paused = false;
  // Why new topics, settings, offsets or rules are not being copied.
  std::string problem{};
  // Sorted by name.
  std::vector<MirroredTopic> topics{};
  // What the source has that the copy will lack.
  std::vector<std::string> notes{};
};

struct PlannedTopic {
  std::string name;
  std::int32_t partition_count = 0;
  bool is_view = false;
  // Absent if the source does not say.
  std::optional<std::int64_t> records{};
  std::optional<std::int64_t> bytes{};
  // Empty if it can be copied.
  std::string problem{};
};

// What a mirror would copy now.
struct MirrorPlan {
  std::vector<PlannedTopic> topics;
  std::vector<std::string> groups;
  std::int64_t acl_count = 0;
  // As in MirrorStatus.
  std::vector<std::string> notes;
};

}  // namespace baton
