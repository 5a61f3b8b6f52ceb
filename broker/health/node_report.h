#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "broker/health/problem.h"
#include "broker/repair/disk_report.h"

namespace baton::peer {
class InspectResponse;
}  // namespace baton::peer

namespace baton::broker {

// What works on one node and what does not, as only that node can tell.
struct NodeReport {
  bool has(std::string_view kind) const { return std::ranges::count(problems, kind, &Problem::kind) > 0; }

  DiskReport disk;
  std::vector<Problem> problems{};
  // By topic, the partitions that it should lead, but in which it cannot commit.
  std::map<std::string, std::set<PartitionIndex>> blocked{};
  std::vector<NodeId> lost_leaders{};  // Those that it cannot copy from.
};

// Of the nodes that were asked. Nodes of 0.1.0 cannot be.
using NodeReports = std::map<NodeId, Result<NodeReport>>;

void encode_report(const NodeReport& report, peer::InspectResponse& out);
NodeReport decode_report(const peer::InspectResponse& response);

}  // namespace baton::broker
