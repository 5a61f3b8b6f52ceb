#include "client/net/retry.h"

#include <algorithm>
#include <optional>
#include <random>

namespace baton::client {
namespace {

constexpr Millis kFirstPause{20};
constexpr int kDoublings = 3;
constexpr Millis kFailoverPause{100};
constexpr int kFailuresBeforeOutage = 300;
constexpr Millis kOutagePause{1000};

// How long past the deadline a first attempt has to report its own timeout, which names an address.
constexpr Millis kTimeToExplain{250};

class Retry : public Work {
 public:
  Retry(Loop& loop, Instant deadline, Operation<void> attempt,
        std::function<bool(const Failure&)> should_retry, Callback<void> done)
      : loop_(loop),
        deadline_(deadline),
        attempt_(std::move(attempt)),
        should_retry_(std::move(should_retry)),
        done_(std::move(done)) {
    if (deadline != kNever) expiry_ = loop.at(deadline, [this] { on_deadline(); });
    try_once();
  }

 private:
  void try_once() {
    step_ = attempt_([this](Status status) { on_outcome(std::move(status)); });
  }

  void on_outcome(Status status) {
    if (status || !should_retry_(status.error())) return end(std::move(status));
    const bool late = steady_now() >= deadline_;
    if (!late || !cause_) cause_ = std::move(status).error();
    if (late) return time_out();
    step_ = loop_.after(backoff_.next(), [this] { try_once(); });
  }

  void on_deadline() {
    if (cause_) return time_out();
    expiry_ = loop_.after(kTimeToExplain, [this] { time_out(); });
  }

  void time_out() {
    end(fail(ErrorCode::kTimedOut, "timed out: {}", cause_ ? cause_->message : "no answer"));
  }

  void end(Status status) {
    step_.cancel();
    expiry_.cancel();
    finish(done_, std::move(status));
  }

  Loop& loop_;
  Instant deadline_;
  Operation<void> attempt_;
  std::function<bool(const Failure&)> should_retry_;
  Callback<void> done_;
  Backoff backoff_;
  std::optional<Failure> cause_;
  Pending expiry_;
  // The attempt, or the pause after it.
  Pending step_;
};

}  // namespace

Millis Backoff::next() {
  thread_local std::minstd_rand random(std::random_device{}());
  const Millis doubled = std::min(kFirstPause * (1 << std::min(failures_, kDoublings)), kFailoverPause);
  const Millis pause = failures_ < kFailuresBeforeOutage ? doubled : kOutagePause;
  failures_ = std::min(failures_ + 1, kFailuresBeforeOutage);
  return Millis(std::uniform_int_distribution<Millis::rep>(pause.count() * 3 / 4, pause.count())(random));
}

Pending retry(Loop& loop, Instant deadline, Operation<void> attempt,
              std::function<bool(const Failure&)> should_retry, Callback<void> done) {
  return Pending(
      std::make_unique<Retry>(loop, deadline, std::move(attempt), std::move(should_retry), std::move(done)));
}

}  // namespace baton::client
