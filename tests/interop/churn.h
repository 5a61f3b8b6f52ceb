#pragma once

#include <chrono>
#include <cstdlib>
#include <string>

#include "base/clock.h"

namespace baton::test::interop {

// How long members come and go: for a few changes, or for BATON_CHURN_SECONDS.
class Churn {
 public:
  explicit Churn(int least_changes) : least_changes_(least_changes) {}

  bool is_long() const { return seconds_ != nullptr; }
  int changes() const { return changes_; }

  // Whether to make another change.
  bool next() {
    const bool has_time = is_long() && steady_now() < began_ + std::chrono::seconds(std::stoi(seconds_));
    if (changes_ >= least_changes_ && !has_time) return false;
    ++changes_;
    return true;
  }

 private:
  const char* const seconds_ = std::getenv("BATON_CHURN_SECONDS");
  const Instant began_ = steady_now();
  const int least_changes_;
  int changes_ = 0;
};

}  // namespace baton::test::interop
