#pragma once

#include <atomic>
#include <memory>

#include "client/logger.h"
#include "client/net/loop.h"
#include "client/queues/job_board.h"

namespace baton::client {

class WorkStreams;

inline constexpr Millis kMaxRetryDelay = std::chrono::days(7);

// One worker of a queue, as the application's threads use it. Thread-safe. The calls throw as those of
// QueueConsumer do.
class QueueCore {
 public:
  QueueCore(QueueConsumerOptions options, std::vector<std::string> topics, bool renews_locks);
  ~QueueCore();

  const QueueConsumerOptions& options() const { return options_; }
  const Logger& log() const { return log_; }

  // After stop() it returns nothing, at once.
  std::vector<Job> poll(std::size_t count, Instant deadline);
  void acknowledge(const Job& job, JobAcknowledgement::Type type, std::string_view reason = {},
                   std::optional<Millis> delay = std::nullopt);
  Status commit();
  Status close();

  // These two are safe in a signal handler.
  void wakeup() noexcept { board_.monitor.wake(); }
  void stop() noexcept;
  bool is_stopped() const { return is_stopped_; }

 private:
  // Has the loop look at the board. Call it with the lock held.
  void stir(bool is_urgent = false);

  const QueueConsumerOptions options_;
  const Logger log_;
  Loop& loop_ = Loop::pick();
  JobBoard board_;
  std::unique_ptr<WorkStreams> streams_;
  std::atomic<bool> is_stopped_ = false;

  // Under the board's lock.
  bool is_closed_ = false;
  bool is_stirred_ = false;
  bool is_urgent_ = false;
};

}  // namespace baton::client
