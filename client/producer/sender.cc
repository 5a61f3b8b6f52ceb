#include "client/producer/sender.h"

#include <utility>

#include "base/text.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

constexpr Millis kLossWarningInterval = std::chrono::seconds(10);
// Far longer than a failover takes.
constexpr Millis kStallWarningInterval = std::chrono::seconds(10);

Window::Settings window_settings(const ProducerOptions& options) {
  const bool idempotent = options.enable_idempotence.value();
  // Only a retry can reorder batches, and under Acks::kNone there is none once a batch has been sent.
  const bool may_pipeline = idempotent || options.acks == Acks::kNone;
  return {.size = may_pipeline ? options.max_in_flight : 1,
          .idempotent = idempotent,
          .compression = options.compression,
          .transactional = options.transactional_id.has_value()};
}

}  // namespace

// One partition: when its next batch may go, where to, and when to give up.
class Sender::Lane final : public BatchSource {
 public:
  Lane(Sender& sender, Accumulator::Queue& queue)
      : sender_(sender),
        loop_(sender.cluster_.loop()),
        queue_(queue),
        window_(window_settings(sender.options_), sender.finished_) {}

  const TopicPartition& where() const override { return Accumulator::partition_of(queue_); }

  // Does whatever is possible now, or arranges to be called when more is.
  void advance() {
    const auto waiting = sender_.accumulator_.oldest(queue_);
    if (!waiting && !window_.oldest()) return;
    if (!expiry_.is_active()) watch_expiry(window_.oldest() ? *window_.oldest() : waiting->begun);
    if (state_ != State::kFree) return;

    follow_transaction();
    if (window_.needs_producer_id() && !adopt_identity()) return;
    if (!window_.can_send()) {
      if (!waiting || !window_.can_add()) return;
      if (waiting->due > steady_now()) {
        timer_ = loop_.at(waiting->due, [this] { advance(); });
        return;
      }
    }
    join_link();
  }

  void resume() {
    state_ = State::kFree;
    advance();
  }

  void on_metadata(const Result<TopicPtr>& topic) {
    if (!topic) {
      cause_ = topic.error();
      sender_.cluster_.warn_retrying(topic.error());
    } else if (where().partition >= std::ssize((*topic)->partitions)) {
      give_up(kNever,
              {ErrorCode::kUnknownTopicOrPartition, "the topic was made again with fewer partitions"});
    }
    resume();
  }

  // Fails every batch that was begun at or before `begun`.
  void give_up(Instant begun, const Failure& why) {
    window_.give_up(begun, why);
    Accumulator& accumulator = sender_.accumulator_;
    for (auto next = accumulator.oldest(queue_); next && next->begun <= begun;
         next = accumulator.oldest(queue_)) {
      OpenBatch batch = accumulator.take_oldest(queue_);
      batch.outcome->settle(batch.records.record_count(), std::unexpected(why));
      sender_.finished_(std::move(batch.outcome));
    }
  }

  std::optional<Window::Sending> take_turn() override {
    if (state_ != State::kInLine) return std::nullopt;
    follow_transaction();
    if (window_.can_add() && sender_.accumulator_.oldest(queue_)) {
      window_.add(sender_.accumulator_.take_oldest(queue_));
    }
    if (!window_.can_send()) return std::nullopt;
    const Window::Sending sending = window_.send_next();
    ++sender_.totals_.batches_sent;
    sender_.totals_.bytes_sent += std::ssize(sending.bytes);
    return sending;
  }

  void end_turn() override {
    if (state_ == State::kInLineToPause) return pause();
    sender_.keep_fresh(where().topic);
    resume();
  }

  void on_answer(Window::BatchId id, Result<Placement> answer) override {
    if (answer) {
      cause_.reset();
      warn_at_.reset();
      backoff_.reset();
    }
    const std::optional<Failure> refusal = answer ? std::nullopt : std::optional(answer.error());
    const Window::Advice advice = window_.on_answer(id, std::move(answer));
    if (advice.refused_bytes > 0) sender_.accumulator_.avoid_size(queue_, advice.refused_bytes);
    if (advice.pause) return retry_later(*refusal);
    advance();
  }

  void on_no_answer(Window::BatchId id, const Failure& why) override {
    window_.on_no_answer(id);
    retry_later(why);
  }

 private:
  enum class State : std::uint8_t {
    kFree,
    kInLine,         // In its link's line.
    kInLineToPause,  // The same, but a failure has come since.
    kWaiting,        // For the end of a pause, for metadata, or for the producer's id.
  };

  // Each transaction has an identity of its own, under which its batches are numbered from 0.
  void follow_transaction() {
    if (!sender_.options_.transactional_id) return;
    const auto [id, epoch] = sender_.identity_.value();
    if (id != window_.producer_id() || epoch != window_.producer_epoch()) window_.set_producer_id(id, epoch);
  }

