#pragma once

#include <baton/baton.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/cluster.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test::clients {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using Addresses = std::vector<std::string>;

// A request timeout that outlasts every wait, so that no test passes by sitting one out.
inline constexpr Millis kEndless = 10 * kPatience;

Admin admin_at(Addresses brokers);
ConsumerOptions consumer_options(Addresses brokers, std::string group = "");
ProducerOptions producer_options(Addresses brokers);

using sdk::error_from;

// Waits until `nodes` nodes serve, and every partition is in sync, at rest and led by its preferred leader.
void await_calm(Admin& admin, int nodes);

Arguments baton_command(const std::string& brokers, Arguments arguments);
Outcome run_baton(const std::string& brokers, Arguments arguments);
// The compact JSON at a pointer such as "/nodes/0/state".
std::string json_at(std::string_view document, const std::string& pointer);

// A producer that numbers the records of each partition, and one member of the group "billing" that reads
// them.
class Traffic {
 public:
  // The topic must be empty.
  Traffic(const Addresses& brokers, std::string topic, int partitions);
  ~Traffic();

  // Waits until records sent after this call have been read from every partition, and committed.
  void await_progress();
  // Stops, and checks that each record was stored once and in order, and read once by a member that never had
  // to join again.
  void finish();

 private:
  void produce();
  void consume();
  void note(const std::string& problem);

  std::string topic_;
  int partitions_;
  Producer producer_;
  Consumer consumer_;
  // In rounds of one record for each partition.
  std::atomic<Offset> begun_ = 0;
  std::atomic<Offset> committed_ = 0;
  std::atomic<bool> enough_sent_ = false;
  std::atomic<bool> enough_read_ = false;
  std::mutex mutex_;
  std::string problems_;
  std::future<void> producing_;
  std::future<void> consuming_;
};

}  // namespace baton::test::clients
