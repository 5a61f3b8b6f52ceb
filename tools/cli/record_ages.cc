#include "tools/cli/record_ages.h"

#include <baton/consumer.h>

#include <algorithm>
#include <thread>

namespace baton::cli {
namespace {

constexpr Millis kLongestSearch = std::chrono::seconds(5);
constexpr Millis kPollTimeout{50};
// Enough that most partitions can share a fetch. A larger batch arrives alone.
constexpr std::size_t kFetchBytes = std::size_t{16} << 10;

// A damaged batch must not hide the other partitions, which take turns with it.
Records poll_past_errors(Consumer& consumer) {
  try {
    return consumer.poll(kPollTimeout);
  } catch (const Error&) {
    std::this_thread::sleep_for(Millis(1));
    return {};
  }
}

}  // namespace

std::map<TopicPartition, Millis> ages_of_first_records(const std::vector<std::string>& brokers,
                                                       OffsetRanges ranges) {
  std::map<TopicPartition, Millis> ages;
  if (ranges.empty()) return ages;
  Consumer consumer({.brokers = brokers,
                     .max_poll_records = 1,
                     .max_partition_fetch_bytes = kFetchBytes,
                     .log = [](LogLevel /*level*/, std::string_view /*message*/) {}});
  std::vector<TopicPartition> partitions;
  for (const auto& [where, range] : ranges) partitions.push_back(where);
  consumer.assign(partitions);
  for (const auto& [where, range] : ranges) consumer.seek(where, range.start);

  const Instant deadline = steady_now() + kLongestSearch;
  while (!ranges.empty() && steady_now() < deadline) {
    const Records records = poll_past_errors(consumer);
    for (const Record& record : records) {
      ages[record.topic_partition()] = Millis(std::max<TimestampMs>(wall_now() - record.timestamp(), 0));
      ranges.erase(record.topic_partition());
      consumer.pause({record.topic_partition()});
    }
    if (!records.empty()) continue;
    std::erase_if(ranges, [&](const auto& entry) {
      return consumer.current_lag(entry.first) == 0 && ages.emplace(entry.first, Millis(0)).second;
    });
  }
  return ages;
}

}  // namespace baton::cli
