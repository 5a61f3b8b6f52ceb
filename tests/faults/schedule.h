#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"

namespace baton::test {

// Of brokers, and of etcd's members.
inline constexpr int kServers = 3;

enum class FaultKind : std::uint8_t {
  kKillNode,
  kPauseNode,
  kStopNode,
  kFillDisk,
  kWipeNode,
  kKillEtcd,
  kPauseEtcd,
  kCutNodeFromNextNode,
  kCutNodeFromNodes,
  kCutNodeFromOneEtcd,
  kCutNodeFromEtcd,
  kCutNodeFromAll,
  kCutEtcdFromEtcd,
  kHideNode,  // The other nodes cannot call it, but it can call them.
  kFlipBit,
  kLeapClock,
};
inline constexpr int kFaultKinds = static_cast<int>(FaultKind::kLeapClock) + 1;

struct Fault {
  FaultKind kind = FaultKind::kKillNode;
  // Which broker or member of etcd, from 1.
  int target = 1;
  Millis start{};
  // Until the process is started or continued, or the links are mended.
  Millis duration{};

  friend bool operator==(const Fault&, const Fault&) = default;
};

// As in "pause node 2".
std::string to_string(const Fault& fault);

// Faults of every kind that start within `length`, sorted by start. They overlap freely, so a majority may be
// down. Only one disk is wiped, since no guarantee covers a second before the first is filled again. Likewise
// only one clock leaps.
std::vector<Fault> make_schedule(std::uint64_t seed, Millis length);

// One line for each fault.
std::string to_string(const std::vector<Fault>& schedule);

}  // namespace baton::test
