#include "broker/sessions/produce_session.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "broker/partitions/partition_table.h"
#include "broker/sessions/record_batcher.h"
#include "broker/sessions/refused_batches.h"
#include "broker/sessions/transactional_write.h"
#include "broker/topics/topic_admin.h"
#include "broker/transactions/transaction_router.h"
#include "proto/batch_admission.h"

namespace baton::broker {
namespace {

// How long one connection may keep its loop thread, inflating batches, before the others get a turn.
constexpr Millis kTurn{5};
// How long to hold a connection back when the disk is too far behind.
constexpr Millis kBackPressurePause{10};

// From this many batches on, a request is worth two hops between threads.
constexpr std::size_t kWideBatchCount = 64;

}  // namespace

// The batches of a request that one thread appends, in their order. No partition is in two subsets.
struct ProduceSession::BatchSubset {
  enum class Partitions : std::uint8_t { kNone, kEven, kOdd, kAll };

  // Moves `next` on to the subset's first batch from there. Returns false if none is left.
  bool find_next(const std::vector<ProducedBatch>& batches) {
    if (partitions == Partitions::kNone) return false;
    for (; next < batches.size(); ++next) {
      const Partitions half = batches[next].partition % 2 == 0 ? Partitions::kEven : Partitions::kOdd;
      if (partitions == half || partitions == Partitions::kAll) return true;
    }
    return false;
  }

  Partitions partitions;
  std::size_t next = 0;
};

// One request, from its first append to its answer. Outcomes arrive on any thread.
class ProduceSession::Call : public std::enable_shared_from_this<Call> {
 public:
  Call(ProduceRequest produced, Callback<ProduceReply> done, Instant now)
      : request(std::move(produced)),
        deadline(now + request.timeout),
        client_batch_count_(request.batches.size()),
        done_(std::move(done)),
        outcomes_(client_batch_count_) {}

  // The plain records' batches follow the client's own.
  void add(BatchedRecords records) {
    records_ = std::move(records);
    std::ranges::copy(records_.batches(), std::back_inserter(request.batches));
    request.records.clear();
    outcomes_.resize(request.batches.size());
  }

  void set_outcome(std::size_t index, Result<Stored> outcome) {
    const std::scoped_lock lock(mutex_);
    if (stage_ == Stage::kOver) return;
    outcomes_[index] = std::move(outcome);
    ++outcome_count_;
    if (stage_ == Stage::kAwaitingCommits && outcome_count_ == outcomes_.size()) answer_soon();
  }

  void set_record_errors(std::size_t index, std::vector<RecordError> errors) {
    const std::scoped_lock lock(mutex_);
    // The limit is the whole request's, or a small request could have an enormous answer.
    errors.resize(std::min(errors.size(), kMaxRecordErrors - record_error_count_));
    record_error_count_ += errors.size();
    if (!errors.empty()) record_errors_[index] = std::move(errors);
  }

  // Call on the loop, once every batch has been appended or refused. Returns whether any has yet to commit.
  bool await_commits(std::shared_ptr<ProduceSession> session) {
    std::unique_lock lock(mutex_);
    session_ = std::move(session);
    const bool must_wait = outcome_count_ < outcomes_.size();
    stage_ = must_wait ? Stage::kAwaitingCommits : Stage::kOver;
    lock.unlock();
    if (!must_wait) answer();
    return must_wait;
  }

  void give_up() {
    const std::scoped_lock lock(mutex_);
    if (stage_ != Stage::kOver) answer_soon();
  }

  ProduceRequest request;
  const Instant deadline;
  BatchSubset own{BatchSubset::Partitions::kAll};
  // A helper's while `is_lent`. What it leaves falls back to the loop.
  BatchSubset other{BatchSubset::Partitions::kNone};
  bool is_lent = false;
  bool awaits_helper = false;
  bool topics_requested = false;
  TopicFailures refused_topics;
  bool coordinator_asked = false;
  TransactionalWrite transaction{request, request.batches.size()};

