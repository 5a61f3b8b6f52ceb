#include "client/consumer/background_link.h"

#include <algorithm>

#include "client/errors.h"

namespace baton::client {

BackgroundLink::BackgroundLink(SharedState& state, const Logger& log) : state_(state) {
  loop_.run([&] { background_ = std::make_unique<Background>(loop_, state_, log); });
}

void BackgroundLink::nudge() {
  // Tasks run in order, so this one is done before stop() destroys the background.
  if (!std::exchange(state_.nudged, true)) loop_.post([this] { background_->on_nudge(); });
}

void BackgroundLink::check_wakeup() {
  if (!defers_wakeup_ && state_.monitor.take_wakeup()) raise(ErrorCode::kWakeup, "wakeup() was called");
}

bool BackgroundLink::wait_until(Lock& lock, Instant deadline, const std::function<bool()>& condition) {
  while (!condition()) {
    check_wakeup();
    if (steady_now() >= deadline) return false;
    const ScopedValue awaiting(state_.awaited, &condition);
    state_.monitor.wait_until(lock, deadline);
  }
  return true;
}

void BackgroundLink::run(const std::function<void(Background&)>& task) {
  loop_.run([&] { task(*background_); });
}

void BackgroundLink::stop() {
  if (background_) loop_.run([this] { background_.reset(); });
}

Instant BackgroundLink::call_deadline() const {
  return std::min(last_deadline_, deadline_after(state_.options.default_api_timeout));
}

}  // namespace baton::client
