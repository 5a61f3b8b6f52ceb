#include "client/consumer/consumer_core.h"

#include <absl/cleanup/cleanup.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"
#include "client/errors.h"
#include "client/properties.h"

namespace baton::client {
namespace {

// A leave only spares the group a session timeout, so it is not worth a long wait.
constexpr Millis kLeaveTimeout = std::chrono::seconds(5);

template <typename T>
void sort_and_deduplicate(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

// Wants the names that `expression` matches as a whole.
Result<TopicFilter> compile_pattern(const std::string& expression) {
  if (expression.empty()) return fail(ErrorCode::kInvalidArgument, "an empty pattern matches no topic");
  const auto pattern = std::make_shared<const RE2>(in_re2_syntax(expression), RE2::Quiet);
  if (!pattern->ok()) {
    return fail(ErrorCode::kInvalidArgument, "the pattern {} is not a regular expression: {}",
                quote(expression), printable(pattern->error()));
  }
  return TopicFilter([pattern](const std::string& name) { return RE2::FullMatch(name, *pattern); });
}

void check_not_on_io_thread() {
  if (Loop::is_io_thread())
    raise(ErrorCode::kIllegalState, "a log hook or an assignor must not call the SDK");
}

// Stops the clock of max.poll.interval.ms for the length of a scope. The state must be locked at both ends.
[[nodiscard]] auto stop_poll_clock(SharedState& state) {
  state.last_poll.reset();
  return absl::MakeCleanup([&state] { state.last_poll = steady_now(); });
}

// Gathers one poll's records, and what it takes to return them again.
class Delivery {
 public:
  Delivery(SharedState& state, Lock& lock)
      : state_(state), lock_(lock), limit_(static_cast<std::size_t>(state.options.max_poll_records)) {}

  bool empty() const { return output_.size() == 0; }
  bool is_full() const { return output_.size() >= limit_; }

  void read_first_chunk(const PartitionPtr& partition) {
    Assignment& assignment = state_.assignment;
    const std::shared_ptr<Chunk> chunk = partition->chunks.front();
    const std::size_t size_before = output_.size();
    Position position = partition->position;
    const LeaderEpoch epoch_before = position.epoch;
    EpochStarts entered;
    Status status;
    {
      const Unlocked unlocked(lock_);
      status = chunk->read(output_, limit_, position, entered);
    }
    const bool was_discarded = partition->chunks.empty() || partition->chunks.front() != chunk;
    if (was_discarded) return output_.truncate(size_before);

    assignment.advance(partition, output_.size() - size_before, position, std::move(entered));
    if (*state_.options.enable_auto_commit) remember(partition, chunk, epoch_before, size_before);
    if (status) return;
    assignment.discard_chunks(*partition);
    assignment.fail(partition, {status.error().code,
                                fmt::format("cannot read {} at offset {}: {}", to_string(partition->where),
                                            position.offset, status.error().message)});
  }

  Records finish() && {
    if (empty() || deliveries_.empty()) return std::move(output_).finish(nullptr);
    return std::move(output_).finish(state_.open_polls.add(std::move(deliveries_)));
  }

 private:
  // For the records from index `first` on, which follow a batch of `epoch`.
  void remember(const PartitionPtr& partition, std::shared_ptr<Chunk> chunk, LeaderEpoch epoch,
                std::size_t first) {
    const Delivered fresh{partition, partition->topic_id, {}, {.discards = partition->discards}};
    Delivered& delivered = deliveries_.try_emplace(partition->where, fresh).first->second;
    delivered.replay.chunks.push_back(std::move(chunk));
    delivered.replay.end = partition->position.offset;
    for (std::size_t index = first; index < output_.size(); ++index) {
      const Record& record = output_[index];
      delivered.before.push_back({record.offset(), epoch});
      epoch = record.leader_epoch();
    }
  }

  SharedState& state_;
  Lock& lock_;
  const std::size_t limit_;
  RecordsBuilder output_;
  OpenPolls::Deliveries deliveries_;
};

bool can_reset(const Partition& partition, OffsetReset policy) {
  return partition.failure->code == ErrorCode::kOffsetOutOfRange && policy != OffsetReset::kNone;
}

// Takes up to max.poll.records prefetched records, from the partitions in turn, and moves their positions.
// Releases `lock` while it decodes. A partition's failure is thrown by a call that has nothing to return.
Records take_records(SharedState& state, Lock& lock, const Logger& log) {
  Assignment& assignment = state.assignment;
  const OffsetReset policy = state.options.auto_offset_reset;
  Delivery delivery(state, lock);
  while (!delivery.is_full()) {
    const PartitionPtr partition = assignment.next_ready();
    if (!partition) break;
    if (!partition->chunks.empty()) {
      assignment.end_turn();
      delivery.read_first_chunk(partition);
    } else if (can_reset(*partition, policy)) {
      log.warn("{}; going on from the {} offset, as auto.offset.reset says", partition->failure->message,
               policy == OffsetReset::kEarliest ? "earliest" : "latest");
      assignment.reset(partition, *partition->failure);
    } else if (!delivery.empty()) {
      break;
    } else {
      assignment.end_turn();
      raise(*partition->failure);
    }
  }
  return std::move(delivery).finish();
}

}  // namespace

ConsumerCore::Use::Use(ConsumerCore& core, bool may_be_closed) : core_(core) {
  check_not_on_io_thread();
  const std::thread::id self = std::this_thread::get_id();
  std::thread::id user;
  is_outermost_ = core_.user_.compare_exchange_strong(user, self);
  if (!is_outermost_ && user != self) {
    raise(ErrorCode::kConcurrentUse,
          "another thread is using this consumer; only wakeup() and metrics() may overlap a call");
  }
  if (core_.closed_ && !may_be_closed) {
    if (is_outermost_) core_.user_ = std::thread::id();
    raise(ErrorCode::kClosed, "the consumer is closed");
  }
}

ConsumerCore::Use::~Use() {
  if (is_outermost_) core_.user_ = std::thread::id();
}

ConsumerCore::ConsumerCore(ConsumerOptions options)
    : state_(checked(std::move(options))), log_(state_.options.client_id, state_.options.log) {}

void ConsumerCore::close_quietly() noexcept {
  try {
    const bool unwinding = std::uncaught_exceptions() > exceptions_at_start_;
    shut_down(unwinding ? Exit::kUnwind : Exit::kClose, deadline_after(Consumer::kDefaultCloseTimeout));
  } catch (const std::exception& error) {
    log_.error("closing the consumer failed: {}", printable(error.what()));
  } catch (...) {
    log_.error("closing the consumer failed: a callback threw");
  }
}

void ConsumerCore::subscribe(std::vector<std::string> topics, RebalanceListener listener) {
  check_can_choose(Source::kList);
  if (topics.empty()) return unsubscribe();
  for (const std::string& topic : topics) value_or_raise(check_topic_name(topic));
  sort_and_deduplicate(topics);
  source_ = Source::kList;
  listener_ = std::move(listener);
  link_.run([&](Background& background) { background.subscribe(topics); });
}

void ConsumerCore::subscribe(const SubscriptionPattern& pattern, RebalanceListener listener) {
  check_can_choose(Source::kPattern);
  const TopicFilter filter = value_or_raise(compile_pattern(pattern.expression));
  source_ = Source::kPattern;
  listener_ = std::move(listener);
  link_.run([&](Background& background) { background.subscribe_matching(filter); });
}

void ConsumerCore::assign(std::vector<TopicPartition> partitions) {
  check_can_choose(Source::kHand);
  for (const TopicPartition& where : partitions) {
    value_or_raise(check_topic_name(where.topic));
    if (where.partition < 0) raise(ErrorCode::kInvalidArgument, "there is no partition {}", to_string(where));
  }
  sort_and_deduplicate(partitions);
  source_ = Source::kHand;

  const Lock held = lock();
  std::vector<TopicPartition> gone = state_.assignment.names();
  std::erase_if(gone, [&](const auto& where) { return std::ranges::binary_search(partitions, where); });
  if (!gone.empty()) release(gone, true);
  for (const TopicPartition& where : partitions) state_.assignment.add(where);
  link_.nudge();
}

void ConsumerCore::unsubscribe() {
  check_not_in_callback("unsubscribe");
  const Status committed = give_up_everything(Exit::kUnsubscribe, link_.call_deadline());
  rethrow_listener_error();
  value_or_raise(committed);
}

void ConsumerCore::close(Millis timeout) {
  check_not_in_callback("close");
  shut_down(Exit::kClose, deadline_after(timeout));
}

ConsumerMetrics ConsumerCore::metrics() {
  check_not_on_io_thread();
  const Lock held = lock();
  ConsumerMetrics metrics = state_.totals;
  metrics.assigned_partitions = std::ssize(state_.assignment.all());
  for (const auto& [where, partition] : state_.assignment.all()) {
    const std::int64_t lag = partition->lag().value_or(0);
    metrics.records_lag += lag;
    metrics.records_lag_max = std::max(metrics.records_lag_max, lag);
  }
  return metrics;
}

void ConsumerCore::check_can_choose(Source source) const {
  check_not_in_callback(source == Source::kHand ? "assign" : "subscribe");
  if (source != Source::kHand && state_.options.group.empty()) {
    raise(ErrorCode::kInvalidGroupId, "subscribe() needs a group.id");
  }
  if (source_ == Source::kNone || source_ == source) return;
  const auto call_for = [](Source way) -> std::string_view {
    if (way == Source::kHand) return "assign()";
    return way == Source::kList ? "subscribe() by list" : "subscribe() by pattern";
  };
  raise(ErrorCode::kIllegalState, "{} cannot follow {}; unsubscribe first", call_for(source),
        call_for(source_));
}

void ConsumerCore::check_not_in_callback(std::string_view call) const {
  if (in_listener_ || commits_.is_in_callback()) {
    raise(ErrorCode::kIllegalState, "{}() cannot be called from a listener or a commit callback", call);
  }
}

Records ConsumerCore::poll(Millis timeout) {
  check_not_in_callback("poll");
  if (source_ == Source::kNone) {
    raise(ErrorCode::kIllegalState, "poll() needs subscribe() or assign() first");
  }
  const Instant deadline = deadline_after(timeout);
  positions_in_doubt_ = false;
  Lock held = lock();
  const auto polling = stop_poll_clock(state_);
  ++state_.totals.polls_total;
  Assignment& assignment = state_.assignment;
  state_.open_polls.settle(log_);
  do {
    assignment.finish();
    assignment.end_backoffs(steady_now());
    if (assignment.has_changes()) link_.nudge();
    link_.check_wakeup();
    commits_.run_due_callbacks(held);
    while (!state_.moves.empty()) carry_out_next_move(held);
    if (state_.group_failure) raise(*state_.group_failure);
    if (!can_deliver()) continue;
    Records records = take_records(state_, held, log_);
    state_.totals.records_consumed_total += static_cast<std::int64_t>(records.size());
    if (assignment.has_changes() || (state_.fetcher_needs_room && assignment.has_room())) link_.nudge();
    if (!records.empty()) return records;
  } while (await_work(held, deadline));
  return {};
}

bool ConsumerCore::await_work(Lock& lock, Instant deadline) {
  if (steady_now() >= deadline) return false;
  const Instant wake_at = std::min(deadline, state_.assignment.next_backoff_end());
  return link_.wait_until(lock, wake_at, [this] { return has_work(); }) || wake_at < deadline;
}

bool ConsumerCore::can_deliver() {
  return steady_now() < state_.owned_until && state_.assignment.next_ready();
}

bool ConsumerCore::has_work() {
  return !state_.moves.empty() || commits_.has_due_callbacks() || state_.assignment.has_unfinished() ||
         can_deliver();
}

void ConsumerCore::carry_out_next_move(Lock& lock) {
  const Move move = std::move(state_.moves.front());
  state_.moves.pop_front();
  const ScopedValue moving(state_.moving, true);
  switch (move.kind) {
    case Move::Kind::kAssign:
      take_on(lock, move);
      break;
    case Move::Kind::kRevoke:
      if (!move.partitions.empty()) revoke(lock, move.partitions);
      break;
    case Move::Kind::kLoseAll:
      lose_all(lock);
      break;
  }
  link_.nudge();
  rethrow_listener_error();
}

void ConsumerCore::take_on(Lock& lock, const Move& move) {
  for (const TopicPartition& where : move.partitions) state_.assignment.add(where);
  for (const auto& [where, start] : move.starts) state_.assignment.grant(where, start);
  link_.nudge();
  positions_in_doubt_ = !tell(lock, listener_.on_partitions_assigned, move.partitions);
}

CommitPtr ConsumerCore::revoke(Lock& lock, const std::vector<TopicPartition>& partitions, Parting parting) {
  const auto deferral = link_.defer_wakeup();
  const bool listener_returned =
      partitions.empty() || tell(lock, listener_.on_partitions_revoked, partitions);
  // The listener may have sought.
  if (listener_returned && !positions_in_doubt_) state_.assignment.finish();
  return release(partitions, listener_returned, parting);
}

void ConsumerCore::lose_all(Lock& lock) {
  const std::vector<TopicPartition> partitions = state_.assignment.names();
  state_.totals.partitions_lost_total += std::ssize(partitions);
  if (!partitions.empty()) tell(lock, listener_.on_partitions_lost, partitions);
  release(partitions, false);
  if (!state_.group_failure) state_.commits.accept();
}

CommitPtr ConsumerCore::release(const std::vector<TopicPartition>& partitions, bool commit_finished,
                                Parting parting) {
  Commit commit{.kind = Commit::Kind::kRelease,
                .deadline = link_.call_deadline(),
                .released = partitions,
                .parting = parting};
  for (const TopicPartition& where : partitions) {
    const PartitionPtr partition = state_.assignment.find(where);
    if (commit_finished && *state_.options.enable_auto_commit) commit.add_finished(partition);
    state_.assignment.remove(partition);
  }
  link_.nudge();
  return state_.commits.push(std::move(commit));
}

bool ConsumerCore::tell(Lock& lock, const RebalanceListener::Callback& callback,
                        const std::vector<TopicPartition>& partitions) {
  if (!callback) return true;
  const ScopedValue in_listener(in_listener_, true);
  const Unlocked unlocked(lock);
  try {
    callback(partitions);
    return true;
  } catch (...) {
    listener_error_ = std::current_exception();
    return false;
  }
}

void ConsumerCore::rethrow_listener_error() {
  if (listener_error_) std::rethrow_exception(std::exchange(listener_error_, nullptr));
}

void ConsumerCore::shut_down(Exit exit, Instant deadline) {
  if (closed_) return;
  const Status committed = give_up_everything(exit, deadline);
  link_.stop();
  closed_ = true;
  if (exit == Exit::kUnwind) return;
  Lock held = lock();
  commits_.run_due_callbacks(held);
  rethrow_listener_error();
  value_or_raise(committed);
}

Status ConsumerCore::give_up_everything(Exit exit, Instant deadline) {
  const auto deferral = link_.defer_wakeup();
  const auto limit = link_.limit_calls_to(deadline);
  Lock held = lock();
  const auto polling = stop_poll_clock(state_);
  // This keeps the membership from joining again.
  const ScopedValue moving(state_.moving, true);
  if (exit != Exit::kUnwind) state_.open_polls.settle(log_);

  const bool is_lost = !state_.moves.empty() && state_.moves.front().kind == Move::Kind::kLoseAll;
  const Status nothing_dropped = is_lost ? check_nothing_is_dropped() : Status();
  if (is_lost && exit != Exit::kUnwind) lose_all(held);
  const std::vector<TopicPartition> partitions = state_.assignment.names();
  const Parting parting = exit == Exit::kUnsubscribe ? Parting::kUnsubscribe : Parting::kClose;
  const CommitPtr last =
      exit == Exit::kUnwind ? release(partitions, false, parting) : revoke(held, partitions, parting);
  const Status committed = commits_.wait_for(held, *last);
  state_.commits.refuse(
      {ErrorCode::kTimedOut, "the consumer gave up its partitions before the commit was stored"});
  if (is_subscribed()) {
    const Unlocked unlocked(held);
    leave_group(parting, deadline);
  }
  state_.commits.accept();
  listener_ = {};
  source_ = Source::kNone;
  return last->entries.empty() ? nothing_dropped : committed;
}

Status ConsumerCore::check_nothing_is_dropped() {
  if (!*state_.options.enable_auto_commit) return {};
  if (!positions_in_doubt_) state_.assignment.finish();
  for (const auto& [where, partition] : state_.assignment.all()) {
    if (!partition->has_uncommitted_records()) continue;
    return fail(
        ErrorCode::kCommitFailed,
        "cannot commit {}: the consumer is no longer a member of group {}, so records will be read again",
        to_string(where), quote(state_.options.group));
  }
  return {};
}

void ConsumerCore::leave_group(Parting parting, Instant deadline) {
  const Status left = link_.await<void>([&](Background& background, Callback<void> done) {
    background.leave(parting, std::min(deadline, deadline_after(kLeaveTimeout)), std::move(done));
    return Pending();  // A wakeup is deferred, so the wait is never given up.
  });
  if (!left) {
    log_.warn("could not leave group {}, which will wait for session.timeout.ms: {}",
              quote(state_.options.group), left.error().message);
  }
  link_.run([](Background& background) { background.end_membership(); });
}

}  // namespace baton::client
