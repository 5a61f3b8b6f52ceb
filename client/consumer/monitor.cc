#include "client/consumer/monitor.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <thread>
#include <unordered_set>

#include "client/net/loop.h"

namespace baton::client {

// A signal handler may write to a pipe but may not notify a condition. One thread for the whole process
// turns the first into the second, so that a consumer needs neither a thread nor a descriptor.
class Monitor::Relay {
 public:
  // Never destroyed, since its thread outlasts main().
  static Relay& instance() {
    static auto* const relay = new Relay;
    return *relay;
  }

  void add(Monitor& monitor) {
    const Lock lock(mutex_);
    monitors_.insert(&monitor);
  }

  void remove(Monitor& monitor) {
    const Lock lock(mutex_);
    monitors_.erase(&monitor);
  }

  void ring() const noexcept {
    const int saved_errno = errno;
    // If the pipe is full, the relay is about to look anyway.
    [[maybe_unused]] const ssize_t written = ::write(pipe_[kWriteEnd], "!", 1);
    errno = saved_errno;
  }

 private:
  static constexpr std::size_t kReadEnd = 0;
  static constexpr std::size_t kWriteEnd = 1;

  Relay() {
    if (::pipe(pipe_.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    for (const int end : pipe_) ::fcntl(end, F_SETFD, FD_CLOEXEC);
    ::fcntl(pipe_[kWriteEnd], F_SETFL, O_NONBLOCK);
    const SignalsBlocked inherited_by_the_thread;
    std::thread([this] { serve(); }).detach();
  }

  void serve() {
    std::array<char, 256> rings{};
    while (::read(pipe_[kReadEnd], rings.data(), rings.size()) > 0 || errno == EINTR) notify_woken();
  }

  void notify_woken() {
    const Lock lock(mutex_);
    for (Monitor* monitor : monitors_) {
      if (!monitor->woken_) continue;
      // With the lock, a waiter has either yet to look at the flag or is already asleep.
      const Lock waiter = monitor->lock();
      monitor->notify();
    }
  }

  std::array<int, 2> pipe_{};
  std::mutex mutex_;
  std::unordered_set<Monitor*> monitors_;
};

Monitor::Monitor() : relay_(Relay::instance()) { relay_.add(*this); }

Monitor::~Monitor() { relay_.remove(*this); }

void Monitor::wait_until(Lock& lock, Instant deadline) {
  if (deadline == kNever) return changed_.wait(lock);
  changed_.wait_until(lock, deadline);
}

void Monitor::wake() noexcept {
  // Once the flag is up, the woken thread may destroy this object.
  const Relay& relay = relay_;
  woken_ = true;
  relay.ring();
}

}  // namespace baton::client
