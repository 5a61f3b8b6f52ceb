#pragma once

#include <baton/baton.h>

#include <map>
#include <string>
#include <thread>

#include "tests/support/cluster.h"

namespace baton::test {

// Keeps overwriting a few keys of a compacted topic, so that replicas copy and truncate logs with gaps.
class CompactedLoad {
 public:
  static constexpr const char* kName = "prices";

  explicit CompactedLoad(TestCluster& cluster);

  // Stops writing. Fails the test unless every replica comes to hold each key's last value, and is compacted.
  void conclude();

 private:
  void write(const std::stop_token& stop, const std::vector<std::string>& brokers);

  TestCluster& cluster_;
  // These two belong to the thread.
  std::map<std::string, std::string> latest_;
  std::string failure_;
  std::jthread writer_;
};

}  // namespace baton::test
