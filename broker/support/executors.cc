#include "broker/support/executors.h"
#include "base/server/cgroup.h"

#include <algorithm>
#include <thread>

namespace baton::broker {
namespace {

constexpr int kControlThreads = 6;
constexpr int kDiskThreads = 4;

int share_of_cores(int divisor, int least, int most) {
  return std::clamp(static_cast<int>(usable_cores()) / divisor, least, most);
}

}  // namespace

Executors::Executors(bool is_clustered)
    : timers("timers", 1),
      lease("lease", 1),
      control("control", kControlThreads),
      machines("machines", share_of_cores(2, 2, 16)),
      appends("appends", share_of_cores(2, 2, 8)),
      disk("disk", kDiskThreads),
      views("views", share_of_cores(2, 2, 64)),
      searches("searches", share_of_cores(4, 1, 8)),
      maintenance("maintenance", kDiskThreads) {
  if (is_clustered) rpc.emplace(share_of_cores(4, 1, 4));
}

void Executors::stop() {
  // First, while the metadata store can still answer it.
  lease.stop();
  dialer.stop();
  for (ThreadPool* pool : {&appends, &machines, &control, &maintenance, &searches, &views, &disk})
    pool->stop();
  if (rpc) rpc->stop();
  timers.stop();
}

}  // namespace baton::broker
