#pragma once

#include <baton/queue_consumer.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

namespace client {
class WorkerPoolCore;
}

struct WorkerPoolOptions {
  // It needs a queue. Each thread takes one job at a time, whatever max_poll_records says.
  QueueConsumerOptions consumer{};
  // workers: how many threads run the handler.
  int workers = 8;

  // Any name but the above is the consumer's.
  void set(std::string_view name, std::string_view value);
};

// For a handler to throw: the job is to be retried after `delay`, instead of the queue's pause.
class RetryAfter : public std::runtime_error {
 public:
  explicit RetryAfter(std::chrono::milliseconds delay, const std::string& reason = "its worker put it off")
      : std::runtime_error(reason), delay_(delay) {}

  std::chrono::milliseconds delay() const noexcept { return delay_; }

 private:
  std::chrono::milliseconds delay_;
};

// For a handler to throw: no retry would help, so the job is to become a dead letter now.
class Reject : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Does one job. It is called on several threads at once.
using JobHandler = std::function<void(const Job& job)>;

// Runs a handler on a queue's jobs, on threads of its own. A handler that returns accepts its job. One that
// throws releases it, and the exception's message is kept for the dead letter. A job's lock is renewed for as
// long as its handler runs.
//
//   baton::WorkerPool pool({.consumer = {.queue = "mailer"}, .workers = 32}, {"mails"},
//                          [](const baton::Job& job) { send_mail(job.value()); });
//   pool.wait();
//
// A job can run twice: after a crash, or if the pool loses touch with the broker.
class WorkerPool {
 public:
  // Starts the threads. Throws kInvalidConfig.
  WorkerPool(WorkerPoolOptions options, std::vector<std::string> topics, JobHandler handler);
  // Calls close(), and logs what that would throw.
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  // Asks it to finish and acknowledge the jobs that are running, and then leave. Does not wait. Safe from any
  // thread, from the handler and from a signal handler.
  void stop() noexcept;
  // Returns once it has ended, after stop() or because the broker refuses it. Throws that refusal, once. Not
  // for the handler (kIllegalState).
  void wait();
  // stop(), then wait().
  void close();

 private:
  std::unique_ptr<client::WorkerPoolCore> core_;
};

}  // namespace baton
