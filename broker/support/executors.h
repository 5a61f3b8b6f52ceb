#pragma once

#include <optional>

#include "base/server/thread_pool.h"
#include "broker/net/dialer.h"
#include "broker/rpc/rpc_queue.h"

namespace baton::broker {

// The threads of a node's core, and the order in which they stop. The log store, each door and each mirror
// have their own besides.
//
// No task may wait for a task of another pool, except that `lease` waits for the metadata store and
// `maintenance` for `rpc`, which stop later. So once stop() has returned and the log store has closed,
// nothing runs, and no part needs to be stopped before it is destroyed.
struct Executors {
  explicit Executors(bool is_clustered);
  ~Executors() { stop(); }

  void stop();

  // Timers and the etcd client. Tasks must be brief, so that timers fire on time.
  ThreadPool timers;
  // Renews the node's lease, waiting for the metadata store.
  ThreadPool lease;
  // The control plane: the catalogue, the controller, admin requests, log-ins, lag and the state stores. Each
  // has a Strand, and so takes at most one thread.
  ThreadPool control;
  // The replicated state machines, such as the groups, and the partitions of queues.
  ThreadPool machines;
  // The replication that no thread's round has taken on, and half of each produce request that has many
  // batches.
  ThreadPool appends;
  // Reads that would wait for the disk.
  ThreadPool disk;
  // Scans for views.
  ThreadPool views;
  // Searches for records, which may take no more than a quarter of a larger machine.
  ThreadPool searches;
  // Cutting, trimming, repairing and erasing logs, which waits for syncs.
  ThreadPool maintenance;
  // Only in a cluster.
  std::optional<RpcQueue> rpc;
  // A loop for each leader that this node copies from.
  net::Dialer dialer;
};

}  // namespace baton::broker
