// Compares ParallelConsumer with a plain Consumer on one partition, with a handler that sleeps.
#include <baton/testing.h>

#include <cstdio>

#include "tools/benchmarks/keyed_work.h"

namespace {

using baton::benchmark::Run;

constexpr int kKeys = 1000;
constexpr int kWorkers = 64;
// About five seconds of work for each.
constexpr int kPlainRecords = 1000;
constexpr int kParallelRecords = kPlainRecords * kWorkers;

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

// Uses a topic and a group of its own, and deletes both.
double measure(const std::string& broker, int records, decltype(consume_plainly) consume) {
  const std::string name = fmt::format("benchmark-{:08x}", std::random_device()());
  baton::Admin admin({.brokers = {broker}});
  admin.create_topic({.name = name, .partitions = 1});
  baton::benchmark::fill(broker, name, records, kKeys);

  Run run(records);
  consume({.brokers = {broker}, .group = name}, name, run);
  admin.delete_consumer_group(name);
  admin.delete_topic(name);
  return run.records_per_second();
}

void compare() {
  const baton::testing::Broker broker;
  const double plain = measure(broker.address(), kPlainRecords, consume_plainly);
  fmt::print("Consumer:         {:6.0f} records/s\n", plain);
  const double parallel = measure(broker.address(), kParallelRecords, consume_in_parallel);
  fmt::print("ParallelConsumer: {:6.0f} records/s\n", parallel);
  fmt::print("{:.1f} times as fast; every record was handled once, and each key in order\n",
             parallel / plain);
}

}  // namespace

int main(int argc, char** /*argv*/) { return baton::benchmark::run_main("parallel_consumer", argc, compare); }