  bool adopt_identity() {
    const std::optional<ProducerIdentity>& identity = sender_.identity_;
    if (identity && identity->id != window_.producer_id()) {
      window_.set_producer_id(identity->id, identity->epoch);
      return true;
    }
    state_ = State::kWaiting;
    sender_.await_identity(*this);
    return false;
  }

  void join_link() {
    const Node* leader = sender_.cluster_.leader(where().topic, where().partition);
    if (leader == nullptr) {
      if (!cause_) cause_ = Failure{ErrorCode::kLeaderNotAvailable, "the partition has no leader"};
      return pause();
    }
    // Answers must come in order, so a new leader waits for the old one's.
    if (window_.in_flight() > 0 && link_->node() != *leader) return;
    link_ = &sender_.link_to(*leader);
    state_ = State::kInLine;
    link_->ask_for_turn(*this);
  }

  void retry_later(const Failure& why) {
    cause_ = why;
    ++sender_.totals_.batch_retries;
    // A topic that was deleted is made again by the refresh, which reports if it cannot be.
    if (why.code != ErrorCode::kUnknownTopicOrPartition) sender_.cluster_.warn_retrying(why);
    if (state_ == State::kInLine) state_ = State::kInLineToPause;
    if (state_ == State::kFree) pause();
  }

  // The failures of a failover are retried in silence, which must not hide one that never ends.
  void warn_if_stalled() {
    if (!warn_at_) warn_at_ = deadline_after(kStallWarningInterval);
    if (steady_now() < *warn_at_) return;
    warn_at_.reset();
    if (steady_now() < sender_.next_stall_warning_) return;
    sender_.next_stall_warning_ = deadline_after(kStallWarningInterval);
    sender_.cluster_.log().warn("nothing has been stored in {} for {} s: {}; retrying", to_string(where()),
                                kStallWarningInterval.count() / 1000, cause());
  }

  void pause() {
    warn_if_stalled();
    state_ = State::kWaiting;
    timer_ = loop_.after(backoff_.next(), [this] { sender_.await_metadata(*this); });
  }

  void watch_expiry(Instant begun) {
    const Millis timeout = sender_.options_.delivery_timeout;
    expiry_ = loop_.at(begun + timeout, [this, timeout] {
      give_up(steady_now() - timeout,
              fail(ErrorCode::kTimedOut, "delivery.timeout.ms ({}) ran out: {}", timeout.count(), cause())
                  .error());
      advance();
    });
  }

  std::string cause() const {
    // A broken connection says less than the attempts to make another do.
    const bool is_reconnecting =
        state_ == State::kWaiting && cause_ && cause_->code == ErrorCode::kNetworkException;
    if (cause_ && !is_reconnecting) return cause_->message;
    if (state_ == State::kWaiting || link_ == nullptr) return sender_.cluster_.last_retried_cause();
    return "no answer from " + describe(link_->node());
  }

  Sender& sender_;
  Loop& loop_;
  Accumulator::Queue& queue_;
  Window window_;
  State state_ = State::kFree;
  Link* link_ = nullptr;
  Backoff backoff_;
  // The last failure since a batch was stored.
  std::optional<Failure> cause_;
  std::optional<Instant> warn_at_;
  // The end of a linger or of a pause.
  Pending timer_;
  Pending expiry_;
};

Sender::Sender(Loop& loop, const ProducerOptions& options, Accumulator& accumulator, ProducerTotals& totals,
               std::function<void(OutcomePtr)> finished)
    : options_(options),
      accumulator_(accumulator),
      totals_(totals),
      finished_(std::move(finished)),
      cluster_(loop,
               {.brokers = options.brokers,
                .request_timeout = options.request_timeout,
                .create_topics = true,
                .security = options.security},
               Logger(options.client_id, options.log)) {}

Sender::~Sender() = default;

void Sender::stir() {
  if (stopped_) return;
  for (Accumulator::Queue* queue : accumulator_.take_stirred()) {
    std::unique_ptr<Lane>& lane = lanes_[queue];
    if (!lane) lane = std::make_unique<Lane>(*this, *queue);
    lane->advance();
  }
}

