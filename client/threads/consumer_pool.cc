#include <baton/consumer.h>
#include <baton/consumer_pool.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "client/logger.h"
#include "client/threads/options.h"
#include "client/threads/polling.h"
#include "client/threads/thread_group.h"

namespace baton {
namespace client {

namespace {

// Moves each partition back to its first record in `unfinished`, so that no commit covers those.
void rewind(Consumer& consumer, std::span<const Record> unfinished) {
  const TopicPartition* previous = nullptr;
  for (const Record& record : unfinished) {
    const TopicPartition& where = record.topic_partition();
    if (previous == nullptr || *previous != where) consumer.seek(where, record.offset());
    previous = &where;
  }
}

}  // namespace

class PoolCore {
 public:
  PoolCore(const ConsumerOptions& options, const std::map<std::string, int>& threads, RecordHandler handler)
      : log_(options.client_id, options.log), handler_(std::move(handler)) {
    for (const auto& [topic, count] : threads) {
      for (int index = 0; index < count; ++index) {
        consumers_.emplace_back(member_options(options, topic, index)).subscribe({topic}, listener());
      }
    }
  }

  void start() {
    for (Consumer& consumer : consumers_) threads_.start([this, &consumer] { run(consumer); });
  }

  void stop() noexcept {
    if (stopping_.exchange(true)) return;
    for (Consumer& consumer : consumers_) consumer.wakeup();
  }

  ThreadGroup& threads() { return threads_; }

  std::vector<TopicPartition> assignment() const {
    const std::lock_guard lock(mutex_);
    std::vector<TopicPartition> all(owned_.begin(), owned_.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

 private:
  RebalanceListener listener() {
    const auto add = [this](const std::vector<TopicPartition>& partitions) {
      const std::lock_guard lock(mutex_);
      owned_.insert(partitions.begin(), partitions.end());
    };
    const auto remove = [this](const std::vector<TopicPartition>& partitions) {
      const std::lock_guard lock(mutex_);
      for (const TopicPartition& where : partitions) owned_.erase(owned_.find(where));
    };
    return {.on_partitions_revoked = remove, .on_partitions_assigned = add, .on_partitions_lost = remove};
  }

  void run(Consumer& consumer) {
    while (!stopping_) {
      const Records records = poll(consumer);
      std::span<const Record> unfinished(records.data(), records.size());
      while (!unfinished.empty() && !stopping_ && handle(unfinished.front())) {
        unfinished = unfinished.subspan(1);
      }
      rewind(consumer, unfinished);
    }
    consumer.close();
  }

  Records poll(Consumer& consumer) {
    try {
      return poll_until_woken(consumer);
    } catch (const Error&) {
      threads_.fail(std::current_exception());
      return {};
    }
  }

  bool handle(const Record& record) {
    try {
      handler_(record);
      return true;
    } catch (...) {
      threads_.fail(std::current_exception());
      return false;
    }
  }

  Logger log_;
  RecordHandler handler_;
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  // A partition is here twice while an evicted consumer has yet to notice.
  std::multiset<TopicPartition> owned_;
  std::deque<Consumer> consumers_;
  ThreadGroup threads_{log_, [this] { stop(); }};
};

}  // namespace client

ConsumerPool::ConsumerPool(ConsumerOptions options, const std::map<std::string, int>& threads,
                           RecordHandler handler) {
  options = client::checked(std::move(options), threads, handler);
  core_ = std::make_unique<client::PoolCore>(options, threads, std::move(handler));
  core_->start();
}

ConsumerPool::~ConsumerPool() { core_->threads().end(); }

void ConsumerPool::stop() noexcept { core_->stop(); }

void ConsumerPool::wait() { core_->threads().wait(); }

void ConsumerPool::close() {
  stop();
  wait();
}

std::vector<TopicPartition> ConsumerPool::assignment() const { return core_->assignment(); }

}  // namespace baton
