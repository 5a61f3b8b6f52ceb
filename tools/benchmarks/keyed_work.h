#pragma once

#include <baton/baton.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

// Keyed records in one partition, and a slow handler for them.
namespace baton::benchmark {

using Clock = std::chrono::steady_clock;

inline constexpr std::chrono::milliseconds kHandlerTime{5};

// The handler, and the checks on how it was called. Thread-safe.
class Run {
 public:
  explicit Run(int records) : times_handled_(records), remaining_(records) {}

  void handle(const Record& record) {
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
    Offset offset = kNoOffset;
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

inline void fill(const std::string& broker, const std::string& topic, int records, unsigned keys) {
  Producer producer({.brokers = {broker}});
  std::mt19937 random(1);
  const std::string value(100, 'v');
  for (int sent = 0; sent < records; ++sent) {
    producer.send({.topic = topic, .key = fmt::format("key-{}", random() % keys), .value = value});
  }
  producer.close();
}

}  // namespace baton::benchmark
