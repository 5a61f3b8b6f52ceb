#pragma once

#include <string>
#include <string_view>

#include "base/ids.h"

namespace baton::v1 {
class Problem;
}  // namespace baton::v1

namespace baton::broker {

struct Problem {
  // The kinds, which docs/monitoring.md explains.
  static constexpr std::string_view kNodeDown = "node_down";
  static constexpr std::string_view kNodeUnreachable = "node_unreachable";
  static constexpr std::string_view kReplicationFailing = "replication_failing";
  static constexpr std::string_view kEtcdUnreachable = "etcd_unreachable";
  static constexpr std::string_view kEtcdOutdated = "etcd_outdated";
  static constexpr std::string_view kEtcdAlarm = "etcd_alarm";
  static constexpr std::string_view kDiskFull = "disk_full";
  static constexpr std::string_view kRecordsDamaged = "records_damaged";
  static constexpr std::string_view kCertificateExpiring = "certificate_expiring";
  static constexpr std::string_view kPartitionsOffline = "partitions_offline";
  static constexpr std::string_view kCommitsBlocked = "commits_blocked";
  static constexpr std::string_view kZonesUneven = "zones_uneven";

  static Problem of(std::string_view kind, NodeId node, std::string cause, std::string remedy) {
    return {std::string(kind), node, std::move(cause), std::move(remedy)};
  }

  std::string kind;
  NodeId node = kNoNode;
  std::string cause;
  std::string remedy;
};

// The gRPC API and the nodes share this message.
void encode_problem(const Problem& problem, v1::Problem& out);

}  // namespace baton::broker
