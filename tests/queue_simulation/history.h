#pragma once

#include <string>
#include <vector>

#include "tests/queue_simulation/world.h"

namespace baton::test::queueing {

struct History {
  std::vector<std::string> violations;
  std::size_t jobs = 0;
  std::size_t deliveries = 0;
  std::size_t dead_letters = 0;
  std::size_t leaders = 0;
};

// Runs a queue through faults, and then without any until it has finished.
History play(std::uint64_t seed, Defect defect = Defect::kNone);

}  // namespace baton::test::queueing
