#pragma once

#include <algorithm>

#include "coordinator/runtime/deadlines.h"

namespace baton::coordinator {

// Decides when an incremental group computes its next plan. Changes that follow each other closely are a
// burst. The first few of a burst are planned at once, and the rest share a plan when the burst pauses.
class PlanTimer {
 public:
  void note_change(Instant now) {
    burst_length_ = now - changed_at_ < pause_after(burst_length_) ? burst_length_ + 1 : 1;
    changed_at_ = now;
    latest_ = std::min(latest_, now + kLongestWait);
    if (due_ <= now) return;
    due_ = burst_length_ <= kPromptChanges ? now : std::min(now + pause_after(burst_length_), latest_);
  }

  // Shortens the wait of pending changes, because some partition has no target.
  void hurry(Instant now) {
    if (!has_changes()) return;
    latest_ = std::min(latest_, now + kLongestHurriedWait);
    due_ = std::min(due_, latest_);
  }

  void plan_at(Instant time) { due_ = time; }
  void note_plan() { due_ = latest_ = kNever; }

  Instant due() const { return due_; }
  bool is_set() const { return due_ != kNever; }
  bool has_changes() const { return latest_ != kNever; }

 private:
  static constexpr int kPromptChanges = 3;
  static constexpr Millis kLongestWait{2000};
  static constexpr Millis kLongestHurriedWait{250};
  static constexpr Millis kShortestPause{50};
  static constexpr Millis kPausePerChange{3};
  static constexpr Millis kLongestPause{500};

  // How long without a change ends a burst. A plan in the middle of a long burst wastes more moves.
  static Millis pause_after(int changes) {
    return std::min(kShortestPause + (changes * kPausePerChange), kLongestPause);
  }

  Instant due_ = kNever;
  Instant latest_ = kNever;  // Further changes cannot put the plan off beyond this.
  Instant changed_at_{};
  int burst_length_ = 0;
};

}  // namespace baton::coordinator
