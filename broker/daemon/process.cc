#include "broker/daemon/process.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <utility>

namespace baton::broker {

namespace {

// By default glibc gives the memory of a large request back at once, and faults it in again for the next.
// That costs more than copying the request does.
void keep_buffers_warm() {
#ifdef __GLIBC__
  constexpr int kLargestReusedBytes = 8 << 20;
  constexpr int kSpareBytesPerThread = 16 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestReusedBytes);
  mallopt(M_TRIM_THRESHOLD, kSpareBytesPerThread);
#endif
}

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  return signals;
}

}  // namespace

void prepare_process() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  // Records and the keys of passwords are for this user alone, whichever library writes them.
  umask(S_IRWXG | S_IRWXO);

  keep_buffers_warm();

  rlimit open_files{};
  if (getrlimit(RLIMIT_NOFILE, &open_files) != 0) return;
  open_files.rlim_cur = open_files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &open_files);
}

std::size_t open_file_limit() { return static_cast<std::size_t>(sysconf(_SC_OPEN_MAX)); }

Signals::Signals() {
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  watcher_ = std::thread(&Signals::watch, this);
}

Signals::~Signals() {
  defer_stop();
  kill(getpid(), SIGTERM);
  watcher_.join();
}

Signals::Request Signals::wait_for(Millis timeout) {
  std::unique_lock lock(mutex_);
  requested_.wait_for(lock, timeout, [this] { return request_ != Request::kNone; });
  return std::exchange(request_, Request::kNone);
}

void Signals::watch() {
  const sigset_t signals = watched_signals();
  for (int received = SIGHUP; received == SIGHUP;) {
    sigwait(&signals, &received);
    if (received != SIGHUP && !is_stop_deferred_) std::_Exit(early_exit_code_);
    const std::scoped_lock lock(mutex_);
    request_ = received == SIGHUP ? Request::kReload : Request::kStop;
    requested_.notify_one();
  }
}

}  // namespace baton::broker
