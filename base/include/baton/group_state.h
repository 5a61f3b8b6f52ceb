#pragma once

#include <cstdint>
#include <string_view>

namespace baton {

// The numbers are those stored in __consumer_offsets.
enum class GroupState : std::uint8_t {
  kEmpty = 0,
  kPreparingRebalance = 1,   // A classic group is collecting joins.
  kCompletingRebalance = 2,  // It is waiting for its leader's assignment.
  kStable = 3,
  kReconciling = 4,  // An incremental group is handing some partitions over.
};

// Kafka's name, such as "PreparingRebalance".
std::string_view to_string(GroupState state);

}  // namespace baton
