#include "tools/load/workloads.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <limits>
#include <random>
#include <stdexcept>
#include <thread>
#include <utility>

#include "proto/bytes.h"
#include "tools/load/payload.h"

namespace baton::load {
namespace {

constexpr Millis kPollTimeout{100};
constexpr std::chrono::seconds kProgressInterval{1};
// Reading the clock for each small record would show in the figures.
constexpr std::size_t kBytesBetweenLooks = std::size_t{16} << 10;

bool is_stopped(const Plan& plan) { return plan.should_stop && plan.should_stop(); }

// Counts a workload's records, reports its progress, and knows when it is over.
class Meter {
 public:
  explicit Meter(const Plan& plan) : plan_(plan) {}

  void add(std::size_t bytes) {
    ++totals_.records;
    totals_.bytes += static_cast<std::int64_t>(bytes);
  }

  std::int64_t records() const { return totals_.records; }
  bool has_count() const { return plan_.count && totals_.records >= *plan_.count; }

  const Totals& totals() {
    totals_.elapsed = steady_now() - began_;
    return totals_;
  }

  void report_if_due() {
    if (totals().elapsed < next_report_) return;
    next_report_ = totals_.elapsed + kProgressInterval;
    if (plan_.on_progress) plan_.on_progress(totals_);
  }

  bool is_over() {
    report_if_due();
    return has_count() || (plan_.duration && totals_.elapsed >= *plan_.duration) || is_stopped(plan_);
  }

 private:
  const Plan& plan_;
  const Instant began_ = steady_now();
  Totals totals_;
  Seconds next_report_ = kProgressInterval;
};

// A writer and the values that it sends.
class Source {
 public:
  Source(Clients& clients, const Plan& plan)
      : writer_(clients.writer()),
        payloads_(plan.value_bytes),
        keyed_(plan.keyed),
        key_count_(plan.key_count) {}

  void send() {
    std::array<char, sizeof(std::uint64_t)> key{};
    store_big_endian(key.data(), payloads_.count() % key_count_);
    writer_->send(keyed_ ? std::optional(std::string_view(key.data(), key.size())) : std::nullopt,
                  payloads_.next());
  }

  void flush() { writer_->flush(); }
  void check() { writer_->check(); }
  std::uint32_t run() const { return payloads_.run(); }

 private:
  const std::unique_ptr<Writer> writer_;
  Payloads payloads_;
  const bool keyed_;
  const std::uint64_t key_count_;
};

// Fails a reader that has had nothing for too long.
class Watchdog {
 public:
  explicit Watchdog(Millis patience) : patience_(patience) {}

  void check(std::int64_t arrived, bool more_is_due) {
    const Instant now = steady_now();
    if (std::exchange(arrived_, arrived) != arrived || !more_is_due) fed_at_ = now;
    if (now - fed_at_ <= patience_) return;
    throw std::runtime_error(
        fmt::format("after {} records, the next has not come within {} ms", arrived, patience_.count()));
  }

 private:
  const Millis patience_;
  std::int64_t arrived_ = 0;
  Instant fed_at_ = steady_now();
};

// Sends on a thread of its own, each record at its time or as soon after as the client takes it.
class PacedSource {
 public:
  PacedSource(Clients& clients, const Plan& plan, std::int64_t count)
      : source_(clients, plan),
        rate_(static_cast<double>(plan.rate)),
        sending_(std::async(std::launch::async, [this, &plan, count] { send(plan, count); })) {}
  ~PacedSource() { abandoned_ = true; }

  std::uint32_t run() const { return source_.run(); }
  std::int64_t sent() const { return sent_; }

  Instant due(std::int64_t sequence) const {
    return began_ + std::chrono::round<Instant::duration>(Seconds(static_cast<double>(sequence) / rate_));
  }

  // Whether all that will be sent is acknowledged. Throws what the writer threw.
  bool has_finished() {
    if (sending_.valid() && sending_.wait_for(Millis(0)) == std::future_status::ready) sending_.get();
    return !sending_.valid();
  }

 private:
  void send(const Plan& plan, std::int64_t count) {
    for (; sent_ < count && !abandoned_ && !is_stopped(plan); ++sent_) {
      std::this_thread::sleep_until(due(sent_));
      source_.send();
      source_.check();
      if (steady_now() - due(sent_) <= plan.patience) continue;
      throw std::runtime_error(fmt::format("sending has fallen {} ms behind a rate of {} a second",
                                           plan.patience.count(), plan.rate));
    }
    source_.flush();
  }

