#include "base/ids.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"
#include "tools/load/payload.h"
#include "tools/load/sdk_clients.h"

namespace baton::cli {
namespace {

constexpr std::chrono::seconds kDefaultDuration{10};
constexpr double kMega = 1e6;

std::string totals_text(const load::Totals& totals) {
  return fmt::format("{} in {:.1f} s: {:.0f} records/s, {:.1f} MB/s", counted(totals.records, "record"),
                     totals.elapsed.count(), totals.records_per_second(), totals.bytes_per_second() / kMega);
}

std::string latency_text(const LatencyReport& report) {
  const auto count = static_cast<std::int64_t>(report.delays.count());
  if (count == 0) return "Stopped before any record was timed";
  std::vector<std::string> figures;
  for (const load::Quantile& quantile : load::kQuantiles) {
    figures.push_back(fmt::format("{} {:.2f} ms", quantile.name, report.delays.at(quantile)));
  }
  return fmt::format("Timed {} at {} a second: {}", counted(count, "record"), report.rate, joined(figures));
}

load::Plan reading_plan(const BenchOptions& options) {
  load::Plan plan{.count = options.count, .should_stop = stop_requested};
  if (options.seconds) plan.duration = std::chrono::seconds(*options.seconds);
  plan.on_progress = [](const load::Totals& totals) { print_progress(totals_text(totals)); };
  return plan;
}

load::Plan writing_plan(const BenchOptions& options, const ProducerOptions& producer) {
  if (options.value_bytes < load::Stamp::kBytes || options.value_bytes > producer.max_request_bytes) {
    fail_usage("--size: {} is not between {} and max.request.size, {}", options.value_bytes,
               load::Stamp::kBytes, producer.max_request_bytes);
  }
  load::Plan plan = reading_plan(options);
  plan.value_bytes = options.value_bytes;
  plan.keyed = options.keyed;
  plan.rate = options.rate.value_or(plan.rate);
  if (!plan.count && !plan.duration) plan.duration = kDefaultDuration;
  return plan;
}

std::unique_ptr<load::Clients> connect_clients(const std::string& topic, const ProducerOptions& producer,
                                               const ConsumerOptions& consumer) {
  make_client<Producer>(producer);
  make_client<Consumer>(consumer);
  require(check_topic_name(topic));
  require_broker(same_cluster_as(consumer));
  catch_stop_signals();
  return load::sdk_clients(topic, producer, consumer);
}

// For the same brokers as `producer`, even if a properties file named them.
ConsumerOptions consumer_beside(const ProducerOptions& producer, const BenchOptions& options) {
  return client_options<ConsumerOptions>(same_cluster_as(producer), options.consumer_properties);
}

}  // namespace

void bench_produce(const GlobalOptions& global, const BenchOptions& options) {
  const auto producer = client_options<ProducerOptions>(global, options.properties);
  const load::Plan plan = writing_plan(options, producer);
  const auto clients = connect_clients(options.topic, producer, consumer_beside(producer, options));
  const ThroughputReport report{options.topic, load::produce(*clients, plan)};
  print_line(global.json ? to_json(report) : "Produced " + totals_text(report.totals));
}

void bench_consume(const GlobalOptions& global, const BenchOptions& options) {
  const auto consumer = client_options<ConsumerOptions>(global, options.properties);
  const auto clients = connect_clients(options.topic, {}, consumer);
  const auto [totals, verified] = load::consume(*clients, reading_plan(options));
  print_line(global.json ? to_json(ThroughputReport{options.topic, totals, verified})
                         : fmt::format("Consumed {}; {} verified", totals_text(totals), verified));
}

void bench_latency(const GlobalOptions& global, const BenchOptions& options) {
  const auto producer = client_options<ProducerOptions>(global, options.properties);
  const load::Plan plan = writing_plan(options, producer);
  const auto clients = connect_clients(options.topic, producer, consumer_beside(producer, options));
  const LatencyReport report{options.topic, plan.rate, load::measure_latency(*clients, plan)};
  print_line(global.json ? to_json(report) : latency_text(report));
}

}  // namespace baton::cli
