#include "tests/replication/transactional_producer.h"

#include "proto/batch_builder.h"
#include "tests/replication/records.h"
#include "tests/replication/transaction_service.h"

namespace baton::broker::simulation {
namespace {

using Outcome = test::AttemptedTransaction::Outcome;

constexpr Millis kTransactionTimeout{2500};
constexpr Millis kRequestTimeout{300};
constexpr std::size_t kRecordsInTransaction = 2 * std::size_t{kStatePartition};

}  // namespace

TransactionalProducer::TransactionalProducer(Surroundings& world, std::deque<Node>& nodes, Protocol protocol,
                                             std::vector<test::AttemptedTransaction>& attempts)
    : world_(world),
      nodes_(nodes),
      protocol_(protocol),
      id_(protocol == Protocol::kFirst ? "first" : "second"),
      attempts_(attempts) {}

template <typename T>
void TransactionalProducer::ask(PartitionIndex index, Request<T> request,
                                std::function<void(Result<T>)> done) {
  Events& events = world_.events;
  const std::uint64_t turn = ++turn_;
  const auto ask_again = [=, this] {
    if (turn != turn_) return;
    connection_ = world_.events.now();
    ask<T>(index, request, done);
  };
  events.after(kRequestTimeout, ask_again);
  Node* const node = pick_leader(nodes_, index, events);
  if (node == nullptr) return;

  const auto on_answer = [=, this](Result<T> answer) {
    const bool is_final = answer || !is_retriable(answer.error().code);
    world_.events.after(world_.events.up_to(is_final ? Millis(2) : Millis(100)), [=, this] {
      if (!is_final) return ask_again();
      if (turn != turn_) return;
      ++turn_;
      done(answer);
    });
  };
  const Micros delay = events.one_in(12) ? events.up_to(3 * kRequestTimeout) : events.up_to(Millis(2));
  events.after(delay, [=, connection = connection_] {
    node->serve_transactions([=](TransactionService& service) { request(service, connection, on_answer); });
  });
}

// Each request's spare id is one that no other has. An init that arrives late only fences this producer.
void TransactionalProducer::init() {
  const auto request = [this](TransactionService& service, Instant /*connection*/, auto done) {
    const auto spare_id = static_cast<ProducerId>(1000 + world_.events.count());
    service.submit(coordinator::InitProducerRequest{id_, kTransactionTimeout, {}, spare_id}, std::move(done));
  };
  ask<Identity>(kStatePartition, request,
                [this](const Result<Identity>& identity) { adopt(identity.value()); });
}

void TransactionalProducer::adopt(Identity identity) {
  if (std::exchange(identity_, identity) != identity) sequences_ = {};
  world_.events.after(world_.events.up_to(Millis(200)), [this] { begin(); });
}

void TransactionalProducer::begin() {
  has_finished_ = is_finishing_;
  if (has_finished_) return;
  attempt_ = attempts_.size();
  attempts_.emplace_back();
  for (std::size_t number = 0; number < kRecordsInTransaction; ++number)
    attempt().records.push_back(fmt::format("{}:{}:{}", id_, attempt_, number));
  if (protocol_ == Protocol::kSecond) return write(0);

  coordinator::AddPartitionsRequest addition = addition_of(0);
  for (PartitionIndex index = 1; index < kStatePartition; ++index)
    addition.partitions.push_back({{kTopic, index}});
  const auto request = [addition](TransactionService& service, Instant connection, auto done) {
    coordinator::AddPartitionsRequest sent = addition;
    sent.connection = connection;
    service.submit(std::move(sent), std::move(done));
  };
  ask<TransactionNumber>(kStatePartition, request,
                         [this](const Result<TransactionNumber>& added) { added ? write(0) : init(); });
}

void TransactionalProducer::write(std::size_t number) {
  Events& events = world_.events;
  if (number == kRecordsInTransaction) return end(/*is_commit=*/!events.one_in(3));
  // As if it had crashed. Its successor starts before or after the timeout.
  if (events.one_in(60)) return events.after(events.up_to(2 * kTransactionTimeout), [this] { init(); });

  const auto index = static_cast<PartitionIndex>(number % kStatePartition);
  coordinator::AddPartitionsRequest question = addition_of(index);
  question.verify_only = protocol_ == Protocol::kFirst;
  const auto request = [this, question, index, value = attempt().records[number],
                        sequence = sequences_[index]](TransactionService& service, Instant, auto done) {
    const bool is_renumbered = world_.defect == Defect::kRetriesAreRenumbered;
    BatchBuilder batch;
    const ProducerStamp stamp{question.producer.id, question.producer.epoch,
                              is_renumbered ? sequences_[index] : sequence, /*is_transactional=*/true};
    // A key of its own for each sending keeps compaction from hiding a repeat.
    const std::string key = std::to_string(world_.events.count());
    batch.append({.timestamp = world_.events.wall_time(), .key = key, .value = value});
    service.write(question, std::move(batch).finish(Compression::kNone, stamp), std::move(done));
  };
  ask<Stored>(index, request, [this, index, number](const Result<Stored>& stored) {
    if (!stored) return protocol_ == Protocol::kFirst ? init() : end(/*is_commit=*/false);
    ++sequences_[index];
    world_.events.after(world_.events.up_to(Millis(40)), [this, number] { write(number + 1); });
  });
}

void TransactionalProducer::end(bool is_commit) {
  if (is_commit) attempt().outcome = Outcome::kUnknown;
  const coordinator::EndTransactionRequest ending{id_, identity_, is_commit, protocol_ == Protocol::kSecond};
  const auto request = [this, ending](TransactionService& service, Instant connection, auto done) {
    coordinator::EndTransactionRequest sent = ending;
    sent.connection =
        world_.defect == Defect::kAnyConnectionEndsTransaction ? world_.events.now() : connection;
    service.submit(std::move(sent), std::move(done));
  };
  ask<Identity>(kStatePartition, request, [this, is_commit](const Result<Identity>& next) {
    if (is_commit && next) attempt().outcome = Outcome::kCommitted;
    if (!next && next.error().code == ErrorCode::kInvalidTxnState) attempt().outcome = Outcome::kAborted;
    next ? adopt(*next) : init();
  });
}

coordinator::AddPartitionsRequest TransactionalProducer::addition_of(PartitionIndex index) const {
  return {.transactional_id = id_, .producer = identity_, .partitions = {{{kTopic, index}}}};
}

}  // namespace baton::broker::simulation
