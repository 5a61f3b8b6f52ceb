#pragma once

#include <baton/parallel_consumer.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "client/threads/progress.h"
#include "tests/threads/journal.h"

namespace baton::test::consuming {

using client::Progress;

// A broker with the topic "orders".
class Shop : public Site {
 public:
  explicit Shop(int partitions = 1, Settings settings = {}) : Site(std::move(settings)) {
    create("orders", partitions);
  }

  // The key of each record is its offset modulo `keys`.
  void fill_keyed(const TopicPartition& where, int count, int keys) {
    for (int index = 0; index < count; ++index) {
      producer.send({.topic = where.topic,
                     .key = std::to_string(index % keys),
                     .value = "v",
                     .partition = where.partition});
    }
    producer.flush();
  }

  ParallelConsumerOptions parallel(Millis commit_interval = 20ms) {
    ParallelConsumerOptions result{.consumer = options(), .workers = 8, .max_attempts = 3};
    result.consumer.auto_commit_interval = commit_interval;
    result.consumer.log = log.hook();
    result.retry_backoff = 1ms;
    result.retry_backoff_max = 20ms;
    result.revoke_timeout = kPatience;
    return result;
  }

  Progress progress(const TopicPartition& where) {
    return client::from_commit(admin.list_consumer_group_offsets("billing")[where]);
  }
  [[nodiscard]] bool commits(const Progress& expected) {
    return eventually([&] { return progress(kFirst) == expected; });
  }

  sdk::CapturedLog log;
  Journal journal;
};

// So long that only a rebalance or close() commits, and that nothing may wait for a poll to time out.
inline constexpr Millis kNever = 10 * kPatience;

inline RecordHandler failing_at(Offset offset, Journal& journal) {
  return [offset, &journal](const Record& record) {
    if (record.offset() == offset) throw std::runtime_error("no such account");
    journal.note(record);
  };
}

}  // namespace baton::test::consuming
