// Measures what the lanes of a view gain, and what its filter costs. docs/performance.md has the method.
#include <baton/testing.h>
#include <sched.h>

#include <cstdio>
#include <system_error>

#include "tools/benchmarks/keyed_work.h"

namespace baton::benchmark {
namespace {

constexpr int kLanes = 16;
constexpr unsigned kKeys = 10'000;
constexpr int kRecordsForEachConsumer = 2000;

constexpr int kScannedRecords = 4'000'000;
constexpr std::size_t kScannedValueBytes = 200;
constexpr int kOneIn = 100;
constexpr int kScanRounds = 5;

// Each consumer has a thread of its own. The records are written once the group has formed.
double measure_group(const std::string& broker, int consumers) {
  const std::string source = fmt::format("work-for-{}", consumers);
  const std::string topic = consumers == 1 ? source : source + "-lanes";
  Admin admin({.brokers = {broker}});
  admin.create_topic({.name = source, .partitions = 1});
  if (topic != source) admin.create_view(topic, {.source = source, .lanes = consumers});

  const int records = consumers * kRecordsForEachConsumer;
  Run run(records);
  ConsumerPool pool({.brokers = {broker}, .group = topic}, {{topic, consumers}},
                    [&run](const Record& record) { run.handle(record); });
  const auto wait_until = [](const auto& condition) {
    while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  };
  wait_until([&] {
    return std::ranges::any_of(admin.list_consumer_groups(), [&](const ConsumerGroupListing& group) {
      return group.group == topic && group.member_count == consumers && group.state == GroupState::kStable;
    });
  });
  fill(broker, source, records, kKeys);
  wait_until([&] { return run.is_done(); });
  pool.close();
  return run.records_per_second();
}

void measure_lanes() {
  const testing::Broker broker;
  const double alone = measure_group(broker.address(), 1);
  const double together = measure_group(broker.address(), kLanes);
  fmt::print(
      "lanes: 1 consumer {:.0f} records/s, {} consumers {:.0f}: {:.1f} times as fast, each key in order\n",
      alone, kLanes, together, together / alone);
}

struct Reading {
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  double seconds = 0;
};

Reading read_to_end(const std::string& broker, const std::string& topic) {
  Consumer consumer({.brokers = {broker}});
  const TopicPartition where{topic, 0};
  consumer.end_offsets({where});  // Connects.
  Reading reading;
  const Clock::time_point began = Clock::now();
  consumer.assign({where});
  while (consumer.position(where) < kScannedRecords)
    reading.records += std::ssize(consumer.poll(std::chrono::milliseconds(1)));
  reading.seconds = std::chrono::duration<double>(Clock::now() - began).count();
  reading.bytes = consumer.metrics().bytes_fetched_total;
  return reading;
}

void fill_events(const std::string& broker) {
  Admin({.brokers = {broker}}).create_topic({.name = "events", .partitions = 1});
  Producer producer({.brokers = {broker}});
  const std::string value(kScannedValueBytes, 'v');
  for (int number = 0; number < kScannedRecords; ++number) {
    producer.send({.topic = "events",
                   .key = std::to_string(number % kKeys),
                   .value = value,
                   .headers = {{"type", number % kOneIn == 0 ? "order.paid" : "page.viewed"}}});
  }
  producer.close();
}

// Holds for the threads and processes that this thread starts from now on.
void keep_to_one_core() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0)
    throw std::system_error(errno, std::generic_category(), "sched_setaffinity");
}

void measure_scan() {
  testing::Broker broker;
  fill_events(broker.address());
  keep_to_one_core();
  broker.restart();
  const Reading source = read_to_end(broker.address(), "events");

  Admin admin({.brokers = {broker.address()}});
  std::vector<Reading> rounds;
  for (int round = 0; round < kScanRounds; ++round) {
    const std::string view = fmt::format("orders-{}", round);  // A new one has nothing in the cache.
    admin.create_view(view, {.source = "events", .match = {"header.type=order.*"}});
    rounds.push_back(read_to_end(broker.address(), view));
    if (rounds.back().records != kScannedRecords / kOneIn) {
      throw std::runtime_error(fmt::format("the view gave {} records", rounds.back().records));
    }
  }
  std::ranges::sort(rounds, {}, &Reading::seconds);
  const auto millions = [](const Reading& reading) { return kScannedRecords / reading.seconds / 1e6; };
  const Reading& median = rounds[kScanRounds / 2];
  fmt::print(
      "scan: {:.2f}% of the source's bytes sent; {:.1f} million records/s on one core ({:.1f} to {:.1f})\n",
      100.0 * static_cast<double>(median.bytes) / static_cast<double>(source.bytes), millions(median),
      millions(rounds.back()), millions(rounds.front()));
}

}  // namespace
}  // namespace baton::benchmark

int main(int argc, char** /*argv*/) {
  return baton::benchmark::run_main("views", argc, [] {
    baton::benchmark::measure_lanes();
    baton::benchmark::measure_scan();
  });
}
