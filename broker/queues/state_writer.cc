#include "broker/queues/state_writer.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace baton::broker {
namespace {

constexpr std::size_t kMaxOpeningsPerRequest = 256;
// A request takes no further partition once it has this much.
constexpr std::size_t kStateRequestBytes = std::size_t{2} << 20;
constexpr Millis kBackedUpAfter{1000};
constexpr Millis kShortestStateRetry{5};
constexpr Millis kLongestStateRetry{250};

}  // namespace

StateWriter::StateWriter(std::string queue, QueueStateKeeper& keeper, Strand& strand,
                         std::function<void()> on_caught_up)
    : queue_(std::move(queue)),
      keeper_(keeper),
      strand_(strand),
      on_caught_up_(std::move(on_caught_up)),
      failures_(fmt::format("cannot store the state of queue {}", quote(queue_))) {}

void StateWriter::open(const coordinator::StateOpening& opening,
                       Callback<Result<coordinator::StateWrite>> done) {
  openings_.emplace_back(opening, std::move(done));
  send_soon();
}

void StateWriter::write_soon(std::move_only_function<std::optional<Change>()> take) {
  changes_.push_back(std::move(take));
  send_soon();
}

bool StateWriter::is_backed_up() const { return request_ && strand_.now() - began_ > kBackedUpAfter; }

// Not at once, so that the requests which are waiting on the strand share the write.
void StateWriter::send_soon() {
  if (request_ || (openings_.empty() && changes_.empty()) || std::exchange(is_due_, true)) return;
  strand_.post([weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->begin_request();
  });
}

void StateWriter::begin_request() {
  is_due_ = false;
  coordinator::StateRequest request{queue_};
  for (; !openings_.empty() && request.openings.size() < kMaxOpeningsPerRequest; openings_.pop_front()) {
    request.openings.push_back(openings_.front().first);
    on_opened_.push_back(std::move(openings_.front().second));
  }
  for (std::size_t bytes = 0; !changes_.empty() && bytes < kStateRequestBytes; changes_.pop_front()) {
    std::optional<Change> change = changes_.front()();
    if (!change) continue;
    for (const auto& [first, page] : change->write.jobs.pages)
      bytes += sizeof(queue_topic::Key) + page.size();
    request.writes.push_back(std::move(change->write));
    on_written_.push_back(std::move(change->done));
  }
  if (request.openings.empty() && request.writes.empty()) return;
  request_ = std::make_shared<const coordinator::StateRequest>(std::move(request));
  began_ = strand_.now();
  send();
}

void StateWriter::send() {
  keeper_.submit(request_, strand_.bind([weak = weak_from_this()](Result<coordinator::StateReply> reply) {
    if (const auto self = weak.lock()) self->finish(std::move(reply));
  }));
}

void StateWriter::finish(Result<coordinator::StateReply> reply) {
  const bool was_backed_up = is_backed_up();
  if (!reply) {
    problem_ = reply.error().message;
    if (was_backed_up) failures_.note(std::unexpected(reply.error()));
    const auto waited = std::chrono::duration_cast<Millis>(strand_.now() - began_);
    strand_.post_after(std::clamp(waited / 4, kShortestStateRetry, kLongestStateRetry),
                       [weak = weak_from_this()] {
                         if (const auto self = weak.lock()) self->send();
                       });
    return;
  }
  request_.reset();
  problem_.clear();
  failures_.note({});
  for (std::size_t i = 0; auto& done : std::exchange(on_opened_, {})) done(std::move(reply->opened[i++]));
  for (std::size_t i = 0; auto& done : std::exchange(on_written_, {})) done(reply->written[i++]);
  if (was_backed_up) on_caught_up_();
  send_soon();
}

}  // namespace baton::broker
