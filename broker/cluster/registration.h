#pragma once

#include <atomic>
#include <mutex>

#include "base/server/failure_log.h"
#include "base/server/strand.h"
#include "broker/metadata/cluster_guard.h"
#include "broker/metadata/model.h"

namespace baton::broker {

// Keeps a node among the live ones for as long as it exists, by a lease that it renews. Thread-safe.
class Registration {
 public:
  // The references must outlive it, and the tasks on `threads` may wait for the store. `cluster` and
  // `revision` are as for a ClusterGuard.
  Registration(MetadataStore& store, const ClusterRecord& cluster, Revision revision, NodeInfo node,
               Millis time_to_live, Scheduler& threads);

  // Enters the node, and replaces its record, which had `member.revision`, by `member`. Blocks.
  Status start(const Member& member);

  // Gives the revision at which the change shows. After a failure it may still show later. Blocks.
  Result<Revision> update(NodeInfo::Phase phase, std::vector<Endpoint> endpoints);

  // The next renewal publishes it.
  void set_unreachable(std::vector<NodeId> nodes);

  // Ends the lease now. Otherwise it runs out by itself after the registration is destroyed. Blocks.
  void withdraw();

  LeaseId lease() const { return lease_; }

  // Another node has seen a change that this one has not. That is normal for a moment, while the lease is
  // fresh.
  void note_outdated();
  // Fails if that has happened since the store went out of reach.
  Status check_informed() const;

 private:
  Status enter(MetadataTxn with);
  Status enter_again();
  MetadataTxn::Write entry(LeaseId lease) const;
  void renew_after(Instant last);
  Status renew();

  MetadataStore& store_;
  ClusterGuard guard_;
  const Millis time_to_live_;
  Run run_ = kNoRun;

  std::mutex mutex_;  // Held while the entry is written.
  NodeInfo node_;
  std::atomic<bool> is_entry_current_ = true;

  std::atomic<LeaseId> lease_ = LeaseId::kNone;
  std::atomic<Instant> renewed_at_ = steady_now();
  std::atomic<bool> is_cut_off_ = false;
  FailureLog failures_{"cannot stay registered"};
  Strand strand_;
};

}  // namespace baton::broker
