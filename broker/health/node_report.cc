#include "broker/health/node_report.h"

#include "base/text.h"
#include "baton/peer/health.pb.h"

namespace baton::broker {

void encode_problem(const Problem& problem, v1::Problem& out) {
  out.set_kind(problem.kind);
  out.set_node(problem.node);
  out.set_cause(printable(problem.cause));
  out.set_remedy(printable(problem.remedy));
}

void encode_report(const NodeReport& report, peer::InspectResponse& out) {
  encode_disk(report.disk, *out.mutable_disk());
  for (const Problem& problem : report.problems) encode_problem(problem, *out.add_problems());
  for (const auto& [topic, partitions] : report.blocked) {
    peer::InspectResponse::Partitions& added = *out.add_blocked();
    added.set_topic(topic);
    added.mutable_partitions()->Add(partitions.begin(), partitions.end());
  }
  out.mutable_lost_leaders()->Add(report.lost_leaders.begin(), report.lost_leaders.end());
}

NodeReport decode_report(const peer::InspectResponse& response) {
  NodeReport report{.disk = decode_disk(response.disk()),
                    .lost_leaders = {response.lost_leaders().begin(), response.lost_leaders().end()}};
  for (const v1::Problem& problem : response.problems())
    report.problems.push_back({problem.kind(), problem.node(), problem.cause(), problem.remedy()});
  for (const peer::InspectResponse::Partitions& each : response.blocked())
    report.blocked[each.topic()] = {each.partitions().begin(), each.partitions().end()};
  return report;
}

}  // namespace baton::broker
