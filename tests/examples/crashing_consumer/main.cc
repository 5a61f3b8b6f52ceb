// Usage: crashing_consumer PATTERN CRASH_POINT DATABASE [OPTION=VALUE]...
//
// Reads the topic "orders" under one commit pattern. To process a record is to print its value.
//
// A crash point is a step and a record's value, such as "processed 5". The thread that reaches it says so and
// stands still, for the test to kill the process. A line on standard input sends it on to that point instead.

#include <baton/baton.h>
#include <baton/parallel_consumer.h>

#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "client/examples/database.h"
#include "client/examples/example.h"

namespace {

using baton::Consumer;
using baton::Record;
using baton::Records;
using std::chrono_literals::operator""ms;
using Partitions = std::vector<baton::TopicPartition>;

// Makes every poll as full as max.poll.records allows.
void wait_for_prefetch(const Consumer& consumer, const Partitions& partitions) {
  for (const baton::TopicPartition& where : partitions) {
    while (!consumer.current_lag(where)) std::this_thread::sleep_for(1ms);
  }
}

class Patterns {
 public:
  Patterns(baton::ConsumerOptions options, std::string crash_point, std::string database_path)
      : options_(std::move(options)),
        database_path_(std::move(database_path)),
        crash_point_(std::move(crash_point)) {}

  void automatic() {
    for_each_poll([&](Consumer&, const Records& records) { process_all(records); });
  }

  void commit_after() {
    options_.enable_auto_commit = false;
    for_each_poll([&](Consumer& consumer, const Records& records) {
      process_all(records);
      consumer.commit_sync();
      reach("committed", last_of(records));
    });
  }

  void commit_before() {
    options_.enable_auto_commit = false;
    for_each_poll([&](Consumer& consumer, const Records& records) {
      consumer.commit_sync();
      reach("committed", last_of(records));
      process_all(records);
    });
  }

  void per_partition() {
    options_.enable_auto_commit = false;
    for_each_poll([&](Consumer& consumer, const Records& records) {
      for (const baton::TopicPartition& where : records.partitions()) {
        process_all(records.records(where));
        consumer.commit_sync({{where, {.offset = records.records(where).back().offset() + 1}}});
      }
    });
  }

  void asynchronous() {
    options_.enable_auto_commit = false;
    for_each_poll([&](Consumer& consumer, const Records& records) {
      process_all(records);
      consumer.commit_async();
    });
  }

  void handed_to_threads() {
    std::future<void> backlog;
    for_each_poll([&](Consumer&, const Records& records) {
      backlog = std::async(std::launch::async, [this, records, earlier = std::move(backlog)] {
        if (earlier.valid()) earlier.wait();
        process_all(records);
      });
    });
  }

  // For a topic of one partition.
  void offsets_with_results() {
    example::Database database(database_path_);
    database.run("CREATE TABLE IF NOT EXISTS results (value INTEGER, next_offset INTEGER)");
    const auto store = [&](Consumer& consumer, const Records& records) {
      database.run("BEGIN");
      for (const Record& record : records) {
        database.run("INSERT INTO results VALUES (?, ?)", record.value(), record.offset() + 1);
        process(record);
      }
      database.run("COMMIT");
      reach("stored", last_of(records));
      consumer.commit_sync();
    };
    options_.enable_auto_commit = false;
    for_each_poll(store, database.run("SELECT coalesce(max(next_offset), 0) FROM results").front());
  }

  void sliding_window() {
    baton::ParallelConsumer({.consumer = options_, .workers = 4}, {"orders"}, [this](const Record& record) {
      process(record);
    }).wait();
  }

 private:
  static const Record& last_of(const Records& records) { return records[records.size() - 1]; }

  void for_each_poll(const std::function<void(Consumer&, const Records&)>& handle,
                     baton::Offset start = baton::kNoOffset) {
    Consumer consumer(options_);
    const auto on_assigned = [&](const Partitions& partitions) {
      for (const baton::TopicPartition& where : partitions) {
        if (start != baton::kNoOffset) consumer.seek(where, start);
      }
      wait_for_prefetch(consumer, partitions);
    };
    consumer.subscribe({"orders"}, {.on_partitions_assigned = on_assigned});
    while (true) {
      const Records records = consumer.poll(100ms);
      if (records.empty()) continue;
      reach("polled", last_of(records));
      handle(consumer, records);
    }
  }

  void process_all(std::span<const Record> records) {
    for (const Record& record : records) process(record);
  }

  void process(const Record& record) {
    example::print(std::string(record.value()));
    reach("processed", record);
  }

  void reach(const std::string& step, const Record& record) {
    std::string point = step + " " + std::string(record.value());
    std::unique_lock lock(mutex_);
    if (point != crash_point_) return;
    lock.unlock();
    std::cerr << "reached " + point + "\n";
    std::getline(std::cin, point);
    lock.lock();
    crash_point_ = point;
  }

  baton::ConsumerOptions options_;
  const std::string database_path_;
  std::mutex mutex_;
  std::string crash_point_;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  baton::ConsumerOptions options;
  for (std::size_t index = 3; index < arguments.size(); ++index) {
    const std::string& option = arguments[index];
    options.set(option.substr(0, option.find('=')), option.substr(option.find('=') + 1));
  }
  const std::map<std::string, void (Patterns::*)()> by_name = {
      {"automatic", &Patterns::automatic},
      {"commit-after", &Patterns::commit_after},
      {"commit-before", &Patterns::commit_before},
      {"per-partition", &Patterns::per_partition},
      {"asynchronous", &Patterns::asynchronous},
      {"handed-to-threads", &Patterns::handed_to_threads},
      {"offsets-with-results", &Patterns::offsets_with_results},
      {"sliding-window", &Patterns::sliding_window}};
  std::invoke(by_name.at(arguments.at(0)), Patterns(options, arguments.at(1), arguments.at(2)));
} catch (const std::exception& error) {
  return example::report(error);
}
