#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"
#include "tools/cli/position.h"
#include "tools/cli/reports.h"

namespace baton::cli {

// The arguments of `baton topic ...`. Each command reads only its own.
struct TopicOptions {
  std::string topic;
  std::optional<std::int32_t> partition_count;
  std::optional<std::int32_t> replica_count;
  NamedValues settings;
  std::vector<std::string> settings_to_reset;
  bool if_not_exists = false;
  bool if_exists = false;
  bool show_internal = false;

  Position before;
  std::vector<PartitionIndex> partitions;
  bool dry_run = false;
};

void create_topic(const GlobalOptions& global, const TopicOptions& options);
void list_topics(const GlobalOptions& global, const TopicOptions& options);
void describe_topic(const GlobalOptions& global, const TopicOptions& options);
void alter_topic(const GlobalOptions& global, const TopicOptions& options);
void trim_topic(const GlobalOptions& global, const TopicOptions& options);
void delete_topic(const GlobalOptions& global, const TopicOptions& options);

// These two serve views as well.
TopicReport inspect_topic(Admin& admin, const TopicDescription& topic);
void run_deletion(const GlobalOptions& global, std::string_view kind, const std::string& name, bool if_exists,
                  const std::function<void()>& remove);

}  // namespace baton::cli
