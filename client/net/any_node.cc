#include "client/net/any_node.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace baton::client {
namespace {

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

Pending try_any_node(Loop& loop, Directory& directory, NodeTry attempt, Instant deadline, bool overlap,
                     Callback<void> done) {
  return Pending(
      std::make_unique<Pass>(loop, directory, std::move(attempt), deadline, overlap, std::move(done)));
}

}  // namespace baton::client
