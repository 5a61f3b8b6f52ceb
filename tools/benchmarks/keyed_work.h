#pragma once

#include <baton/baton.h>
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
#include <unordered_set>
#include <vector>

// Keyed records in one partition, and a slow handler for them.
namespace baton::benchmark {

using Clock = std::chrono::steady_clock;

inline constexpr std::chrono::milliseconds kHandlerTime{5};

// The handler, and the checks on how it was called. Thread-safe.
class Run {
 public:
  explicit Run(int records) : remaining_(records) {}

  void handle(const Record& record) {
    const Clock::time_point began = Clock::now();
    std::this_thread::sleep_for(kHandlerTime);
    const std::lock_guard lock(mutex_);
    Key& key = keys_[std::string(record.key())];
    if (record.offset() <= key.offset || began < key.ended) ++out_of_order_;
    key = {record.offset(), Clock::now()};
    first_began_ = std::min(first_began_, began);
    last_ended_ = key.ended;
    if (!handled_.insert(record.offset()).second) ++repeated_;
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
    if (repeated_ > 0 || remaining_ != 0) throw std::runtime_error("records were skipped or repeated");
    const std::chrono::duration<double> elapsed = last_ended_ - first_began_;
    return static_cast<double>(handled_.size()) / elapsed.count();
  }

 private:
  // Its last record.
  struct Key {
    Offset offset = kNoOffset;
    Clock::time_point ended{};
  };

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Key> keys_;
  std::unordered_set<Offset> handled_;
  int remaining_;
  int repeated_ = 0;
  int out_of_order_ = 0;
  Clock::time_point first_began_ = Clock::time_point::max();
  Clock::time_point last_ended_;
};

// Returns the key of each record.
inline std::vector<std::string> fill(const std::string& broker, const std::string& topic, int records,
                                     unsigned keys, std::size_t value_bytes = 100) {
  Producer producer({.brokers = {broker}});
  std::mt19937 random(1);
  const std::string value(value_bytes, 'v');
  std::vector<std::string> sent;
  while (std::ssize(sent) < records)
    producer.send(
        {.topic = topic, .key = sent.emplace_back(fmt::format("key-{}", random() % keys)), .value = value});
  producer.close();
  return sent;
}

// The whole of main() for a benchmark that takes no arguments.
inline int run_main(std::string_view name, int argc, void (*measure)()) {
  if (argc != 1) {
    fmt::print(stderr, "{}_benchmark takes no arguments\n", name);
    return 2;
  }
  try {
    measure();
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}_benchmark: {}\n", name, error.what());
    return 1;
  }
}

}  // namespace baton::benchmark
