#include "tests/support/eventually.h"

#include <algorithm>
#include <thread>

namespace baton::test {

bool eventually(const std::function<bool()>& condition, Millis patience) {
  constexpr Millis kLongestPause{50};
  const Instant deadline = steady_now() + patience;
  for (Millis pause{1}; !condition(); pause = std::min(pause * 2, kLongestPause)) {
    if (steady_now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace baton::test
