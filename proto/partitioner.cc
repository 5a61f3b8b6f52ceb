#include "proto/partitioner.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <cstddef>
#include <limits>

#include "base/text.h"
#include "proto/bytes.h"

namespace baton {

std::int32_t murmur2(std::string_view data) {
  constexpr std::uint32_t kSeed = 0x9747b28c;
  constexpr std::uint32_t kMultiplier = 0x5bd1e995;

  std::uint32_t hash = kSeed ^ static_cast<std::uint32_t>(data.size());
  for (; data.size() >= 4; data.remove_prefix(4)) {
    std::uint32_t word = std::byteswap(load_big_endian<std::uint32_t>(data.data())) * kMultiplier;
    word ^= word >> 24;
    hash = (hash * kMultiplier) ^ (word * kMultiplier);
  }
  for (std::size_t i = 0; i < data.size(); ++i)
    hash ^= std::uint32_t{static_cast<std::uint8_t>(data[i])} << (8 * i);
  if (!data.empty()) hash *= kMultiplier;

  hash = (hash ^ (hash >> 13)) * kMultiplier;
  return static_cast<std::int32_t>(hash ^ (hash >> 15));
}

PartitionIndex partition_for_key(std::string_view key, std::int32_t partition_count) {
  return (murmur2(key) & 0x7fffffff) % partition_count;
}

std::int32_t java_string_hash(std::string_view utf8) {
  std::uint32_t hash = 0;
  for (const char16_t unit : to_utf16(utf8)) hash = (hash * 31) + unit;
  return static_cast<std::int32_t>(hash);
}

PartitionIndex partition_for_group(std::string_view group_id, std::int32_t partition_count) {
  // Unlike a key's hash this one is negated, not masked; the one number with no negation counts as 0.
  const std::int32_t hash = java_string_hash(group_id);
  if (hash == std::numeric_limits<std::int32_t>::min()) return 0;
  return (hash < 0 ? -hash : hash) % partition_count;
}

std::uint64_t key_hash(std::string_view key) { return XXH64(key.data(), key.size(), 0); }

std::int32_t lane_of(std::optional<std::string_view> key, Offset offset, std::int32_t lanes) {
  if (lanes == 1) return 0;
  // Not the offset itself: records without a key can come at regular intervals.
  std::array<char, sizeof(Offset)> offset_bytes{};
  store_big_endian(offset_bytes.data(), offset);
  const std::string_view hashed = key.value_or(std::string_view(offset_bytes.data(), offset_bytes.size()));
  return static_cast<std::int32_t>(key_hash(hashed) % static_cast<std::uint64_t>(lanes));
}

}  // namespace baton
