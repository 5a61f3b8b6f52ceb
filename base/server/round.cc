#include "base/server/round.h"

#include <utility>

namespace baton {
namespace {

thread_local RoundEnd* round_of_this_thread = nullptr;

}  // namespace

RoundEnd* end_of_round() { return round_of_this_thread; }

RoundScope::RoundScope(RoundEnd& end) : outer_(std::exchange(round_of_this_thread, &end)) {}
RoundScope::~RoundScope() { round_of_this_thread = outer_; }

Round::~Round() {
  while (!tasks_.empty()) {
    for (Task& task : std::exchange(tasks_, {})) task();
  }
}

}  // namespace baton
