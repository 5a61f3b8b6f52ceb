#pragma once

#include <baton/client_options.h>
#include <baton/error.h>
#include <baton/record.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {
class QueueCore;
struct JobOrigin;
}  // namespace client

// Comments begin with the name that set() takes. client_options.h describes the common members. The order of
// jobs, their retries and their locks are settings of the queue, not of a worker.
struct QueueConsumerOptions {
  std::vector<std::string> brokers = {kDefaultBroker};
  // group.id: the queue's name. The first worker creates the queue.
  std::string queue{};
  std::string client_id = "baton-worker";
  // max.poll.records: the most jobs that one poll takes. All their locks start at once.
  int max_poll_records = 100;
  // default.api.timeout.ms: how long an acknowledgement is retried.
  std::chrono::milliseconds default_api_timeout = std::chrono::seconds(60);
  std::chrono::milliseconds request_timeout = std::chrono::seconds(30);
  LogHook log{};
  SecurityOptions security{};

  void set(std::string_view name, std::string_view value);
};

// A record that a worker holds, until it acknowledges it or its lock expires.
class Job : public Record {
 public:
  // How often it has been handed out, this time included.
  int delivery_count() const { return delivery_count_; }

 private:
  friend struct client::JobOrigin;
  Job(const Record& record, int delivery_count, std::shared_ptr<const client::JobOrigin> origin)
      : Record(record), delivery_count_(delivery_count), origin_(std::move(origin)) {}

  int delivery_count_;
  std::shared_ptr<const client::JobOrigin> origin_;
};

// Takes jobs from a queue, and acknowledges each one. Thread-safe. WorkerPool does the whole loop.
//
//   baton::QueueConsumer consumer({.queue = "mailer"}, {"mails"});
//   for (;;) {
//     for (const baton::Job& job : consumer.poll(1s)) send(job) ? consumer.accept(job) :
//     consumer.release(job);
//   }
//
// Nothing is acknowledged automatically: a job that is left alone is retried when its lock expires.
class QueueConsumer {
 public:
  // Throws kInvalidConfig, also without a queue or a topic. It connects in the background.
  QueueConsumer(QueueConsumerOptions options, std::vector<std::string> topics);
  // Calls close(), and logs what that would throw.
  ~QueueConsumer();
  QueueConsumer(const QueueConsumer&) = delete;
  QueueConsumer& operator=(const QueueConsumer&) = delete;

  // Returns as soon as there are jobs, or with none after `timeout`. It outlasts outages. Throws kWakeup,
  // kClosed, or why the broker refuses this worker.
  std::vector<Job> poll(std::chrono::milliseconds timeout);

  // These four do not wait. The acknowledgement is sent at once, and a warning is logged if it fails. They
  // throw kClosed.

  // The job is done.
  void accept(const Job& job);
  // The job is retried after the queue's pause, or after `delay`, which is at most 7 days. After its last
  // delivery it becomes a dead letter, with `reason` as the message.
  void release(const Job& job, std::string_view reason = {},
               std::optional<std::chrono::milliseconds> delay = std::nullopt);
  // The job becomes a dead letter now.
  void reject(const Job& job, std::string_view reason = {});
  // The job's lock starts anew.
  void renew(const Job& job);

  // Waits until the acknowledgements so far are durable. Throws the first failure since the last call:
  // kInvalidRecordState if a job was not held, or kTimedOut. Such a job may be handed out again.
  void commit_sync();

  // Makes a poll() that is waiting, or else the next one, throw kWakeup. Safe in a signal handler.
  void wakeup() noexcept;
  // Like commit_sync(). It then gives back the jobs that are still held, whose retries do not wait.
  void close();

 private:
  std::unique_ptr<client::QueueCore> core_;
};

}  // namespace baton
