#pragma once

#include <cstdint>
#include <string>

namespace baton::broker {

// What a cluster may store and send. Its level is the least that its members support, and only rises, so that
// nodes of two releases can work together during an upgrade.
using FeatureLevel = std::int32_t;

inline constexpr FeatureLevel kLevelOfRelease01 = 0;
// Adds transactions, queues, group settings, all of Kafka's topic settings, view.tombstones, the nodes'
// clocks and bans on automatic creation.
inline constexpr FeatureLevel kLevelOfRelease02 = 1;
inline constexpr FeatureLevel kSupportedLevel = kLevelOfRelease02;

struct NodeRelease {
  // This program's.
  static NodeRelease current();

  friend bool operator==(const NodeRelease&, const NodeRelease&) = default;

  // The first release registers neither.
  std::string version = "0.1.0";
  FeatureLevel level = kLevelOfRelease01;
};

}  // namespace baton::broker
