#pragma once

#include <memory>
#include <utility>

#include "broker/queues/queue_table.h"

namespace baton::broker {

// A worker's way to the partitions of its queue that this node leads. Destroying it without having closed it
// counts as a crash of the worker. Thread-safe, and no call blocks. Callbacks run on any thread.
class QueueSession {
 public:
  QueueSession(QueueTable& table, std::shared_ptr<const Worker> worker)
      : table_(table), worker_(std::move(worker)) {}
  ~QueueSession() { keeps_locks_ ? end_waits() : table_.disconnect(worker_); }
  QueueSession(const QueueSession&) = delete;
  QueueSession& operator=(const QueueSession&) = delete;

  // Requests take effect in order. Each checks the worker's rights as they are then.
  void exchange(Exchange exchange) const { table_.exchange(worker_, std::move(exchange)); }
  // Answers the demands that are waiting.
  void end_waits() const { table_.end_waits(worker_); }
  // The jobs stay with the worker when the session ends, for it to finish through its next one.
  void keep_locks() { keeps_locks_ = true; }

 private:
  QueueTable& table_;
  const std::shared_ptr<const Worker> worker_;
  bool keeps_locks_ = false;
};

}  // namespace baton::broker
