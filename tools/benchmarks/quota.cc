// Measures how well a quota holds, and what a throttled client costs its neighbour. docs/performance.md has
// the method.
#include <baton/testing.h>

#include <future>

#include "tools/benchmarks/keyed_work.h"
#include "tools/load/sdk_clients.h"
#include "tools/load/workloads.h"

namespace baton::benchmark {
namespace {

constexpr double kQuotaBytesPerSecond = 10e6;
constexpr load::Seconds kDuration{20};
constexpr int kRounds = 3;

std::unique_ptr<load::Clients> clients_of(const testing::Broker& broker, const std::string& name) {
  return load::sdk_clients(name, {.brokers = {broker.address()}, .client_id = name},
                           {.brokers = {broker.address()}, .client_id = name});
}

double neighbours_p99(const testing::Broker& broker) {
  return load::measure_latency(*clients_of(broker, "neighbour"), {.duration = kDuration}).at({"p99", 0.99});
}

void measure_round() {
  const testing::Broker broker;
  Admin admin({.brokers = {broker.address()}});
  for (const char* topic : {"greedy", "neighbour"}) admin.create_topic({.name = topic, .partitions = 1});
  admin.alter_quota(
      {.entity = {.client_id = "greedy"},
       .set = {{kProducerByteRate, kQuotaBytesPerSecond}, {kConsumerByteRate, kQuotaBytesPerSecond}}});
  fmt::print("the neighbour's p99 alone: {:.2f} ms\n", neighbours_p99(broker));
  const auto beside = [&](std::string_view activity, const std::function<load::Totals()>& work) {
    std::future<load::Totals> greedy = std::async(std::launch::async, work);
    const double p99 = neighbours_p99(broker);
    fmt::print("  beside a client that {} at {:.1f}% of its quota: {:.2f} ms\n", activity,
               100 * greedy.get().bytes_per_second() / kQuotaBytesPerSecond, p99);
  };
  beside("writes", [&] { return load::produce(*clients_of(broker, "greedy"), {.duration = kDuration}); });
  beside("reads", [&] { return load::consume(*clients_of(broker, "greedy"), {}).totals; });
}

}  // namespace
}  // namespace baton::benchmark

int main(int argc, char** /*argv*/) {
  return baton::benchmark::run_main("quota", argc, [] {
    for (int round = 0; round < baton::benchmark::kRounds; ++round) baton::benchmark::measure_round();
  });
}
