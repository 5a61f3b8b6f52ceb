#pragma once

#include <cstdint>
#include <map>
#include <string>

// Numbers for a service to export. Those that end in _total count from the client's construction and never
// fall; the others describe the present. by_name() gives them all under their members' names.
namespace baton {

struct ConsumerMetrics {
  // Returned by poll().
  std::int64_t records_consumed_total = 0;
  std::int64_t polls_total = 0;
  // Of batches as they arrived: still compressed, and including what a seek or a rebalance then discarded.
  std::int64_t bytes_fetched_total = 0;
  // Commits that succeeded and that failed, automatic ones included. Those without offsets do not count.
  std::int64_t commits_total = 0;
  std::int64_t commit_failures_total = 0;
  // Assignments received from the group.
  std::int64_t rebalances_total = 0;
  // Partitions that went without a chance to commit them.
  std::int64_t partitions_lost_total = 0;

  std::int64_t assigned_partitions = 0;
  // The sum and the largest of current_lag() over the assigned partitions.
  std::int64_t records_lag = 0;
  std::int64_t records_lag_max = 0;

  std::map<std::string, std::int64_t> by_name() const;
};

struct ProducerMetrics {
  // Records by their outcome. Those for which send() threw are in neither.
  std::int64_t records_delivered_total = 0;
  std::int64_t records_failed_total = 0;
  // What went to brokers, after compression and including retries.
  std::int64_t batches_sent_total = 0;
  std::int64_t bytes_sent_total = 0;
  // Batches that went unanswered, or were refused for a passing reason.
  std::int64_t batch_retries_total = 0;

  // The part of buffer.memory that is in use.
  std::int64_t buffered_bytes = 0;

  std::map<std::string, std::int64_t> by_name() const;
};

}  // namespace baton