  Source source_;
  const double rate_;
  const Instant began_ = steady_now();
  std::atomic<std::int64_t> sent_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::future<void> sending_;  // Last, because it waits for the thread when it is destroyed.
};

std::int64_t records_to_time(const Plan& plan) {
  constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max() / 2;
  const std::int64_t in_time =
      plan.duration ? std::llround(plan.duration->count() * static_cast<double>(plan.rate)) : kUnlimited;
  return std::min(in_time, plan.count.value_or(kUnlimited));
}

}  // namespace

Totals in_lockstep(const Plan& plan, const std::function<void(std::size_t client)>& call) {
  const auto on_all = [&plan](const std::function<std::int64_t(std::size_t)>& work) {
    std::vector<std::future<std::int64_t>> threads;
    for (std::size_t client = 0; std::cmp_less(client, plan.clients); ++client) {
      threads.push_back(std::async(std::launch::async, work, client));
    }
    std::int64_t calls = 0;
    for (std::future<std::int64_t>& thread : threads) calls += thread.get();
    return calls;
  };
  on_all([&call](std::size_t client) {
    call(client);
    return 1;
  });

  const Instant began = steady_now();
  const std::int64_t calls = on_all([&](std::size_t client) {
    std::int64_t count = 0;
    for (; steady_now() - began < plan.duration && !is_stopped(plan); ++count) call(client);
    return count;
  });
  return {.records = calls, .elapsed = steady_now() - began};
}

Totals produce(Clients& clients, const Plan& plan) {
  Source source(clients, plan);
  const std::size_t records_between_looks = kBytesBetweenLooks / plan.value_bytes + 1;
  Meter meter(plan);
  while (!meter.is_over()) {
    for (std::size_t i = 0; i < records_between_looks && !meter.has_count(); ++i) {
      source.send();
      meter.add(plan.value_bytes);
    }
    source.check();
  }
  source.flush();
  return meter.totals();
}

Consumed consume(Clients& clients, const Plan& plan) {
  const std::unique_ptr<Reader> reader = clients.reader(From::kStart);
  std::map<PartitionIndex, Offset> unfinished = reader->ends();
  Verifier verifier;
  std::int64_t verified = 0;
  Watchdog watchdog(plan.patience);
  Meter meter(plan);
  const Reader::Sink sink = [&](PartitionIndex partition, Offset offset, std::string_view value) {
    const auto end = unfinished.find(partition);
    if (end == unfinished.end() || meter.has_count()) return;
    if (offset + 1 >= end->second) unfinished.erase(end);
    if (verifier.check(partition, value)) ++verified;
    meter.add(value.size());
  };
  while (!unfinished.empty() && !meter.is_over()) {
    const std::int64_t before = meter.records();
    watchdog.check(before, true);
    reader->poll(kPollTimeout, sink);
    if (meter.records() == before) {
      std::erase_if(unfinished, [&](const auto& end) { return reader->has_passed(end.first, end.second); });
    }
    if (!plan.reading_rate) continue;
    const Seconds earned(static_cast<double>(meter.records()) / static_cast<double>(*plan.reading_rate));
    std::this_thread::sleep_for(earned - meter.totals().elapsed);
  }
  return {meter.totals(), verified};
}

Delays::Delays(std::vector<float> milliseconds) : sorted_(std::move(milliseconds)) {
  std::ranges::sort(sorted_);
}

double Delays::at(const Quantile& quantile) const {
  if (sorted_.empty()) return 0;
  const auto rank = static_cast<std::size_t>(std::ceil(quantile.share * static_cast<double>(sorted_.size())));
  return sorted_[std::clamp<std::size_t>(rank, 1, sorted_.size()) - 1];
}

Delays measure_latency(Clients& clients, const Plan& plan) {
  clients.writer();  // Creates the topic, if the broker does that.
  const std::unique_ptr<Reader> reader = clients.reader(From::kEnd);
  const std::int64_t untimed = plan.rate * kLatencyWarmUp.count();
  PacedSource source(clients, plan, untimed + records_to_time(plan));

  Verifier verifier;
  Watchdog watchdog(plan.patience);
  Meter meter(plan);
  std::vector<float> delays;
  const Reader::Sink sink = [&](PartitionIndex partition, Offset /*offset*/, std::string_view value) {
    const Instant now = steady_now();
    const std::optional<Stamp> stamp = verifier.check(partition, value);
    if (!stamp || stamp->run != source.run()) return;
    meter.add(value.size());
    const auto sequence = static_cast<std::int64_t>(stamp->sequence);
    if (sequence < untimed) return;
    delays.push_back(std::chrono::duration<float, std::milli>(now - source.due(sequence)).count());
  };
  while (!source.has_finished() || meter.records() < source.sent()) {
    watchdog.check(meter.records(), meter.records() < source.sent());
    reader->poll(kPollTimeout, sink);
    meter.report_if_due();
  }
  return Delays(std::move(delays));
}

Totals await_each_record(Clients& clients, const Plan& plan) {
  std::vector<std::unique_ptr<Source>> sources;
  std::generate_n(std::back_inserter(sources), plan.clients,
                  [&] { return std::make_unique<Source>(clients, plan); });
  Totals totals = in_lockstep(plan, [&sources](std::size_t client) {
    sources[client]->send();
    sources[client]->flush();
  });
  totals.bytes = totals.records * static_cast<std::int64_t>(plan.value_bytes);
  return totals;
}

Totals await_each_commit(Clients& clients, const Plan& plan) {
  struct Group {
    std::unique_ptr<Committer> committer;
    Offset offset = 0;
  };
  const std::uint32_t run = std::random_device()();
  std::vector<Group> groups(static_cast<std::size_t>(plan.clients));
  for (int number = 0; Group & group : groups) {
    group.committer = clients.committer(fmt::format("bench-{:08x}-{}", run, number++));
  }

  const Totals totals = in_lockstep(plan, [&groups](std::size_t client) {
    Group& group = groups[client];
    group.committer->commit(++group.offset);
  });
  for (const Group& group : groups) {
    if (const Offset stored = group.committer->committed(); stored != group.offset) {
      throw std::runtime_error(fmt::format("a group committed {}, but has {}", group.offset, stored));
    }
  }
  return totals;
}

}  // namespace baton::load
