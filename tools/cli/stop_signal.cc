#include "tools/cli/stop_signal.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace baton::cli {
namespace {

// Tools such as timeout(1) send one request as two signals in a row; a person who insists takes longer.
constexpr Millis kInsistAfter = std::chrono::seconds(1);

constexpr Instant kNever = Instant::max();

std::atomic<Instant> stop_requested_at = kNever;
static_assert(decltype(stop_requested_at)::is_always_lock_free, "a signal handler uses it");

// Readable for ever once a stop is requested, so that no wait can miss it.
std::array<int, 2> stop_pipe{-1, -1};

void on_signal(int number) {
  const int saved_errno = errno;
  if (stop_requested() && steady_now() - stop_requested_at.load() >= kInsistAfter) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  request_stop();
  errno = saved_errno;
}

}  // namespace

void catch_stop_signals() {
  if (pipe(stop_pipe.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");

  // Without SA_RESTART, so that a write to a stalled terminal is interrupted too.
  struct sigaction action{};
  action.sa_handler = on_signal;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  const bool under_nohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (!under_nohup) sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

void request_stop() {
  Instant expected = kNever;
  if (stop_requested_at.compare_exchange_strong(expected, steady_now())) {
    [[maybe_unused]] const ssize_t written = write(stop_pipe[1], "x", 1);
  }
}

bool stop_requested() { return stop_requested_at.load() != kNever; }

Wait wait_for(int descriptor, short events, std::optional<Millis> timeout) {
  std::array<pollfd, 2> watched{
      {{.fd = stop_pipe[0], .events = POLLIN}, {.fd = descriptor, .events = events}}};
  while (poll(watched.data(), watched.size(), timeout ? static_cast<int>(timeout->count()) : -1) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "poll");
  }
  if (watched[0].revents != 0) return Wait::kStopped;
  return watched[1].revents != 0 ? Wait::kReady : Wait::kTimedOut;
}

StopWatcher::StopWatcher(std::function<void()> on_stop, int output)
    : thread_([action = std::move(on_stop), output] {
        wait_for(output, 0);
        request_stop();
        action();
      }) {}

StopWatcher::~StopWatcher() {
  request_stop();
  thread_.join();
}

}  // namespace baton::cli
