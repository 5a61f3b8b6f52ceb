#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/consumer/committer.h"
#include "client/consumer/context.h"
#include "client/consumer/fetcher.h"
#include "client/consumer/membership.h"
#include "client/consumer/position_finder.h"
#include "client/consumer/topic_watch.h"

namespace baton::client {

// Whether a topic's name is wanted.
using TopicFilter = std::function<bool(const std::string&)>;

// The side of a consumer that lives on an I/O loop. Construct, use and destroy it there, without the lock.
class Background {
 public:
  Background(Loop& loop, SharedState& state, const Logger& log);

  Cluster& cluster() { return cluster_; }

  // Acts on what the application's thread has changed.
  void on_nudge();

  // Both become a member, unless it is one. `topics` is sorted.
  void subscribe(const std::vector<std::string>& topics);
  void subscribe_matching(const TopicFilter& filter);
  // As Membership::leave(). Follow it with end_membership().
  void leave(Parting parting, Instant deadline, Callback<void> done);
  void end_membership();
  ConsumerGroupMetadata group_metadata() const;

 private:
  void set_topics(std::vector<std::string> topics);
  // Lists the topics now and every metadata.max.age.ms, and subscribes to those that pass the filter.
  void watch_pattern(const TopicFilter& filter);
  void schedule_liveness_check();
  void advance();
  void route(const PartitionPtr& partition);

  Cluster cluster_;
  Context context_;
  TopicWatch watch_{context_};
  PositionFinder positions_{context_, watch_};
  Fetcher fetcher_{context_, watch_};
  std::unique_ptr<Membership> membership_;
  Pending pattern_watch_;
  Committer committer_{context_, membership_};
  Pending liveness_check_;
};

}  // namespace baton::client
