#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"

namespace baton::cli {

// The arguments of `baton cluster ...`. Each command reads only its own.
struct ClusterOptions {
  bool check = false;
  std::optional<std::int32_t> min_nodes;

  std::optional<NodeId> node;
  bool undo = false;

  std::optional<std::int32_t> replicas;
  std::vector<std::string> topics;
  bool cancel = false;

  MoveOptions moves;
  bool no_wait = false;
};

void show_cluster(const GlobalOptions& global, const ClusterOptions& options);
void drain_node(const GlobalOptions& global, const ClusterOptions& options);
void balance_cluster(const GlobalOptions& global, const ClusterOptions& options);

}  // namespace baton::cli
