#include "tests/faults/queue_load.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/faults/client_thread.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

constexpr std::int64_t kJobKeys = 31;
constexpr int kQueueWorkers = 3;

bool is_to_be_rejected(std::int64_t number) { return number % 40 == 39; }

std::int64_t number_of(const Record& job) { return std::stoll(std::string(job.value())); }

}  // namespace

QueueLoad::QueueLoad(std::vector<std::string> brokers, const std::string& order)
    : brokers_(std::move(brokers)), admin_({.brokers = brokers_}) {
  admin_.create_topic({.name = "jobs", .partitions = 3, .configs = {{"segment.bytes", "4096"}}});
  admin_.create_queue({"doers",
                       {"jobs"},
                       {{"share.order", order},
                        {"share.delivery.count.limit", "10000"},
                        {"share.record.lock.duration.ms", "1500"},
                        {"share.retry.backoff.ms", "20"},
                        {"share.retry.backoff.max.ms", "100"}}});
  producer_ = client_thread(std::bind_front(&QueueLoad::produce, this), mutex_, violations_);
  for (int started = 0; started < kQueueWorkers; ++started)
    workers_.push_back(client_thread(std::bind_front(&QueueLoad::work, this), mutex_, violations_));
}

void QueueLoad::produce(const std::stop_token& stop) {
  Producer producer({.brokers = brokers_, .max_block = kPatience, .log = say_nothing});
  for (std::int64_t number = 0; !stop.stop_requested(); ++number) {
    producer
        .send({.topic = "jobs", .key = std::to_string(number % kJobKeys), .value = std::to_string(number)})
        .get();
    std::this_thread::sleep_for(Millis(10));
    const std::scoped_lock lock(mutex_);
    ++produced_;
  }
}

void QueueLoad::work(const std::stop_token& stop) {
  QueueConsumer worker({.brokers = brokers_, .queue = "doers", .max_poll_records = 5, .log = say_nothing},
                       {"jobs"});
  while (!stop.stop_requested()) {
    for (const Job& job : worker.poll(Millis(100))) handle(worker, job);
  }
}

// A delivery can arrive after its lock has expired. Only a confirmation proves that the worker held the job.
void QueueLoad::handle(QueueConsumer& worker, const Job& job) {
  const std::int64_t number = number_of(job);
  const bool is_first = job.delivery_count() == 1;
  const bool is_abandoned = is_first && number % 97 == 0;
  const bool is_released = is_first && number % 7 == 0;
  std::unique_lock lock(mutex_);
  if (number >= kJobKeys && !claimed_finished_.contains(number - kJobKeys))
    violations_.push_back(
        fmt::format("out of order: {} came before {} was finished", number, number - kJobKeys));
  std::int64_t& latest = latest_of_key_[std::string(job.key())];
  latest = std::max(latest, number);
  const bool was_overtaken = latest > number;
  const bool was_accepted = accepted_.contains(number);
  if (is_abandoned) return;
  if (!is_released) claimed_finished_.insert(number);
  lock.unlock();

  if (is_released) {
    worker.release(job);
  } else {
    is_to_be_rejected(number) ? worker.reject(job) : worker.accept(job);
  }
  try {
    worker.commit_sync();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInvalidRecordState || error.code() == ErrorCode::kTimedOut) return;
    throw;
  }
  lock.lock();
  if (was_accepted) violations_.push_back(fmt::format("repeated job: {}", number));
  if (was_overtaken)
    violations_.push_back(fmt::format("out of order: {} was held after a later job", number));
  if (!is_released && !is_to_be_rejected(number)) accepted_.insert(number);
}

std::size_t QueueLoad::accepted_count() const {
  const std::scoped_lock lock(mutex_);
  return accepted_.size();
}

std::vector<std::string> QueueLoad::conclude() {
  producer_ = {};
  REQUIRE(eventually([&] {
    const QueueDescription queue = admin_.describe_queue("doers");
    return queue.troubled_partitions == 0 && queue.jobs.unfinished() == 0;
  }));
  workers_.clear();
  const std::set<std::int64_t> dead = dead_letters();
  for (std::int64_t number = 0; number < produced_; ++number) {
    if (!(is_to_be_rejected(number) ? dead : claimed_finished_).contains(number))
      violations_.push_back(fmt::format("lost job: {}", number));
  }
  return violations_;
}

std::set<std::int64_t> QueueLoad::dead_letters() {
  std::set<std::int64_t> numbers;
  if (!std::ranges::any_of(claimed_finished_, is_to_be_rejected)) return numbers;
  const std::vector<TopicPartition> partitions{{"dlq.doers", 0}, {"dlq.doers", 1}, {"dlq.doers", 2}};
  Consumer consumer({.brokers = brokers_});
  consumer.assign(partitions);
  const auto ends = consumer.end_offsets(partitions);
  REQUIRE(eventually([&] {
    for (const Record& letter : consumer.poll(Millis(100))) numbers.insert(number_of(letter));
    return std::ranges::all_of(ends,
                               [&](const auto& end) { return consumer.position(end.first) >= end.second; });
  }));
  return numbers;
}

}  // namespace baton::test
