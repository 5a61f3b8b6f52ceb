#pragma once

#include <baton/admin.h>
#include <baton/producer.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/catch.h"

namespace baton::test::examples {

using Lines = std::vector<std::string>;
using Numbers = std::vector<std::int64_t>;

// A file of this build, such as "examples/click_worker".
std::string built(std::string_view path);

// Fails the test if `process` ends before it has printed that many.
void wait_for_lines(const Process& process, std::size_t count);
// From `first` to `last`, both included.
Numbers from_to(std::int64_t first, std::int64_t last);

// A broker for programs to run against, and the means to fill and inspect it.
struct Stage {
  // The sum of the group's commits: how many records it is done with.
  std::int64_t committed(const std::string& group);
  // Spares the successor of a killed member the wait for its session to end.
  void evict_all(const std::string& group);

  BrokerProcess broker{{.settings = {{"group.initial.rebalance.delay.ms", "0"}}}};
  Admin admin{{.brokers = {broker.address()}, .timeout = kPatience}};
  Producer producer{{.brokers = {broker.address()}}};
  TempDir folder;
  std::string database_path = folder.path() / "results.db";
};

}  // namespace baton::test::examples