void Sender::look_up(const std::string& topic, Instant deadline, Callback<TopicPtr> done) {
  if (stopped_) return done(fail(ErrorCode::kClosed, "the producer is closed"));
  if (options_.enable_idempotence.value() && !options_.transactional_id && !identity_) request_identity();

  const auto found = std::make_shared<TopicPtr>();
  const auto attempt = [this, topic, deadline, found](Callback<void> tried) {
    return cluster_.refresh({topic}, deadline, [this, topic, found, tried](Result<TopicLookups> lookups) {
      const Result<TopicPtr> lookup = lookups ? learn(lookups->at(topic)) : std::unexpected(lookups.error());
      if (!lookup) return tried(std::unexpected(lookup.error()));
      *found = *lookup;
      tried({});
    });
  };
  const auto entry = lookups_.insert(lookups_.end(), {.done = std::move(done)});
  entry->work = cluster_.retry(deadline, attempt, [this, topic, entry, found](const Status& status) {
    // Carrying on lets a later send() succeed even if max.block.ms is too short for a round trip.
    if (!status && status.error().code == ErrorCode::kTimedOut) keep_fresh(topic);
    const Callback<TopicPtr> report = std::move(entry->done);
    lookups_.erase(entry);
    report(status ? Result<TopicPtr>(*found) : std::unexpected(status.error()));
  });
}

void Sender::confirm_receipt(const std::function<void()>& done) {
  // This function holds one share of the count, so `done` runs once even with no links.
  const auto unconfirmed = std::make_shared<std::size_t>(links_.size() + 1);
  const auto count_down = [unconfirmed, done] {
    if (--*unconfirmed == 0) done();
  };
  for (auto& [node, link] : links_) link.confirm_receipt(count_down);
  count_down();
}

void Sender::give_up(const Failure& why) {
  stir();
  for (const auto& [queue, lane] : lanes_) lane->give_up(kNever, why);
}

void Sender::stop() {
  const Failure closed{ErrorCode::kClosed, "the producer was closed first"};
  give_up(closed);
  stopped_ = true;
  identity_request_.cancel();
  refresh_.cancel();
  links_.clear();
  lanes_.clear();
  for (const Lookup& lookup : std::exchange(lookups_, {})) lookup.done(std::unexpected(closed));
}

Link& Sender::link_to(const Node& node) {
  const auto lost = [this](const Failure& why) { on_loss(why); };
  return links_.try_emplace({node.id, node.address}, cluster_, node, options_, lost).first->second;
}

void Sender::on_loss(const Failure& why) {
  // The answer does not say which topic it is about.
  if (is_retriable(why.code)) fresh_until_.clear();
  if (steady_now() < next_loss_warning_) return;
  next_loss_warning_ = deadline_after(kLossWarningInterval);
  cluster_.log().warn("records sent with acks=0 were refused: {}", why.describe());
}

void Sender::await_identity(Lane& lane) {
  awaiting_identity_.push_back(&lane);
  request_identity();
}

void Sender::request_identity() {
  if (identity_request_.is_active()) return;
  identity_request_ = cluster_.call_any(
      rpc::kInitProducer, {}, kNever, [this](const Result<v1::InitProducerResponse>& response) {
        const Status status = outcome_of(response);
        if (status)
          identity_ = {response->producer_id(), static_cast<std::int16_t>(response->producer_epoch())};
        for (Lane* lane : std::exchange(awaiting_identity_, {})) {
          if (!status) lane->give_up(kNever, status.error());
          lane->resume();
        }
      });
}

void Sender::await_metadata(Lane& lane) {
  awaiting_metadata_.push_back(&lane);
  cluster_.ask_elsewhere();
  stale_topics_.insert(lane.where().topic);
  refresh_stale_topics();
}

// Only topics in use are refreshed: a refresh would bring back a topic that was deleted on purpose.
void Sender::keep_fresh(const std::string& topic) {
  Instant& fresh_until = fresh_until_[topic];
  if (steady_now() < fresh_until) return;
  fresh_until = deadline_after(options_.metadata_max_age);
  stale_topics_.insert(topic);
  refresh_stale_topics();
}

void Sender::refresh_stale_topics() {
  if (refresh_.is_active() || stale_topics_.empty()) return;
  const std::set<std::string> topics = std::exchange(stale_topics_, {});
  const auto on_refreshed = [this,
                             lanes = std::exchange(awaiting_metadata_, {})](Result<TopicLookups> lookups) {
    if (lookups) {
      for (auto& [name, lookup] : *lookups) lookup = learn(lookup);
    }
    for (Lane* lane : lanes) {
      lane->on_metadata(lookups ? lookups->at(lane->where().topic) : std::unexpected(lookups.error()));
    }
    refresh_stale_topics();
  };
  // It ends, so that an outage cannot keep a topic on the list long after its records have expired.
  refresh_ = cluster_.refresh({topics.begin(), topics.end()}, deadline_after(options_.request_timeout),
                              on_refreshed);
}

Result<TopicPtr> Sender::learn(Result<TopicPtr> lookup) {
  if (!lookup) return lookup;
  const TopicInfo& topic = **lookup;
  if (topic.partitions.empty()) {
    return fail(ErrorCode::kLeaderNotAvailable, "topic {} has no partitions yet", quote(topic.name));
  }
  fresh_until_[topic.name] = deadline_after(options_.metadata_max_age);
  accumulator_.learn(*lookup);
  return lookup;
}

}  // namespace baton::client
