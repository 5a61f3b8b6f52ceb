#include "broker/health/etcd_monitor.h"

#include <fmt/ranges.h>

namespace baton::broker {
namespace {

std::optional<Problem> problem_from(NodeId self, const Result<std::vector<std::string>>& alarms) {
  if (!alarms) {
    return Problem::of(
        Problem::kEtcdUnreachable, self, alarms.error().message,
        alarms.error().code == ErrorCode::kInvalidRequest
            ? "correct etcd.user's password or role"
            : "start a majority of etcd's members; `etcdctl endpoint health` shows which work");
  }
  if (alarms->empty()) return std::nullopt;
  return Problem::of(
      Problem::kEtcdAlarm, self,
      fmt::format("etcd refuses changes because of its alarm {}", fmt::join(*alarms, " and ")),
      "for NOSPACE, run `etcdctl compact`, `etcdctl defrag` and `etcdctl alarm disarm`; for CORRUPT, "
      "replace the member that `etcdctl alarm list` names");
}

}  // namespace

EtcdMonitor::EtcdMonitor(NodeId self, const MetadataAccess& metadata)
    : self_(self), metadata_(metadata), strand_(metadata.threads) {
  if (metadata.is_shared) ask();
}

std::optional<Problem> EtcdMonitor::problem() const {
  if (const Status history = metadata_.catalog.check_history(); !history) {
    return Problem::of(Problem::kEtcdOutdated, self_, history.error().message,
                       "follow \"A wiped or outdated etcd\" in docs/cluster.md");
  }
  const std::scoped_lock lock(mutex_);
  return problem_;
}

void EtcdMonitor::ask() {
  static constexpr Millis kPause{1000};
  metadata_.store.list_alarms(strand_.bind([this](const Result<std::vector<std::string>>& alarms) {
    const std::scoped_lock lock(mutex_);
    problem_ = problem_from(self_, alarms);
    strand_.post_after(kPause, [this] { ask(); });
  }));
}

}  // namespace baton::broker
