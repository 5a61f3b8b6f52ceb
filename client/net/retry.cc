#include "client/net/retry.h"

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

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

// How long a node has the question to itself.
constexpr Millis kHeadStart{250};
// Before a node that failed is asked again, while another is still silent.
constexpr Millis kRepeatDelay{100};

class Pass : public Work {
 public:
  Pass(Loop& loop, Directory& directory, NodeTry attempt, Instant deadline, bool overlap, Callback<void> done)
      : loop_(loop),
        directory_(directory),
        attempt_(std::move(attempt)),
        deadline_(deadline),
        overlap_(overlap),
        done_(std::move(done)) {
    for (Node& node : directory.entry_points()) candidates_.push_back({.node = std::move(node)});
    ask_next();
  }

 private:
  struct Candidate {
    Node node;
    Pending call{};
    std::optional<Failure> failure{};
  };

  void ask_next() {
    for (std::size_t skipped = 0; skipped < candidates_.size(); ++skipped) {
      Candidate& candidate = candidates_[turn_++ % candidates_.size()];
      if (!candidate.call.is_active()) return ask(candidate);
    }
  }

  void ask(Candidate& candidate) {
    candidate.call = attempt_(
        candidate.node, [this, &candidate](Status status) { on_outcome(candidate, std::move(status)); });
    if (!overlap_ || candidates_.size() == 1) return;
    timer_ = loop_.after(kHeadStart, [this, &candidate] {
      directory_.on_silence(candidate.node);
      if (steady_now() < deadline_) ask_next();
    });
  }

  void on_outcome(Candidate& candidate, Status status) {
    if (status || !is_retriable(status.error().code)) {
      directory_.on_answer(candidate.node);
      return end(std::move(status));
    }
    if (is_silence(status.error().code)) directory_.on_silence(candidate.node);
    candidate.failure = std::move(status).error();

    const bool has_time = steady_now() < deadline_;
    if (has_time && turn_ < candidates_.size()) return ask_next();
    if (std::ranges::none_of(candidates_, [](const Candidate& each) { return each.call.is_active(); })) {
      return end(std::unexpected(joint_failure()));
    }
    if (has_time) timer_ = loop_.after(kRepeatDelay, [this] { ask_next(); });
  }

  static bool is_silence(ErrorCode code) {
    return code == ErrorCode::kBrokerNotAvailable || code == ErrorCode::kNetworkException ||
           code == ErrorCode::kRequestTimedOut;
  }

  Failure joint_failure() const {
    Failure joint{ErrorCode::kBrokerNotAvailable, ""};
    for (const Candidate& candidate : candidates_) {
      if (!candidate.failure || joint.message.contains(candidate.failure->message)) continue;
      if (joint.code == ErrorCode::kBrokerNotAvailable) joint.code = candidate.failure->code;
      joint.message += (joint.message.empty() ? "" : "; ") + candidate.failure->message;
    }
    return joint;
  }

  void end(Status status) {
    timer_.cancel();
    for (Candidate& candidate : candidates_) candidate.call.cancel();
    finish(done_, std::move(status));
  }

  Loop& loop_;
  Directory& directory_;
  NodeTry attempt_;
  Instant deadline_;
  bool overlap_;
  Callback<void> done_;
  std::vector<Candidate> candidates_;
  std::size_t turn_ = 0;
  Pending timer_;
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

Pending try_any_node(Loop& loop, Directory& directory, NodeTry attempt, Instant deadline, bool overlap,
                     Callback<void> done) {
  return Pending(
      std::make_unique<Pass>(loop, directory, std::move(attempt), deadline, overlap, std::move(done)));
}

}  // namespace baton::client
