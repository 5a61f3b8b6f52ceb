#pragma once

#include <atomic>

#include "broker/mirrors/context.h"
#include "broker/mirrors/fetcher.h"

namespace baton::peer {
class ReportMirrorsResponse;
}

namespace baton::broker {

// One node's part of one mirror, as that is defined at one revision. It hands each partition that the node
// leads to the fetcher for its leader at the source. Thread-safe.
class Copier {
 public:
  // `context` must outlive it.
  Copier(const MirrorContext& context, MirrorPtr mirror);

  const MirrorInfo& mirror() const { return *mirror_; }
  // A topic or a leader may have changed.
  void review_soon();
  void report(peer::ReportMirrorsResponse& out) const;

 private:
  using Copies = std::map<PartitionId, std::shared_ptr<PartitionCopy>>;

  Millis run_round();
  void review();
  // Returns whether any partition needed a fetcher.
  bool route();

  const MirrorContext& context_;
  const MirrorPtr mirror_;
  std::stop_source stop_;
  SourceCluster source_{mirror_->definition.source, mirror_->source_cluster, stop_.get_token()};
  FetchPace pace_{mirror_->definition.bytes_per_second};
  std::map<std::string, SourceFetcher> fetchers_;  // By address.
  Instant next_routing_{};
  Millis routing_pause_{};
  std::atomic<bool> needs_review_ = true;

  mutable std::mutex mutex_;
  Copies copies_;  // Only the thread changes them.
  WorkerThread thread_{stop_};
};

}  // namespace baton::broker
