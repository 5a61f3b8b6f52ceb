#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <thread>

#include "base/clock.h"

// The process-wide request to stop, for commands that have something to finish first.
namespace baton::cli {

// From now on SIGINT, SIGTERM and SIGHUP request a stop, and a closed pipe is only an error from write().
// A signal that comes a second or more after the first ends the process at once.
void catch_stop_signals();

// As if a signal had come. Any thread may call it.
void request_stop();

bool stop_requested();

// How long a command that was told to stop waits for the broker to take its last records or commit.
inline constexpr Millis kStopGrace = std::chrono::seconds(5);

enum class Wait : std::uint8_t { kReady, kStopped, kTimedOut };

// Waits until a descriptor has one of poll()'s `events`, an error or a hang-up. A stop wins over those.
Wait wait_for(int descriptor, short events, std::optional<Millis> timeout = std::nullopt);

// Calls `on_stop` once, on a thread of its own, when a stop is requested: the way to interrupt a call that
// blocks. If `output` is a descriptor, its reader's going away requests a stop. So does the destructor.
class StopWatcher {
 public:
  explicit StopWatcher(std::function<void()> on_stop, int output = -1);
  ~StopWatcher();
  StopWatcher(const StopWatcher&) = delete;
  StopWatcher& operator=(const StopWatcher&) = delete;

 private:
  std::thread thread_;
};

}  // namespace baton::cli
