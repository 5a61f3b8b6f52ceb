// Compares ParallelConsumer with a plain Consumer on one partition, with a handler that sleeps.
#include <baton/baton.h>
#include <baton/testing.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kKeys = 1000;
constexpr int kWorkers = 64;
constexpr std::chrono::milliseconds kHandlerTime{5};
// About five seconds of work for each.
constexpr int kPlainRecords = 1000;
constexpr int kParallelRecords = kPlainRecords * kWorkers;
constexpr std::size_t kValueBytes = 100;

// The handler, and the checks on how it was called. Thread-safe.
class Run {
 public:
  explicit Run(int records) : times_handled_(records), remaining_(records) {}

  void handle(const baton::Record& record) {
    const Clock::time_point began = Clock::now();
    std::this_thread::sleep_for(kHandlerTime);
    const std::lock_guard lock(mutex_);
    Key& key = keys_[std::string(record.key())];
    if (record.offset() <= key.offset || began < key.ended) ++out_of_order_;
    key = {record.offset(), Clock::now()};
    first_began_ = std::min(first_began_, began);
    last_ended_ = key.ended;
    ++times_handled_.at(record.offset());
    --remaining_;
  }

  bool is_done() const {
    const std::lock_guard lock(mutex_);
    return remaining_ <= 0;
  }

  // From the start of the first record to the end of the last. Throws if a check has failed.
  double records_per_second() const {
    const std::lock_guard lock(mutex_);
    if (out_of_order_ > 0)
      throw std::runtime_error(fmt::format("{} records were out of order", out_of_order_));
    if (std::ranges::count(times_handled_, 1) != std::ssize(times_handled_)) {
      throw std::runtime_error("records were skipped or repeated");
    }
    const std::chrono::duration<double> elapsed = last_ended_ - first_began_;
    return static_cast<double>(times_handled_.size()) / elapsed.count();
  }

 private:
  // Its last record.
  struct Key {
    baton::Offset offset = baton::kNoOffset;
    Clock::time_point ended{};
  };

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Key> keys_;
  std::vector<int> times_handled_;
  int remaining_;
  int out_of_order_ = 0;
  Clock::time_point first_began_ = Clock::time_point::max();
  Clock::time_point last_ended_;
};

void consume_plainly(const baton::ConsumerOptions& options, const std::string& topic, Run& run) {
  baton::Consumer consumer(options);
  consumer.subscribe({topic});
  while (!run.is_done()) {
    for (const baton::Record& record : consumer.poll(std::chrono::seconds(1))) run.handle(record);
  }
  consumer.close();
}

void consume_in_parallel(const baton::ConsumerOptions& options, const std::string& topic, Run& run) {
  baton::ParallelConsumer consumer({.consumer = options, .workers = kWorkers}, {topic},
                                   [&run](const baton::Record& record) { run.handle(record); });
  while (!run.is_done()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  consumer.close();
}

void fill(const std::string& broker, const std::string& topic, int records) {
  baton::Producer producer({.brokers = {broker}});
  std::mt19937 random(1);
  const std::string value(kValueBytes, 'v');
  for (int sent = 0; sent < records; ++sent) {
    producer.send({.topic = topic, .key = fmt::format("key-{}", random() % kKeys), .value = value});
  }
  producer.close();
}

// Uses a topic and a group of its own, and deletes both.
double measure(const std::string& broker, int records, decltype(consume_plainly) consume) {
  const std::string name = fmt::format("benchmark-{:08x}", std::random_device()());
  baton::Admin admin({.brokers = {broker}});
  admin.create_topic({.name = name, .partitions = 1});
  fill(broker, name, records);

  Run run(records);
  consume({.brokers = {broker}, .group = name}, name, run);
  admin.delete_consumer_group(name);
  admin.delete_topic(name);
  return run.records_per_second();
}

}  // namespace

int main(int argc, char** /*argv*/) {
  if (argc != 1) {
    fmt::print(stderr, "parallel_consumer_benchmark takes no arguments\n");
    return 2;
  }
  try {
    const baton::testing::Broker broker;
    const double plain = measure(broker.address(), kPlainRecords, consume_plainly);
    fmt::print("Consumer:         {:6.0f} records/s\n", plain);
    const double parallel = measure(broker.address(), kParallelRecords, consume_in_parallel);
    fmt::print("ParallelConsumer: {:6.0f} records/s\n", parallel);
    fmt::print("{:.1f} times as fast; every record was handled once, and each key in order\n",
               parallel / plain);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "parallel_consumer_benchmark: {}\n", error.what());
    return 1;
  }
}
