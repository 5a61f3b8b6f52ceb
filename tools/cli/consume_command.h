#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"
#include "tools/cli/position.h"

namespace baton::cli {

struct ConsumeOptions {
  std::vector<std::string> topics;
  std::optional<std::string> group;
  // All of them if empty. Only without a group.
  std::vector<PartitionIndex> partitions;
  // Conditions as a view takes them. Other records count as read.
  std::vector<std::string> match;
  std::optional<Position> from;
  std::optional<std::int64_t> count;
  bool until_end = false;
  std::optional<std::string> key_separator;
  // Printed for a null key or value.
  std::string null_marker;
  ClientProperties properties;
};

// Prints records until it is told to stop, and never commits one that it has not written out.
void consume(const GlobalOptions& global, const ConsumeOptions& options);

}  // namespace baton::cli
