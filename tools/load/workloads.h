#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "tools/load/clients.h"

// The loads behind `baton bench` and tools/bench. The clock starts once the clients are connected. A record
// that is refused, damaged, repeated, out of order or overdue ends a workload with an exception.
namespace baton::load {

using Seconds = std::chrono::duration<double>;

struct Totals {
  std::int64_t records = 0;
  // Of values, before compression.
  std::int64_t bytes = 0;
  Seconds elapsed{};

  double records_per_second() const { return per_second(records); }
  double bytes_per_second() const { return per_second(bytes); }

 private:
  double per_second(std::int64_t amount) const {
    return elapsed > Seconds::zero() ? static_cast<double>(amount) / elapsed.count() : 0;
  }
};

struct Plan {
  std::size_t value_bytes = 1000;
  // Gives each record a key of its own, which spreads them over all partitions at once.
  bool keyed = false;
  // If so many, the keys come round again.
  std::uint64_t key_count = std::numeric_limits<std::uint64_t>::max();
  // A workload ends at whichever of these two comes first. All but consume() need one.
  std::optional<std::int64_t> count{};
  std::optional<Seconds> duration{};
  // Records a second, for measure_latency().
  std::int64_t rate = 1000;
  // The most that consume() reads in a second.
  std::optional<std::int64_t> reading_rate{};
  // Threads, each with a client of its own, for the workloads that await every answer.
  int clients = 32;
  // How long a record may be overdue, to be sent or to arrive.
  Millis patience = std::chrono::seconds(30);
  // Asked now and then, on any thread. If it says so, the workload ends early, with true figures so far.
  std::function<bool()> should_stop{};
  // Told about once a second.
  std::function<void(const Totals&)> on_progress{};
};

// Sends as fast as the client can. The time includes the last acknowledgement.
Totals produce(Clients& clients, const Plan& plan);

struct Consumed {
  Totals totals;
  // The records that a workload had written. The others cannot be checked.
  std::int64_t verified = 0;
};

// Reads the topic from its start to the end that it has now.
Consumed consume(Clients& clients, const Plan& plan);

struct Quantile {
  std::string_view name;
  double share = 0;
};

inline constexpr std::array<Quantile, 4> kQuantiles{
    {{"p50", 0.5}, {"p99", 0.99}, {"p999", 0.999}, {"max", 1}}};

class Delays {
 public:
  explicit Delays(std::vector<float> milliseconds);

  std::size_t count() const { return sorted_.size(); }
  // The least delay, in milliseconds, that this share of the records did not exceed. 0 if there are none.
  double at(const Quantile& quantile) const;

 private:
  std::vector<float> sorted_;
};

inline constexpr std::chrono::seconds kLatencyWarmUp{1};

// Sends at a fixed rate, and times each record from when it was due to be sent until a reader has it. So a
// stall counts against every record that it holds up. The warm-up's records come on top, and are not timed.
Delays measure_latency(Clients& clients, const Plan& plan);

// Every client sends one record, awaits its acknowledgement, and repeats that for `plan.duration`.
Totals await_each_record(Clients& clients, const Plan& plan);
// The same with a commit, each client in a group of its own. The last ones are then read back.
Totals await_each_commit(Clients& clients, const Plan& plan);

// Has one thread for each client repeat `call(client)`, after one call each that is not counted.
Totals in_lockstep(const Plan& plan, const std::function<void(std::size_t client)>& call);

}  // namespace baton::load
