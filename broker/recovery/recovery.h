#pragma once

#include <string>
#include <vector>

#include "broker/settings/node_settings.h"

namespace baton::broker {

// Rebuilds the etcd that `settings` name from the stopped nodes' data folders, or from their exports. It
// changes nothing unless that etcd is wiped or outdated and no node is using it. If it is cut short, it can
// be repeated. Gives a report for the operator. Blocks.
Result<std::string> recover_cluster(const NodeSettings& settings, const std::vector<std::string>& paths,
                                    const std::vector<NodeId>& lost_nodes);

}  // namespace baton::broker
