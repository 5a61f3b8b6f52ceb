#include "broker/sessions/publisher.h"

#include <deque>
#include <list>
#include <map>
#include <utility>

#include "base/server/gather.h"
#include "baton/v1/broker.pb.h"
#include "broker/sessions/record_batcher.h"
#include "broker/support/cluster_clock.h"
#include "broker/support/scram.h"
#include "broker/topics/topic_admin.h"

namespace baton::broker {
namespace {

constexpr Millis kRepublishPause{50};
// A leader that hangs is replaced sooner than this, so a batch with a key gets another try.
constexpr Millis kKeyedAttempt{10'000};

// Whether a batch that has met this error is certain not to be in the log.
bool precedes_append(ErrorCode code) {
  return code == ErrorCode::kLeaderNotAvailable || code == ErrorCode::kUnknownTopicOrPartition ||
         code == ErrorCode::kNotEnoughReplicas;
}

Status check_fit(const ProducedRecord& record, const HostedTopic& topic, TimestampMs now) {
  if (record.partition) BATON_TRY(check_partition(*topic.info, *record.partition));
  const TimestampMs timestamp = record.timestamp.value_or(now);
  BATON_TRY(admit_record(timestamp, record.key.has_value(), topic.admission, now));
  const std::size_t size = BatchBuilder::size_alone({timestamp, record.key, record.value, record.headers});
  if (size <= topic.admission.max_batch_bytes) return {};
  return fail(ErrorCode::kMessageTooLarge, "it takes {} bytes, but the topic's max.message.bytes is {}", size,
              topic.admission.max_batch_bytes);
}

Each<Stored> outcomes_in(const NodeReply& reply, std::size_t count) {
  const Result<v1::ProduceResponse> response = take_response<v1::ProduceResponse>(reply);
  if (!response) return Each<Stored>(count, std::unexpected(response.error()));
  Each<Stored> outcomes;
  for (const v1::Stored& told : response->batches()) {
    const Stored stored{told.partition(), told.offset(),
                        told.has_append_time_ms() ? told.append_time_ms() : kNoTimestamp};
    outcomes.push_back(told.has_error() ? std::unexpected(decode_failure(told.error()))
                                        : Result<Stored>(stored));
  }
  outcomes.resize(count, fail(ErrorCode::kUnknownServerError, "the leader's answer is incomplete"));
  return outcomes;
}

// One publication, from its checks to its answer. It lives on the caller's loop.
class Publishing : public std::enable_shared_from_this<Publishing> {
 public:
  Publishing(const Publisher& node, Publication publication, Rights rights, std::shared_ptr<Executor> loop,
             Callback<Result<Each<Stored>>> done)
      : node_(node),
        publication_(std::move(publication)),
        rights_(std::move(rights)),
        loop_(std::move(loop)),
        done_(std::move(done)) {}

  void begin() {
    const std::string& name = publication_.topic;
    if (is_refused(rights_.on_topic(AclOperation::kWrite, name), done_)) return;
    if (node_.catalog.find(name)) return begin_sending();
    if (is_refused(rights_.to_create_topic(name), done_)) return;
    node_.local.topics.find_or_create({name}, [self = shared_from_this()](const Each<TopicPtr>& found) {
      self->loop_->post([self, topic = found.front()] {
        topic ? self->begin_sending() : self->done_(std::unexpected(topic.error()));
      });
    });
  }

 private:
  using Indexes = std::vector<std::size_t>;

  bool has_key() const { return !publication_.idempotency_key.empty(); }

  void begin_sending() {
    if (!is_refused(make_batches(), done_)) send_round();
  }

  Status make_batches() {
    if (has_key()) BATON_TRY(node_.catalog.roster()->require_level(kLevelOfRelease02, "an idempotency key"));
    BATON_TRY(refuse_internal_topic(publication_.topic));
    BATON_ASSIGN(const auto topic, node_.local.partitions.find_topic(publication_.topic));
    const TimestampMs now = node_.local.clock.now();
    for (std::size_t i = 0; i < publication_.records.size(); ++i) {
      publication_.records[i].topic = publication_.topic;
      if (const Status fit = check_fit(publication_.records[i], *topic, now); !fit)
        return fail(fit.error().code, "record {}: {}", i + 1, fit.error().message);
    }
    const std::optional<std::uint32_t> turn =
        has_key() ? std::optional(static_cast<std::uint32_t>(hash_of_key(0))) : std::nullopt;
    records_ = BatchedRecords(publication_.records, node_.local.partitions, {}, now, turn);
    batches_ = records_.batches();
    outcomes_.resize(batches_.size());
    for (std::size_t i = 0; i < batches_.size(); ++i) unsent_[batches_[i].partition].push_back(i);
    if (has_key()) stamp_batches();
    return {};
  }

  std::uint64_t hash_of_key(std::size_t ordinal) const {
    const std::string user = rights_.principal() != nullptr ? rights_.principal()->user : "";
    const std::string named =
        fmt::format("{} {} {}{}", ordinal, user.size(), user, publication_.idempotency_key);
    return load_big_endian<std::uint64_t>(digest(Hash::kSha256, named).data());
  }

  // The log then takes a repeat for a producer's retry, on any replica and also after a restart.
  void stamp_batches() {
    const auto content = load_big_endian<std::uint32_t>(digest(Hash::kSha256, publication_.content).data());
    for (const auto& [partition, indexes] : unsent_) {
      for (std::size_t ordinal = 0; const std::size_t index : indexes) {
        std::string& bytes = stamped_.emplace_back(batches_[index].bytes);
        stamp_producer(bytes,
                       {.id = kLeastKeyedProducer | static_cast<ProducerId>(hash_of_key(ordinal++) >> 3),
                        .epoch = 0,
                        .base_sequence = static_cast<std::int32_t>(content >> 1)});
        batches_[index].bytes = bytes;
      }
    }
  }

  // A partition has one batch under way at a time, so that a retry cannot change the order.
  void send_round() {
    std::map<NodeId, Indexes> by_leader;
    for (const auto& [partition, indexes] : unsent_)
      by_leader[node_.catalog.leader_of({publication_.topic, partition})].push_back(indexes.front());
    const auto send = [this](const auto& share, Callback<Each<Stored>> answered) {
      send_to(share.first, share.second, std::move(answered));
    };
    gather<Each<Stored>>(by_leader, send,
                         [self = shared_from_this(), by_leader](const std::vector<Each<Stored>>& answers) {
                           bool must_pause = false;
                           for (auto answer = answers.begin(); const auto& [leader, indexes] : by_leader) {
                             for (std::size_t i = 0; i < indexes.size(); ++i)
                               must_pause |= !self->settle(indexes[i], (*answer)[i]);
                             ++answer;
                           }
                           if (self->unsent_.empty())
                             return self->done_(self->records_.outcomes(self->outcomes_));
                           // Never a direct call: a repeat is answered at once, and its batches would fill
                           // the stack.
                           const auto go_on = [self] { self->loop_->post([self] { self->send_round(); }); };
                           if (!must_pause) return go_on();
                           self->node_.local.timers.post_at(steady_now() + kRepublishPause, go_on);
                         });
  }

  // Calls back on the loop.
  void send_to(NodeId leader, const Indexes& indexes, Callback<Each<Stored>> done) {
    const Millis left = std::max(std::chrono::ceil<Millis>(deadline_ - steady_now()), kRepublishPause);
    const Millis timeout = has_key() ? std::min(left, kKeyedAttempt) : left;
    if (leader == kNoNode)
      return done(
          Each<Stored>(indexes.size(), fail(ErrorCode::kLeaderNotAvailable, "the partition has no leader")));
    if (leader == node_.self) {
      ProduceRequest request{.timeout = timeout};
      for (const std::size_t index : indexes) request.batches.push_back(batches_[index]);
      return std::make_shared<ProduceSession>(node_.local, rights_, loop_)
          ->produce(std::move(request),
                    [done = std::move(done)](ProduceReply reply) mutable { done(std::move(reply.batches)); });
    }
    v1::ProduceRequest request;
    request.set_timeout_ms(static_cast<std::int32_t>(timeout.count()));
    for (const std::size_t index : indexes) {
      v1::ProducedBatch& batch = *request.add_batches();
      batch.set_topic(publication_.topic);
      batch.set_partition(batches_[index].partition);
      batch.set_batch(std::string(batches_[index].bytes));
    }
    auto take = [loop = loop_, count = indexes.size(),
                 done = std::move(done)](const NodeReply& reply) mutable {
      loop->post(std::bind_front(std::move(done), outcomes_in(reply, count)));
    };
    node_.peers.call_within(timeout + kCallTimeout, leader, request, rights_, std::move(take));
  }

  // Returns false if the batch is to be sent again.
  bool settle(std::size_t index, const Result<Stored>& outcome) {
    const bool is_safe =
        !outcome && (has_key() ? is_retriable(outcome.error().code) : precedes_append(outcome.error().code));
    if (is_safe && steady_now() < deadline_ && node_.catalog.find(publication_.topic)) return false;
    const auto partition = unsent_.find(batches_[index].partition);
    std::deque<std::size_t>& indexes = partition->second;
    outcomes_[index] = outcome;
    indexes.pop_front();
    // After a failure, the partition's later batches share it.
    const bool is_late = steady_now() >= deadline_;
    for (; (!outcome || is_late) && !indexes.empty(); indexes.pop_front()) {
      outcomes_[indexes.front()] =
          outcome ? fail(ErrorCode::kRequestTimedOut, "time ran out before it was sent") : outcome;
    }
    if (indexes.empty()) unsent_.erase(partition);
    return true;
  }

  const Publisher node_;
  Publication publication_;
  const Rights rights_;
  const std::shared_ptr<Executor> loop_;
  Callback<Result<Each<Stored>>> done_;
  const Instant deadline_ = steady_now() + Publication::kTimeout;

  BatchedRecords records_;
  std::list<std::string> stamped_;
  std::vector<ProducedBatch> batches_;  // They borrow from those two.
  Each<Stored> outcomes_;               // One for each batch.
  std::map<PartitionIndex, std::deque<std::size_t>> unsent_;
};

}  // namespace

void Publisher::publish(Publication publication, const Rights& rights, std::shared_ptr<Executor> loop,
                        Callback<Result<Each<Stored>>> done) const {
  std::make_shared<Publishing>(*this, std::move(publication), rights, std::move(loop), std::move(done))
      ->begin();
}

}  // namespace baton::broker
