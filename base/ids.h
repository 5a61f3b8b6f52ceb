#pragma once

#include <baton/types.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/distinct.h"
#include "base/result.h"

namespace baton {

// A 128-bit id. All zeros means "none".
struct Uuid {
  std::array<char, 16> bytes{};

  static Uuid random();
  // Takes exactly 16 bytes.
  static std::optional<Uuid> from_bytes(std::string_view raw);
  // Takes what to_string() returns.
  static std::optional<Uuid> parse(std::string_view text);

  bool is_nil() const { return *this == Uuid{}; }
  std::string_view raw() const { return {bytes.data(), bytes.size()}; }
  // 22 characters of URL-safe base64, as Kafka's tools print it.
  std::string to_string() const;

  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

// Tells a topic from an earlier one of the same name.
using TopicId = Uuid;

using ProducerId = std::int64_t;
inline constexpr ProducerId kNoProducer = -1;

// The compacted topic that holds every group's offsets and members.
inline constexpr std::string_view kOffsetsTopic = "__consumer_offsets";

// The compacted topic that holds the state of every transactional id. It is made on first use.
inline constexpr std::string_view kTransactionsTopic = "__transaction_state";

// The compacted topic that holds the unfinished jobs of every queue. It is made on first use.
inline constexpr std::string_view kQueuesTopic = "__queue_state";

// The topics that hold Baton's own state.
inline constexpr std::array kInternalTopics{kOffsetsTopic, kTransactionsTopic, kQueuesTopic};

inline bool is_internal_topic(std::string_view name) { return std::ranges::count(kInternalTopics, name) > 0; }

// Kafka's rule: 1 to 249 ASCII letters, digits, '.', '_' and '-', but neither "." nor "..".
// A name that passes is safe as a path component.
Status check_topic_name(std::string_view name);

// Inside the server these three are distinct types. The SDK and the formats in proto/ use the plain integers
// of <baton/types.h>, which the server's files therefore reach only through this header.
namespace storage {
using Offset = Distinct<struct OffsetTag, baton::Offset>;
using LeaderEpoch = Distinct<struct LeaderEpochTag, baton::LeaderEpoch>;
using NodeId = Distinct<struct NodeIdTag, baton::NodeId>;

inline constexpr Offset kNoOffset = baton::kNoOffset;
inline constexpr LeaderEpoch kNoEpoch = baton::kNoEpoch;
inline constexpr NodeId kNoNode = baton::kNoNode;
}  // namespace storage

namespace coordinator {
using storage::kNoOffset, storage::kNoEpoch, storage::kNoNode;
using storage::Offset, storage::LeaderEpoch, storage::NodeId;
}  // namespace coordinator

namespace broker {
using storage::kNoOffset, storage::kNoEpoch, storage::kNoNode;
using storage::Offset, storage::LeaderEpoch, storage::NodeId;
}  // namespace broker

}  // namespace baton

template <>
struct std::hash<baton::Uuid> {
  std::size_t operator()(const baton::Uuid& id) const noexcept {
    return std::hash<std::string_view>{}(id.raw());
  }
};
