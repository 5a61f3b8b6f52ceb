#pragma once

#include "broker/mirrors/fetch_plan.h"
#include "broker/mirrors/worker_thread.h"

namespace baton::broker {

// Shares a number of bytes a second among a mirror's fetchers on one node. Thread-safe.
class FetchPace {
 public:
  // 0 is no limit.
  explicit FetchPace(std::uint64_t bytes_per_second) : bytes_per_second_(bytes_per_second) {}

  std::int32_t bytes_per_fetch() const;
  // Counts what has been fetched, and returns how long to wait before the next fetch.
  Millis charge(std::size_t bytes);

 private:
  const std::uint64_t bytes_per_second_;
  std::mutex mutex_;
  Instant paid_until_{};
};

// Fetches from one broker of a source, on a thread of its own. Thread-safe.
class SourceFetcher {
 public:
  // The references must outlive it.
  SourceFetcher(const HostPort& broker, const MirrorSource& source, FetchPace& pace);

  // `topic_id` is nil if the source has no ids. `leader_epoch` is the source's.
  void add(std::shared_ptr<PartitionCopy> copy, const TopicId& topic_id, std::int32_t leader_epoch);

 private:
  Millis fetch();

  FetchPace& pace_;
  std::stop_source stop_;
  SourceConnection connection_;
  FetchPlan plan_;

  std::mutex mutex_;
  std::vector<FetchPlan::Entry> added_;
  WorkerThread thread_{stop_};
};

}  // namespace baton::broker
