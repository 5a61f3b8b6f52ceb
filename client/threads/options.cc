#include "client/threads/options.h"

#include <algorithm>
#include <string_view>

#include "base/ids.h"
#include "base/text.h"
#include "client/errors.h"
#include "client/properties.h"
#include "proto/consumer_protocol.h"

namespace baton::client {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
constexpr int kMaxThreadsPerTopic = 1000;
constexpr int kMaxWorkers = 10'000;
constexpr Millis kDefaultRevokeTimeout = std::chrono::seconds(10);
// Readers wait this long for a processor that has died. Its group does too, by default.
constexpr Millis kProcessorTransactionTimeout = std::chrono::seconds(10);

PropertyTable table_of(ParallelConsumerOptions& options) {
  PropertyTable table;
  table.add("parallel.workers", options.workers, 1, kMaxWorkers);
  table.add_choice(
      "parallel.ordering", options.ordering,
      {{"key", Ordering::kKey}, {"partition", Ordering::kPartition}, {"unordered", Ordering::kUnordered}});
  table.add("parallel.window.records", options.window_records, 1);
  table.add("parallel.window.bytes", options.window_bytes, 1);
  table.add("parallel.max.attempts", options.max_attempts, 1);
  table.add("parallel.retry.backoff.ms", options.retry_backoff, Millis(1));
  table.add("parallel.retry.backoff.max.ms", options.retry_backoff_max, Millis(1));
  table.add("parallel.dead.letter.topic", options.dead_letter_topic);
  table.add("parallel.revoke.timeout.ms", options.revoke_timeout);
  return table;
}

PropertyTable table_of(ProcessorOptions& options) {
  PropertyTable table;
  table.add("commit.interval.ms", options.commit_interval);
  return table;
}

void check_common(std::string_view type, const ConsumerOptions& options, bool has_topics, bool has_handler) {
  if (options.group.empty()) raise(kInvalid, "a {} needs a group.id", type);
  if (!*checked(options).enable_auto_commit) {
    raise(kInvalid, "a {} commits by itself, which contradicts enable.auto.commit=false", type);
  }
  if (!has_topics) raise(kInvalid, "a {} needs at least one topic", type);
  if (!has_handler) raise(kInvalid, "a {} needs a handler", type);
}

void check_dead_letter_topic(const std::string& name, const std::vector<std::string>& topics) {
  if (const Status valid = check_topic_name(name); !valid) {
    raise(kInvalid, "bad value for parallel.dead.letter.topic: {}", valid.error().message);
  }
  if (std::ranges::count(topics, name) > 0) {
    raise(kInvalid, "parallel.dead.letter.topic ({}) must not be one of the topics to consume", quote(name));
  }
}

}  // namespace

ConsumerOptions checked(ConsumerOptions options, const std::map<std::string, int>& threads,
                        const RecordHandler& handler) {
  check_common("ConsumerPool", options, !threads.empty(), handler != nullptr);
  for (const auto& [topic, count] : threads) {
    if (count >= 1 && count <= kMaxThreadsPerTopic) continue;
    raise(kInvalid, "the thread count of topic {} is {}, which is not between 1 and {}", quote(topic), count,
          kMaxThreadsPerTopic);
  }
  // A sticky assignor balances threads, not processes: it would give a second process nothing as long as the
  // first has a thread for each partition.
  if (options.assignors == ConsumerOptions().assignors && !options.remote_assignor)
    options.assignors = {"range"};
  return options;
}

ConsumerOptions member_options(ConsumerOptions pool, const std::string& topic, int index) {
  // The range assignor favours the members whose names sort first. With the index in front, those are the
  // first thread of every process, then the second, and so on.
  const std::string prefix = fmt::format("{:03}/{}/", index, topic);
  pool.client_id.insert(0, prefix);
  if (pool.group_instance_id) pool.group_instance_id->insert(0, prefix);
  return pool;
}

ParallelConsumerOptions checked(ParallelConsumerOptions options, const std::vector<std::string>& topics,
                                const RecordHandler& handler) {
  check_common("ParallelConsumer", options.consumer, !topics.empty(), handler != nullptr);
  table_of(options).check();
  if (options.dead_letter_topic) check_dead_letter_topic(*options.dead_letter_topic, topics);
  if (options.retry_backoff > options.retry_backoff_max) {
    raise(kInvalid, "parallel.retry.backoff.ms ({}) must not be above parallel.retry.backoff.max.ms ({})",
          options.retry_backoff.count(), options.retry_backoff_max.count());
  }
  const Millis poll_interval = options.consumer.max_poll_interval;
  if (!options.revoke_timeout) options.revoke_timeout = std::min(kDefaultRevokeTimeout, poll_interval / 2);
  if (*options.revoke_timeout >= poll_interval) {
    raise(kInvalid, "parallel.revoke.timeout.ms ({}) must be below max.poll.interval.ms ({})",
          options.revoke_timeout->count(), poll_interval.count());
  }
  options.consumer.enable_auto_commit = false;
  return options;
}

ProcessorOptions checked(ProcessorOptions options, const std::vector<std::string>& topics,
                         const ProcessorHandler& handler) {
  ConsumerOptions& consumer = options.consumer;
  ProducerOptions& producer = options.producer;
  check_common("Processor", consumer, !topics.empty(), handler != nullptr);
  table_of(options).check();
  if (producer.brokers != ProducerOptions().brokers && producer.brokers != consumer.brokers)
    raise(kInvalid, "a Processor reads and writes one cluster; name the brokers for its consumer alone");
  consumer.enable_auto_commit = false;
  producer.brokers = consumer.brokers;
  producer.security = consumer.security;
  producer.log = consumer.log;
  if (!producer.transactional_id) {
    producer.transactional_id = consumer.group_instance_id
                                    ? consumer.group + "-" + *consumer.group_instance_id
                                    : new_member_id(consumer.group);
  }
  if (!producer.transaction_timeout) producer.transaction_timeout = kProcessorTransactionTimeout;
  if (options.commit_interval >= *producer.transaction_timeout) {
    raise(kInvalid, "commit.interval.ms ({}) must be below transaction.timeout.ms ({})",
          options.commit_interval.count(), producer.transaction_timeout->count());
  }
  return options;
}

Millis retry_pause(const ParallelConsumerOptions& options, std::int64_t attempts) {
  // Enough to pass any maximum, and too few to overflow.
  constexpr std::int64_t kMaxDoublings = 31;
  const std::int64_t factor = std::int64_t{1} << std::min(attempts - 1, kMaxDoublings);
  return std::min<Millis>(options.retry_backoff * factor, options.retry_backoff_max);
}

}  // namespace baton::client

void baton::ParallelConsumerOptions::set(std::string_view name, std::string_view value) {
  if (!trim(name).starts_with("parallel.")) return consumer.set(name, value);
  client::table_of(*this).set(name, value);
}

void baton::ProcessorOptions::set(std::string_view name, std::string_view value) {
  constexpr std::string_view kProducerPrefix = "producer.";
  name = trim(name);
  if (name.starts_with(kProducerPrefix)) return producer.set(name.substr(kProducerPrefix.size()), value);
  const client::PropertyTable own = client::table_of(*this);
  own.has(name) ? own.set(name, value) : consumer.set(name, value);
}
