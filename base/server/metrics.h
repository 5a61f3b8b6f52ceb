#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace prometheus {
class Counter;
class Histogram;
}  // namespace prometheus

// The daemon's metrics. Like its log, they belong to the process. Thread-safe.
namespace baton::metrics {

using Labels = std::map<std::string, std::string>;

// Making one of these two is slow, and its series lasts for ever. Make it early: a rate needs a zero
// to start from. Those with equal names and labels are one.

class Counter {
 public:
  Counter(const std::string& name, const std::string& help, const Labels& labels = {});
  void add(double amount = 1) const;

 private:
  prometheus::Counter* counter_;
};

// A histogram of durations.
class Timer {
 public:
  Timer(const std::string& name, const std::string& help, const Labels& labels = {});
  void observe(std::chrono::duration<double> duration) const;

 private:
  prometheus::Histogram* histogram_;
};

// Values that are looked up for one scrape, so that a topic's or a group's series end when it does.
struct Reading {
  enum class Kind : std::uint8_t { kGauge, kCounter };

  struct Sample {
    double value = 0;
    Labels labels{};
  };

  std::string name;
  std::string help;
  std::vector<Sample> samples{};
  Kind kind = Kind::kGauge;
};

// A gauge that is measured at each scrape, for as long as this object exists. `measure` must be thread-safe.
class Gauge {
 public:
  Gauge(std::string name, std::string help, Labels labels, std::function<double()> measure);
  ~Gauge();
  Gauge(const Gauge&) = delete;
  Gauge& operator=(const Gauge&) = delete;

  Reading read() const { return {name_, help_, {{measure_(), labels_}}}; }

 private:
  const std::string name_;
  const std::string help_;
  const Labels labels_;
  const std::function<double()> measure_;
};

// The counters, the timers, the gauges and `readings`, in Prometheus's text format.
std::string render(const std::vector<Reading>& readings);

}  // namespace baton::metrics
