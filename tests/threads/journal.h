#pragma once

#include <baton/consumer_pool.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "tests/support/eventually.h"
#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {

// The records that handlers have finished. Thread-safe.
class Journal {
 public:
  void note(const Record& record) {
    const std::lock_guard lock(mutex_);
    offsets_[record.topic_partition()].push_back(record.offset());
    by_key_[std::string(record.key())].push_back(record.offset());
    ++size_;
  }
  RecordHandler handler() {
    return [this](const Record& record) { note(record); };
  }

  [[nodiscard]] bool reaches(std::size_t count) const {
    return eventually([&] { return size_ >= count; });
  }
  // In the order in which they finished.
  OffsetList of(const TopicPartition& where) {
    const std::lock_guard lock(mutex_);
    return offsets_[where];
  }
  OffsetList sorted(const TopicPartition& where) {
    OffsetList offsets = of(where);
    std::ranges::sort(offsets);
    return offsets;
  }
  // For records of one partition.
  bool is_ordered_by_key() {
    const std::lock_guard lock(mutex_);
    return std::ranges::all_of(by_key_, [](const auto& key) { return std::ranges::is_sorted(key.second); });
  }

 private:
  std::mutex mutex_;
  std::map<TopicPartition, OffsetList> offsets_;
  std::map<std::string, OffsetList> by_key_;
  std::atomic<std::size_t> size_ = 0;
};

// Holds up handlers until the test lets them go on.
class Gate {
 public:
  void pass() {
    ++arrivals_;
    static_cast<void>(eventually([this] { return is_open_.load(); }));
  }
  void open() { is_open_ = true; }
  [[nodiscard]] bool holds(int count) const {
    return eventually([&] { return arrivals_ >= count; });
  }

 private:
  std::atomic<int> arrivals_ = 0;
  std::atomic<bool> is_open_ = false;
};

}  // namespace baton::test::consuming
