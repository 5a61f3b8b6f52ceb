#include "base/server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <mutex>
#include <set>

namespace baton::metrics {
namespace {

prometheus::Registry& registry() {
  static prometheus::Registry instance;
  return instance;
}

struct Gauges {
  std::mutex mutex;
  std::set<const Gauge*> all;
};

Gauges& gauges() {
  static Gauges instance;
  return instance;
}

// One reading for each name.
std::map<std::string, Reading> read_gauges() {
  std::map<std::string, Reading> by_name;
  const std::scoped_lock lock(gauges().mutex);
  for (const Gauge* gauge : gauges().all) {
    const Reading reading = gauge->read();
    if (const auto [known, is_new] = by_name.try_emplace(reading.name, reading); !is_new)
      known->second.samples.push_back(reading.samples.front());
  }
  return by_name;
}

prometheus::Histogram::BucketBoundaries bucket_seconds() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60};
}

prometheus::MetricFamily family_of(const Reading& reading) {
  const bool is_counter = reading.kind == Reading::Kind::kCounter;
  prometheus::MetricFamily family{
      reading.name,
      reading.help,
      is_counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
      {}};
  for (const Reading::Sample& sample : reading.samples) {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    (is_counter ? metric.counter.value : metric.gauge.value) = sample.value;
    for (const auto& [name, value] : sample.labels) metric.label.push_back({name, value});
  }
  return family;
}

}  // namespace

Counter::Counter(const std::string& name, const std::string& help, const Labels& labels)
    : counter_(&prometheus::BuildCounter().Name(name).Help(help).Register(registry()).Add(labels)) {}

void Counter::add(double amount) const { counter_->Increment(amount); }

Timer::Timer(const std::string& name, const std::string& help, const Labels& labels)
    : histogram_(&prometheus::BuildHistogram()
                      .Name(name)
                      .Help(help)
                      .Register(registry())
                      .Add(labels, bucket_seconds())) {}

void Timer::observe(std::chrono::duration<double> duration) const { histogram_->Observe(duration.count()); }

Gauge::Gauge(std::string name, std::string help, Labels labels, std::function<double()> measure)
    : name_(std::move(name)),
      help_(std::move(help)),
      labels_(std::move(labels)),
      measure_(std::move(measure)) {
  const std::scoped_lock lock(gauges().mutex);
  gauges().all.insert(this);
}

Gauge::~Gauge() {
  const std::scoped_lock lock(gauges().mutex);
  gauges().all.erase(this);
}

std::string render(const std::vector<Reading>& readings) {
  std::vector<prometheus::MetricFamily> families = registry().Collect();
  for (const auto& [name, reading] : read_gauges()) families.push_back(family_of(reading));
  for (const Reading& reading : readings) families.push_back(family_of(reading));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace baton::metrics
