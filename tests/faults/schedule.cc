#include "tests/faults/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

namespace baton::test {
namespace {

constexpr Millis kMeanInterval{1500};
// From well within a lease and the permitted lag to well beyond both.
constexpr Millis kShortestFault{100};
constexpr Millis kLongestFault{4500};

// In the order of FaultKind.
constexpr std::array<std::string_view, kFaultKinds> kDescriptions{
    "kill node {}",
    "pause node {}",
    "stop node {}",
    "fill the disk of node {}",
    "kill and wipe node {}",
    "kill etcd {}",
    "pause etcd {}",
    "cut node {} from the next node",
    "cut node {} from the other nodes",
    "cut node {0} from etcd {0}",
    "cut node {} from all of etcd",
    "cut node {} from the other nodes and etcd",
    "cut etcd {} from the rest of etcd",
    "block calls to node {}",
    "flip a bit on node {}",
    "put the clock of node {} ahead",
};

}  // namespace

std::string to_string(const Fault& fault) {
  return fmt::format(fmt::runtime(kDescriptions.at(static_cast<std::size_t>(fault.kind))), fault.target);
}

std::vector<Fault> make_schedule(std::uint64_t seed, Millis length) {
  // The standard fixes what the engine yields, but not what its distributions make of that.
  std::mt19937_64 random(seed);
  const auto below = [&](std::int64_t limit) { return static_cast<int>(random() % limit); };

  std::vector<Fault> schedule;
  for (int i = 0; i < std::max<std::int64_t>(kFaultKinds, length / kMeanInterval); ++i) {
    auto kind = static_cast<FaultKind>(i < kFaultKinds ? i : below(kFaultKinds));
    if ((kind == FaultKind::kWipeNode || kind == FaultKind::kLeapClock) && i >= kFaultKinds)
      kind = FaultKind::kKillNode;
    schedule.push_back(
        {.kind = kind,
         .target = 1 + below(kServers),
         .start = Millis(below(length.count())),
         .duration = kShortestFault + Millis(below((kLongestFault - kShortestFault).count()))});
  }
  std::ranges::stable_sort(schedule, {}, &Fault::start);
  return schedule;
}

std::string to_string(const std::vector<Fault>& schedule) {
  std::string lines;
  for (const Fault& fault : schedule) {
    lines += fmt::format("at {:5} ms for {:4} ms: {}\n", fault.start.count(), fault.duration.count(),
                         to_string(fault));
  }
  return lines;
}

}  // namespace baton::test
