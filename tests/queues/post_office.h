#pragma once

#include <baton/baton.h>

#include <string>
#include <vector>

#include "tests/support/batches.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test::queueing {

using enum ErrorCode;
using sdk::refusal;
using Jobs = std::vector<Job>;

inline const TopicPartition kMails{"mails", 0};
inline const TopicPartition kLetters{"dlq.mailer", 0};
inline const Settings kKeyOrder{{"share.order", "key"}};
inline constexpr Millis kHour = std::chrono::hours(1);

// A node with the topic "mails", of one partition, and the queue "mailer" on it. Unless the settings say
// otherwise, no lock expires during a test, and retries do not wait.
struct PostOffice {
  explicit PostOffice(Settings queue_settings = {}, const Settings& topic_settings = {},
                      Settings node_settings = {});

  // Stores them, in one batch if they fit. Each has its first letter as its key.
  void post(const Values& values, const TopicPartition& where = kMails);
  QueueConsumerOptions worker_options(const std::string& queue = "mailer") const;
  QueueConsumer worker() const { return {worker_options(), {"mails"}}; }

  QueueDescription describe() { return admin.describe_queue("mailer"); }
  void await_dead_letters(std::int64_t count);
  void await_finish();
  // Kills the node, and starts it again.
  void crash();
  // -1 if there is no such series.
  double metric(const std::string& series) const;

  BrokerProcess broker;
  Admin admin;
  Producer producer;
};

// Polls until it has just so many.
Jobs take(QueueConsumer& worker, std::size_t count);
// Takes so many, and accepts each as it comes. Returns once that is confirmed.
Values work_off(QueueConsumer& worker, std::size_t count);
Values values_of(const Jobs& jobs);
// Of Kafka's headers on a dead letter, without their prefix.
std::string label_of(const Record& letter, const std::string& name);

}  // namespace baton::test::queueing
