// Measures what workers gain on one partition in key order. docs/performance.md has the method.
#include <baton/testing.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <cstdio>
#include <filesystem>

#include "tools/benchmarks/keyed_work.h"

namespace baton::benchmark {
namespace {

constexpr unsigned kKeys = 10'000;
constexpr int kWorkers = 64;
// About five seconds of work.
constexpr int kJobsForEachWorker = 1000;

struct Case {
  int workers = kWorkers;
  std::size_t value_bytes = 1000;
  bool has_failing_keys = false;
};

struct Figures {
  double jobs_per_second = 0;
  double bytes_sent_per_byte_given = 0;
};

// Over the TCP connections that this process has open.
double bytes_received() {
  double bytes = 0;
  for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
    tcp_info info{};
    socklen_t size = sizeof(info);
    if (getsockopt(std::stoi(descriptor.path().filename()), IPPROTO_TCP, TCP_INFO, &info, &size) == 0)
      bytes += static_cast<double>(info.tcpi_bytes_received);
  }
  return bytes;
}

Figures measure(const Case& plan) {
  const auto fails = [&plan](std::string_view key) { return plan.has_failing_keys && key.ends_with("00"); };
  const testing::Broker broker;
  Admin admin({.brokers = {broker.address()}});
  admin.create_topic({.name = "jobs", .partitions = 1});
  admin.create_queue({"doers", {"jobs"}, {{"share.order", "key"}}});
  const std::vector<std::string> keys =
      fill(broker.address(), "jobs", plan.workers * kJobsForEachWorker, kKeys, plan.value_bytes);

  Run run(static_cast<int>(std::ssize(keys) - std::ranges::count_if(keys, fails)));
  std::atomic<std::size_t> bytes_given = 0;
  const double bytes_before = bytes_received();
  WorkerPool pool({{.brokers = {broker.address()}, .queue = "doers"}, plan.workers}, {"jobs"},
                  [&](const Job& job) {
                    bytes_given += job.key().size() + job.value().size();
                    if (!fails(job.key())) return run.handle(job);
                    std::this_thread::sleep_for(kHandlerTime);
                    throw std::runtime_error("this key always fails");
                  });
  while (!run.is_done()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  return {run.records_per_second(), (bytes_received() - bytes_before) / static_cast<double>(bytes_given)};
}

void measure_all() {
  const Figures alone = measure({.workers = 1});
  fmt::print("1 worker: {:.0f} jobs/s\n", alone.jobs_per_second);
  const Figures together = measure({});
  fmt::print("{} workers: {:.0f} jobs/s, {:.1f} times as fast, each key in order\n", kWorkers,
             together.jobs_per_second, together.jobs_per_second / alone.jobs_per_second);
  const Figures failing = measure({.has_failing_keys = true});
  fmt::print("with 1 key in 100 failing: {:.0f} jobs/s of the others, {:.0f}% of that\n",
             failing.jobs_per_second, 100 * failing.jobs_per_second / together.jobs_per_second);
  fmt::print("bytes sent for each byte given: {:.2f} with values of 1,000 bytes, {:.2f} with 100\n",
             together.bytes_sent_per_byte_given, measure({.value_bytes = 100}).bytes_sent_per_byte_given);
}

}  // namespace
}  // namespace baton::benchmark

int main(int argc, char** /*argv*/) {
  return baton::benchmark::run_main("queue", argc, baton::benchmark::measure_all);
}
