#include <baton/metrics.h>

namespace baton {

std::map<std::string, std::int64_t> ConsumerMetrics::by_name() const {
  return {{"records_consumed_total", records_consumed_total},
          {"polls_total", polls_total},
          {"bytes_fetched_total", bytes_fetched_total},
          {"commits_total", commits_total},
          {"commit_failures_total", commit_failures_total},
          {"rebalances_total", rebalances_total},
          {"partitions_lost_total", partitions_lost_total},
          {"assigned_partitions", assigned_partitions},
          {"records_lag", records_lag},
          {"records_lag_max", records_lag_max}};
}

std::map<std::string, std::int64_t> ProducerMetrics::by_name() const {
  return {
      {"records_delivered_total", records_delivered_total}, {"records_failed_total", records_failed_total},
      {"batches_sent_total", batches_sent_total},           {"bytes_sent_total", bytes_sent_total},
      {"batch_retries_total", batch_retries_total},         {"buffered_bytes", buffered_bytes}};
}

}  // namespace baton
