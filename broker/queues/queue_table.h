#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/server/executor.h"
#include "broker/queues/requests.h"
#include "broker/queues/worker.h"

namespace baton::broker {

struct QueueContext;

// The queues on this node, kept in step with the metadata and with the partitions' roles. They are spread
// over a few strands by their names. Thread-safe, and no call blocks.
class QueueTable {
 public:
  // What `context` refers to must outlive it, and so must `threads`.
  QueueTable(const QueueContext& context, Scheduler& threads);
  ~QueueTable();

  // Call it when a queue, a topic or a role may have changed.
  void refresh_soon();
  // The node is about to close its connections itself, which must not cost workers their jobs.
  void ignore_disconnections() { ignores_disconnections_ = true; }

  std::shared_ptr<const Worker> new_worker(Worker worker);
  // Without such a queue, each part fails with kGroupIdNotFound.
  void exchange(std::shared_ptr<const Worker> worker, Exchange exchange);
  void end_waits(std::shared_ptr<const Worker> worker);
  void disconnect(std::shared_ptr<const Worker> worker);

  // About the partitions that this node leads. The reports have no members.
  void answer(const QueueQuestion& question, Callback<QueueReports> done);

 private:
  class Shard;

  Shard& shard_of(std::string_view queue) const;

  const std::unique_ptr<const QueueContext> context_;
  std::atomic<std::uint64_t> workers_made_ = 0;
  std::atomic<bool> ignores_disconnections_ = false;
  std::vector<std::unique_ptr<Shard>> shards_;
};

}  // namespace baton::broker
