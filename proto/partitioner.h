#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/ids.h"

// Where keys and groups live. Partitions are chosen exactly as in Kafka's Java code. Counts must be positive.
namespace baton {

std::int32_t murmur2(std::string_view data);

// An empty key is a key like any other. A record with a null key may go anywhere.
PartitionIndex partition_for_key(std::string_view key, std::int32_t partition_count);

// Java's String.hashCode(), which hashes UTF-16 units. A byte that is not UTF-8 counts as U+FFFD.
std::int32_t java_string_hash(std::string_view utf8);

// The partition of the offsets topic that holds a group.
PartitionIndex partition_for_group(std::string_view group_id, std::int32_t partition_count);

// XXH64. It is stored, so it never changes.
std::uint64_t key_hash(std::string_view key);

// The lane of a view that a record is in: by its key, or without one by its offset. The hash is XXH64, which
// owes nothing to the partitioner's, or a partition's keys would crowd into a few lanes. Groups' offsets
// depend on it, so it never changes.
std::int32_t lane_of(std::optional<std::string_view> key, Offset offset, std::int32_t lanes);

}  // namespace baton
