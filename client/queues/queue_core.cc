#include "client/queues/queue_core.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "client/errors.h"
#include "client/properties.h"
#include "client/queues/work_streams.h"

namespace baton::client {
namespace {

constexpr std::size_t kMaxReasonBytes = 1000;
// A node that has not seen the close by then takes the end of the connection for a crash.
constexpr Millis kLongestFarewell{2000};

QueueConsumerOptions checked_for_worker(QueueConsumerOptions options,
                                        const std::vector<std::string>& topics) {
  properties_of(options).check();
  if (options.queue.empty()) raise(ErrorCode::kInvalidConfig, "a worker needs a queue (group.id)");
  if (topics.empty()) raise(ErrorCode::kInvalidConfig, "a worker needs at least one topic");
  for (const std::string& topic : topics) value_or_raise(check_topic_name(topic));
  return options;
}

}  // namespace

PropertyTable properties_of(QueueConsumerOptions& options) {
  PropertyTable table = PropertyTable::common(options);
  table.add("group.id", options.queue);
  table.add("max.poll.records", options.max_poll_records, 1);
  table.add("default.api.timeout.ms", options.default_api_timeout, Millis(1));
  return table;
}

QueueCore::QueueCore(QueueConsumerOptions options, std::vector<std::string> topics, bool renews_locks)
    : options_(checked_for_worker(std::move(options), topics)),
      log_(options_.client_id, options_.log),
      board_(renews_locks, options_.default_api_timeout),
      streams_(std::make_unique<WorkStreams>(loop_, options_, std::move(topics), board_)) {
  loop_.post([this] { streams_->start(); });
}

QueueCore::~QueueCore() {
  if (const Status closed = close(); !closed) log_.error("{}", closed.error().message);
  loop_.run([this] { streams_.reset(); });
}

std::vector<Job> QueueCore::poll(std::size_t count, Instant deadline) {
  Lock lock = board_.monitor.lock();
  board_.begin_poll(count);
  if (!is_closed_) stir();
  std::optional<Failure> failure;
  while (!is_stopped_) {
    failure = is_closed_ ? Failure{ErrorCode::kClosed, "the consumer is closed"} : board_.refusal;
    if (!failure && board_.monitor.take_wakeup() && !is_stopped_)
      failure = {ErrorCode::kWakeup, "the poll was woken up"};
    if (failure || is_stopped_ || board_.has_jobs() || steady_now() >= deadline) break;
    board_.monitor.wait_until(lock, deadline);
  }
  const bool takes_jobs = !failure && !is_stopped_;
  std::vector<Job> jobs = board_.end_poll(count, takes_jobs, steady_now());
  if (is_stopped_) {
    board_.stop_taking(steady_now());
    board_.monitor.notify();
  }
  if (failure) raise(*failure);
  return jobs;
}

void QueueCore::acknowledge(const Job& job, JobAcknowledgement::Type type, std::string_view reason,
                            std::optional<Millis> delay) {
  if (delay > kMaxRetryDelay) raise(ErrorCode::kInvalidArgument, "a retry can be put off by at most 7 days");
  if (delay) delay = std::max(*delay, Millis::zero());
  reason = reason.substr(0, kMaxReasonBytes);
  const Lock lock = board_.monitor.lock();
  if (is_closed_) raise(ErrorCode::kClosed, "the consumer is closed");
  board_.acknowledge({JobOrigin::of(job), job.offset(), job.delivery_count(), type,
                      is_utf8(reason) ? std::string(reason) : printable(reason), delay},
                     steady_now());
  stir();
}

Status QueueCore::commit() {
  Lock lock = board_.monitor.lock();
  const std::uint64_t last = board_.last_number();
  stir(/*is_urgent=*/true);
  while (!board_.is_settled_up_to(last)) {
    if (board_.refusal) return std::unexpected(*board_.refusal);
    board_.monitor.wait_until(lock, kNever);
  }
  return board_.take_failure();
}

Status QueueCore::close() {
  {
    const Lock lock = board_.monitor.lock();
    if (std::exchange(is_closed_, true)) return {};
    board_.stop_taking(steady_now());
    board_.monitor.notify();
  }
  const Status committed = commit();
  std::ignore = await<void>(loop_, [this](Callback<void> done) {
    streams_->close(deadline_after(kLongestFarewell), std::move(done));
    return Pending();
  });
  return committed;
}

void QueueCore::stop() noexcept {
  if (!is_stopped_.exchange(true)) wakeup();
}

void QueueCore::stir(bool is_urgent) {
  is_urgent_ = is_urgent_ || is_urgent;
  if (std::exchange(is_stirred_, true)) return;
  loop_.post([this] {
    Lock lock = board_.monitor.lock();
    is_stirred_ = false;
    const bool must_hurry = std::exchange(is_urgent_, false);
    lock.unlock();
    streams_->send(must_hurry);
  });
}

}  // namespace baton::client