 private:
  enum class Stage : std::uint8_t { kAppending, kAwaitingCommits, kOver };

  // Call with the mutex held.
  void answer_soon() {
    stage_ = Stage::kOver;
    session_->loop_->post([self = shared_from_this()] { self->answer(); });
  }

  void answer() {
    ProduceReply reply{.record_errors = std::move(record_errors_)};
    reply.batches.reserve(outcomes_.size());
    for (std::optional<Result<Stored>>& outcome : outcomes_) {
      reply.batches.push_back(outcome ? std::move(*outcome) : timed_out());
    }
    reply.records = records_.outcomes(std::span(reply.batches).subspan(client_batch_count_));
    reply.batches.resize(client_batch_count_);
    std::exchange(done_, nullptr)(std::move(reply));
  }

  Result<Stored> timed_out() const {
    return fail(ErrorCode::kRequestTimedOut, "the records were appended, but not committed within {} ms",
                request.timeout.count());
  }

  const std::size_t client_batch_count_;
  BatchedRecords records_;
  Callback<ProduceReply> done_;

  std::mutex mutex_;
  std::shared_ptr<ProduceSession> session_;  // Once it awaits commits, so that the session's timer lasts.
  Stage stage_ = Stage::kAppending;
  std::vector<std::optional<Result<Stored>>> outcomes_;
  std::size_t outcome_count_ = 0;
  std::map<std::size_t, std::vector<RecordError>> record_errors_;
  std::size_t record_error_count_ = 0;
};

ProduceSession::ProduceSession(const Dependencies& dependencies, Rights rights,
                               std::shared_ptr<Executor> loop)
    : dependencies_(dependencies), rights_(std::move(rights)), loop_(std::move(loop)) {}

ProduceSession::~ProduceSession() { dependencies_.timers.cancel(timer_); }

void ProduceSession::produce(ProduceRequest request, Callback<ProduceReply> done) {
  calls_.push_back(std::make_shared<Call>(std::move(request), std::move(done), dependencies_.timers.now()));
  if (!busy_) serve();
}

void ProduceSession::serve() {
  const auto alive = shared_from_this();  // A callback may drop the door's reference.
  const Instant turn_ends = dependencies_.timers.now() + kTurn;
  busy_ = true;
  while (!calls_.empty()) {
    const std::shared_ptr<Call> call = calls_.front();
    if (!call->request.records.empty()) {
      if (await_topics(call)) return;
      call->add(BatchedRecords(call->request.records, dependencies_.partitions, call->refused_topics,
                               dependencies_.clock.now()));
    }
    if (await_coordinator(call) || !append_batches(call, turn_ends)) return;
    calls_.pop_front();
    if (!call->await_commits(alive)) continue;
    while (!committing_.empty() && committing_.front().expired()) committing_.pop_front();
    committing_.push_back(call);
    wake_by(call->deadline);
  }
  busy_ = false;
}

// The timer only ever moves earlier, so a busy session seldom touches the timers that all threads share.
void ProduceSession::wake_by(Instant deadline) {
  if (deadline >= timer_deadline_) return;
  timer_deadline_ = deadline;
  dependencies_.timers.cancel(timer_);
  timer_ = dependencies_.timers.post_at(deadline, [weak = weak_from_this(), loop = loop_] {
    loop->post([weak] {
      if (const auto self = weak.lock()) self->give_up_overdue();
    });
  });
}

void ProduceSession::give_up_overdue() {
  timer_deadline_ = Instant::max();
  const Instant now = dependencies_.timers.now();
  for (const std::weak_ptr<Call>& weak : std::exchange(committing_, {})) {
    const auto call = weak.lock();
    if (call && call->deadline <= now) {
      call->give_up();
    } else if (call) {
      committing_.push_back(call);
      wake_by(call->deadline);
    }
  }
}

// Returns true if topics must be created first, after which serve() resumes.
bool ProduceSession::await_topics(const std::shared_ptr<Call>& call) {
  if (std::exchange(call->topics_requested, true)) return false;
  std::set<std::string_view> named;
  for (const ProducedRecord& record : call->request.records) named.insert(record.topic);
  std::vector<std::string> names;
  for (const std::string_view name : named) {
    Status allowed = rights_.on_topic(AclOperation::kWrite, name);
    if (allowed && dependencies_.partitions.find_topic(name)) continue;
    if (allowed) allowed = rights_.to_create_topic(name);
    if (allowed) {
      names.emplace_back(name);
    } else {
      call->refused_topics.emplace(name, allowed.error());
    }
  }
  if (names.empty()) return false;
  dependencies_.topics.find_or_create(
      names, [call, names, resume = resumption()](const std::vector<Result<TopicPtr>>& topics) mutable {
        for (std::size_t i = 0; i < names.size(); ++i) {
          if (!topics[i]) call->refused_topics.emplace(names[i], topics[i].error());
        }
        resume();
      });
  return true;
}

// Returns true if the transaction's coordinator must answer first, after which serve() resumes.
bool ProduceSession::await_coordinator(const std::shared_ptr<Call>& call) {
  if (std::exchange(call->coordinator_asked, true)) return false;
  auto question = call->transaction.question(dependencies_.partitions, rights_);
  if (!question) return false;
  dependencies_.transactions.add_partitions(
      std::move(*question), [call, resume = resumption()](Result<TransactionNumber> answer) mutable {
        call->transaction.note_answer(std::move(answer));
        resume();
      });
  return true;
}

// Returns false if it has to pause, after which serve() resumes.
bool ProduceSession::append_batches(const std::shared_ptr<Call>& call, Instant turn_ends) {
  if (call->request.batches.size() >= kWideBatchCount &&
      call->own.partitions == BatchSubset::Partitions::kAll) {
    give_half_to_helpers(call);
  }
  if (!append_subset(call, call->own, turn_ends)) return false;
  call->awaits_helper = call->is_lent;
  return !call->is_lent && append_subset(call, call->other, turn_ends);
}

// Each partition costs a write of its own, and at first a folder and a file, so one connection that writes to
// many would be bound by its one thread.
void ProduceSession::give_half_to_helpers(const std::shared_ptr<Call>& call) {
  call->own.partitions = BatchSubset::Partitions::kEven;
  call->other.partitions = BatchSubset::Partitions::kOdd;
  call->is_lent = true;
  take_helper_turn(call);
}

void ProduceSession::take_helper_turn(const std::shared_ptr<Call>& call) {
  dependencies_.helpers.post([self = shared_from_this(), call] {
    const Scheduler& clock = self->dependencies_.timers;
    const Instant turn_ends = clock.now() + kTurn;
    for (BatchSubset& subset = call->other; subset.find_next(call->request.batches); ++subset.next) {
      if (clock.now() > turn_ends) return self->take_helper_turn(call);
      if (!self->try_append(call, subset.next)) break;
    }
    self->loop_->post([self, call] {
      call->is_lent = false;
      if (call->awaits_helper) self->serve();
    });
  });
}

bool ProduceSession::append_subset(const std::shared_ptr<Call>& call, BatchSubset& subset,
                                   Instant turn_ends) {
  Scheduler& timers = dependencies_.timers;
  for (; subset.find_next(call->request.batches); ++subset.next) {
    const Instant now = timers.now();
    if (now > turn_ends) {
      resumption()();
      return false;
    }
    if (!try_append(call, subset.next)) {
      timers.post_at(now + kBackPressurePause, resumption());
      return false;
    }
  }
  return true;
}

// Returns false if the disk is behind, and the batch can still wait for it. Otherwise it gets its outcome.
bool ProduceSession::try_append(const std::shared_ptr<Call>& call, std::size_t index) const {
  const ProducedBatch& produced = call->request.batches[index];
  Status appended = append(call, index);
  if (appended) {
    dependencies_.refused_batches.note_stored(produced);
    return true;
  }
  if (appended.error().code == ErrorCode::kRequestTimedOut && dependencies_.timers.now() < call->deadline) {
    return false;
  }
  ErrorCode& code = appended.error().code;
  const bool may_resume = call->request.may_resume_sequences;
  // Every client retries the first of these.
  if (code == ErrorCode::kUnknownProducerId)
    code = may_resume ? ErrorCode::kNotLeaderOrFollower : ErrorCode::kOutOfOrderSequenceNumber;
  if (may_resume && is_retriable(code))
    dependencies_.refused_batches.note_refused(produced, dependencies_.timers.now());
  call->set_outcome(index, std::unexpected(appended.error()));
  return true;
}

Status ProduceSession::append(const std::shared_ptr<Call>& call, std::size_t index) const {
  const ProducedBatch& produced = call->request.batches[index];
  BATON_TRY(rights_.on_topic(AclOperation::kWrite, produced.topic));
  BATON_TRY(refuse_internal_topic(produced.topic));
  BATON_ASSIGN(const auto topic, dependencies_.partitions.find_topic(produced.topic));
  if (produced.topic_id && *produced.topic_id != topic->info->id)
    return fail(ErrorCode::kUnknownTopicId, "the topic has been deleted and created again");
  BATON_ASSIGN(const auto partition, topic->partition(produced.partition));
  const Acks acks = acks_for(call->request, *topic);
  if (acks == Acks::kAll) BATON_TRY(partition->as_leader(kNoEpoch, &LeaderRole::check_quorum));
  const TimestampMs now = dependencies_.clock.now();
  const Result<AdmittedBatch> batch = admit_batch(produced.bytes, topic->admission, now);
  if (!batch) {
    const ErrorCode code = batch.error().code;
    if (code == ErrorCode::kInvalidRecord || code == ErrorCode::kInvalidTimestamp)
      call->set_record_errors(index, find_record_errors(produced.bytes, topic->admission, now));
    return std::unexpected(batch.error());
  }
  std::string_view bytes = batch->bytes();
  std::string stamped;
  if (const std::optional<ProducerStamp> stamp = call->transaction.missing_stamp(index)) {
    stamped = bytes;
    stamp_producer(stamped, *stamp);
    bytes = stamped;
  }
  storage::AppendRules rules;
  if (BatchView::trusted(bytes).is_transactional()) {
    BATON_ASSIGN(rules.verified, call->transaction.admit(index, rights_));
  }

  Callback<Result<Stored>> done = [call, index](Result<Stored> outcome) {
    call->set_outcome(index, std::move(outcome));
  };
  Status appended = partition->append(bytes, kNoEpoch, acks, done, rules);
  const bool resumes = !appended && appended.error().code == ErrorCode::kUnknownProducerId &&
                       dependencies_.refused_batches.is_earliest_refused(produced);
  if (!resumes) return appended;
  rules.first_sequence = storage::FirstSequence::kAny;
  return partition->append(bytes, kNoEpoch, acks, done, rules);
}

Acks ProduceSession::acks_for(const ProduceRequest& request, const HostedTopic& topic) const {
  // A commit must not rest on records that can still be lost.
  if (request.transaction.transactional_id) return Acks::kAll;
  if (request.acks != Acks::kLeaderIfAllowed) return request.acks;
  return dependencies_.syncs_writes && topic.has_strict_acks ? Acks::kAll : Acks::kLeader;
}

// A task for any thread that makes serve() run again.
Task ProduceSession::resumption() {
  return [self = shared_from_this()] { self->loop_->post([self] { self->serve(); }); };
}

}  // namespace baton::broker
