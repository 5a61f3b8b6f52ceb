#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/consumer/context.h"
#include "coordinator/assignors/assignor.h"

namespace baton::client {

// Asks how many partitions each topic has, without fetching their leaders. Missing topics are left out.
Pending count_partitions(Cluster& cluster, const std::vector<std::string>& topics,
                         Callback<assignors::PartitionCounts> done);

// Holds the partitions that cannot go on without fresh metadata, and notices what became of their topics.
class TopicWatch {
 public:
  explicit TopicWatch(Context& context) : context_(context) {}

  // Marks the partition changed after the next refresh. Refreshes that follow each other back off.
  void park(const PartitionPtr& partition) { parked_.insert(partition); }
  // Parks the partition if that can cure `failure`, and otherwise fails it.
  void recover(const PartitionPtr& partition, const Failure& failure);
  // Warns about those of `topics` that do not exist.
  void check_exist(const std::vector<std::string>& topics);

  void advance();

 private:
  void refresh();
  void on_refreshed(const std::set<PartitionPtr>& partitions, const Result<TopicLookups>& topics);
  void adopt(const PartitionPtr& partition, const TopicInfo& topic);
  void warn_missing(const std::string& what);

  Context& context_;
  std::set<PartitionPtr> parked_;
  // Topics and partitions that have been reported missing.
  std::set<std::string> missing_;
  Backoff backoff_;
  Instant next_refresh_{};
  Pending refresh_;
  Pending existence_check_;
};

}  // namespace baton::client
