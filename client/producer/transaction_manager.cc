#include "client/producer/transaction_manager.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "client/consumer/group_offsets.h"
#include "client/errors.h"

namespace baton::client {
namespace {

// Whether the same work could succeed in another transaction. A refused epoch means a timeout or another
// producer, and only the abort tells which.
bool may_succeed_next_time(ErrorCode code) {
  using enum ErrorCode;
  constexpr std::array kCodes{kTimedOut,
                              kTransactionAbortable,
                              kInvalidTxnState,
                              kProducerFenced,
                              kInvalidProducerEpoch,
                              kInvalidProducerIdMapping,
                              kUnknownProducerId,
                              kOutOfOrderSequenceNumber,
                              kIllegalGeneration,
                              kUnknownMemberId,
                              kBufferFull};
  return std::ranges::find(kCodes, code) != kCodes.end();
}

}  // namespace

TransactionManager::TransactionManager(const ProducerOptions& options, Loop& loop, Accumulator& accumulator,
                                       Sender& sender)
    : options_(options),
      loop_(loop),
      accumulator_(accumulator),
      sender_(sender),
      calls_(options, loop, sender) {
  enter(State::kNew);
}

void TransactionManager::init() {
  const std::lock_guard call(call_mutex_);
  expect("init_transactions", {State::kNew});
  value_or_raise(calls_.init(deadline_after(options_.max_block)));
  enter(State::kReady);
}

void TransactionManager::begin() {
  const std::lock_guard call(call_mutex_);
  expect("begin_transaction", {State::kReady});
  enter(State::kOpen);
}

void TransactionManager::add_offsets(const Offsets& offsets, const ConsumerGroupMetadata& group) {
  const std::lock_guard call(call_mutex_);
  expect("send_offsets_to_transaction", {State::kOpen});
  check_offsets(offsets);
  for (const std::string& text : {group.group, group.member_id, group.instance_id.value_or("")}) {
    if (!is_utf8(text)) raise(ErrorCode::kInvalidArgument, "{} is not UTF-8", quote(text));
  }
  raise_if_doomed();
  if (offsets.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    has_content_ = true;
  }
  if (const Status added = calls_.add_offsets(offsets, group, deadline_after(options_.max_block)); !added)
    doom({added.error().code, fmt::format("group {}: {}", quote(group.group), added.error().message)});
  raise_if_doomed();
}

void TransactionManager::commit() {
  const std::lock_guard call(call_mutex_);
  expect("commit_transaction", {State::kOpen, State::kSealed, State::kCommitting});
  const Instant deadline = deadline_after(options_.max_block);
  if (state_ != State::kCommitting) {
    enter(State::kSealed);
    raise_if_doomed();
    const bool is_drained = accumulator_.drain(deadline);
    raise_if_doomed();
    if (!is_drained) raise(ErrorCode::kTimedOut, "max.block.ms ran out before all records were delivered");
    if (!has_content_) return enter(State::kReady);
    enter(State::kCommitting);
  }
  const Status committed = calls_.commit(deadline);
  if (committed) return enter(State::kReady);
  const ErrorCode code = committed.error().code;
  if (code == ErrorCode::kTimedOut || code == ErrorCode::kProducerFenced)
    raise(learn_from(committed.error()));
  doom(committed.error());
  enter(State::kSealed);
  raise_if_doomed();
}

void TransactionManager::abort() {
  const std::lock_guard call(call_mutex_);
  expect("abort_transaction", {State::kOpen, State::kSealed, State::kAborting});
  value_or_raise(abort_by(deadline_after(options_.max_block)));
}

Status TransactionManager::close(Instant deadline) {
  const std::lock_guard call(call_mutex_);
  if (state_ != State::kOpen && state_ != State::kSealed && state_ != State::kAborting) return {};
  return abort_by(deadline);
}

void TransactionManager::note(const Outcome& outcome) {
  if (const Failure* failure = outcome.first_failure()) doom(*failure);
  const std::lock_guard lock(mutex_);
  has_content_ = true;
}

Status TransactionManager::abort_by(Instant deadline) {
  enter(State::kAborting);
  // A batch that is on its way cannot be called back, but the abort's new epoch keeps it from counting.
  loop_.run([this] { sender_.give_up({ErrorCode::kInvalidTxnState, "the transaction was aborted first"}); });
  accumulator_.drain(kNever);
  if (has_content_) {
    if (const Status aborted = calls_.abort(deadline); !aborted)
      return std::unexpected(learn_from(aborted.error()));
  }
  enter(State::kReady);
  return {};
}

Failure TransactionManager::learn_from(Failure failure) {
  if (failure.code == ErrorCode::kProducerFenced) enter(State::kFenced);
  return failure;
}

void TransactionManager::expect(std::string_view call, std::initializer_list<State> allowed) const {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(allowed, state_) != allowed.end()) return;
  if (state_ == State::kFenced) raise(*refusal());
  raise(ErrorCode::kIllegalState, "{}() cannot be called now: {}", call, describe_state());
}

void TransactionManager::enter(State state) {
  const std::lock_guard lock(mutex_);
  state_ = state;
  if (state == State::kReady) {
    has_content_ = false;
    doom_.reset();
  }
  accumulator_.set_refusal(refusal());
  // In this order, a send() that finds the new number is not refused for want of a transaction.
  open_number_ = state == State::kOpen ? ++begun_count_ : 0;
}

void TransactionManager::note_unsent(std::uint64_t transaction, const Failure& cause) {
  const std::lock_guard lock(mutex_);
  if (transaction != 0 && transaction == open_number_) set_doom(cause);
}

void TransactionManager::doom(const Failure& cause) {
  const std::lock_guard lock(mutex_);
  set_doom(cause);
}

void TransactionManager::set_doom(const Failure& cause) {
  if (doom_) return;
  doom_ = {may_succeed_next_time(cause.code) ? ErrorCode::kTransactionAbortable : cause.code,
           "the transaction has failed, and must be aborted: " + cause.message};
  accumulator_.set_refusal(refusal());
}

void TransactionManager::raise_if_doomed() const {
  const std::lock_guard lock(mutex_);
  if (doom_) raise(*doom_);
}

std::optional<Failure> TransactionManager::refusal() const {
  if (state_ == State::kFenced) {
    return Failure{ErrorCode::kProducerFenced,
                   "another producer has taken transactional id " + quote(*options_.transactional_id)};
  }
  if (state_ == State::kOpen || doom_) return doom_;
  return Failure{ErrorCode::kIllegalState, fmt::format("send() cannot be called now: {}", describe_state())};
}

std::string_view TransactionManager::describe_state() const {
  switch (state_) {
    case State::kNew:
      return "call init_transactions() first";
    case State::kReady:
      return "the producer has started, and no transaction is open";
    case State::kOpen:
      return "a transaction is open";
    case State::kSealed:
      return "the transaction must be committed or aborted first";
    case State::kCommitting:
      return "commit_transaction() has not succeeded yet";
    case State::kAborting:
    case State::kFenced:
      break;
  }
  return "abort_transaction() has not succeeded yet";
}

}  // namespace baton::client
