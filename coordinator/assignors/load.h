#pragma once

#include <vector>

#include "coordinator/assignors/problem.h"

// What the `load` assignor does while a group's members stay the same. assign_load() is in problem.h.
namespace baton::assignors {

// A partition moves only if its owner carries this many times what the other member would carry with it.
// Without that margin, noise in the weights would send it back and forth.
inline constexpr double kLoadThreshold = 1.2;

// Both in the order of Owners.
struct Congestion {
  std::vector<bool> is_congested;
  std::vector<bool> is_cooling_down;
};

// Moves congested partitions that are not cooling down to members that have no congested one, the heaviest
// first. All others stay with their previous owners.
Owners relieve_congestion(const Problem& problem, const Congestion& congestion);

}  // namespace baton::assignors
