#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"
#include "tools/cli/position.h"

namespace baton::cli {

// The arguments of `baton group ...`. Each command reads only its own.
struct GroupOptions {
  std::string group;
  bool watch = false;

  std::optional<Position> to;
  std::optional<std::string> from_topic;
  std::vector<std::string> topics;
  std::vector<PartitionIndex> partitions;
  bool dry_run = false;

  // Each a member id, an instance id or a client id.
  std::vector<std::string> members;
  bool all_members = false;
  std::string reason = "evicted with `baton group evict`";
};

void list_groups(const GlobalOptions& global, const GroupOptions& options);
void describe_group(const GlobalOptions& global, const GroupOptions& options);
void show_history(const GlobalOptions& global, const GroupOptions& options);
void pause_group(const GlobalOptions& global, const GroupOptions& options);
void resume_group(const GlobalOptions& global, const GroupOptions& options);
void seek_group(const GlobalOptions& global, const GroupOptions& options);
void delete_group(const GlobalOptions& global, const GroupOptions& options);
void evict_members(const GlobalOptions& global, const GroupOptions& options);

}  // namespace baton::cli
